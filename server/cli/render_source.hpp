#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "gheart/v1/view.pb.h"
#include "server/recording/format/run_paths.hpp"
#include "server/render/scene/scene.hpp"

namespace gheart::cli {

/// The input of `gheart render`: a run, an image, or a scenario's anatomy.
class RenderSource {
 public:
  virtual ~RenderSource() = default;

  const v1::View& get_view() const { return view_; }
  /// Never empty. `interval_ms` is 0 if the frames have no times.
  recording::FrameRange get_frame_range() const { return frames_; }
  /// Returns the frame nearest to `time_ms`. Throws InputError naming `option_name` if the time is out of
  /// range.
  std::int64_t find_frame_index(double time_ms, const std::string& option_name) const;
  /// Returns the frame to render if none is requested.
  virtual std::int64_t get_default_frame_index() const { return frames_.first; }
  virtual render::Scene make_scene(std::int64_t frame_index) = 0;

 protected:
  v1::View view_;
  recording::FrameRange frames_{0, 1};
};

/// `overrides` have the form "view.KEY=VALUE"; a scenario file also accepts other keys.
std::unique_ptr<RenderSource> open_render_source(const std::filesystem::path& path,
                                                 const std::vector<std::string>& overrides);

}  // namespace gheart::cli
