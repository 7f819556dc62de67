#pragma once

#include <string>
#include <vector>

#include "gheart/v1/view.pb.h"
#include "server/render/scene/scene.hpp"

namespace gheart::render {

/// Named view settings, applied on top of `get_base_view` and `make_default_channel_view`.
struct Preset {
  std::string name;
  std::string label;
  std::string help;
  /// Channel that the preset requires, or "fibres"; empty if it applies to any scene.
  std::string required_channel;
  /// Entries for channels that a scene lacks are ignored.
  v1::View view;

  bool is_applicable(const Scene& scene) const;
};

const std::vector<Preset>& get_presets();
const Preset& find_preset(std::string_view name);

/// Defaults of all view settings except those of channels.
const v1::View& get_base_view();

/// Returns defaults for every setting of `channel`, consistent with `overrides` and `view`.
v1::ChannelView make_default_channel_view(const Channel& channel, const v1::ChannelView& overrides,
                                          const v1::View& view);

/// Returns the default settings of a surface of `channel`.
v1::Surface make_default_surface(const Channel& channel);

}  // namespace gheart::render
