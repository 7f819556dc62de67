#include "server/render/view/view.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "server/base/join.hpp"
#include "server/render/view/camera.hpp"
#include "server/render/view/presets.hpp"
#include "server/settings/settings.hpp"

namespace gheart::render {
namespace {

using google::protobuf::Message;
using settings::SettingError;

/// Recursively clears each repeated field of `base` that is also set in `overrides`.
void clear_replaced_lists(Message& base, const Message& overrides) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  overrides.GetReflection()->ListFields(overrides, &fields);
  for (const auto* field : fields) {
    if (field->is_repeated())
      base.GetReflection()->ClearField(&base, field);
    else if (field->message_type() != nullptr)
      clear_replaced_lists(*base.GetReflection()->MutableMessage(&base, field),
                           overrides.GetReflection()->GetMessage(overrides, field));
  }
}

template <class Settings>
void merge_settings(Settings& base, const Settings& overrides) {
  clear_replaced_lists(base, overrides);
  base.MergeFrom(overrides);
}

void validate_channel_view(const v1::ChannelView& channel_view, const Scene& scene, const std::string& key) {
  require_channel(scene, channel_view.name(), key + ".name");
  if (!channel_view.range().empty() && !(channel_view.range(0) < channel_view.range(1) &&
                                         channel_view.range(1) - channel_view.range(0) < 1e300))
    throw settings::SettingError(key + ".range",
                                 std::format("the first value must be below the second, got [{:g}, {:g}]",
                                             channel_view.range(0), channel_view.range(1)));
  for (const std::string& colour : channel_view.colours()) parse_colour(colour, key + ".colours");
  if (channel_view.has_mode() && channel_view.mode() != "volume" &&
      !scene.find_channel(channel_view.name())->categories.empty())
    throw settings::SettingError(key + ".mode", "labels have no order, and can only be drawn as a 'volume'");
}

void validate_view(const v1::View& view, const Scene& scene) {
  settings::validate_settings(view, "view");
  std::set<std::string> visible_names;
  for (const std::string& name : view.show()) {
    require_channel(scene, name, "view.show");
    if (!visible_names.insert(name).second)
      throw settings::SettingError("view.show", std::format("'{}' is named twice", name));
  }
  for (int i = 0; i < view.channels_size(); ++i)
    validate_channel_view(view.channels(i), scene, std::format("view.channels[{}]", i));
  if (view.has_background()) parse_colour(view.background(), "view.background");
}

const Preset& select_preset(const v1::View& view, const Scene& scene) {
  const bool has_only_labels =
      std::ranges::none_of(scene.channels, [](const Channel& channel) { return channel.grid != nullptr; }) &&
      scene.find_channel("labels") != nullptr;
  const Preset& preset = find_preset(view.has_preset()                         ? view.preset().c_str()
                                     : scene.find_channel(kAnatomy) == nullptr ? "scan"
                                     : has_only_labels                         ? "labels"
                                                                               : "surface");
  if (view.has_preset() && !preset.is_applicable(scene))
    throw settings::SettingError("view.preset", std::format("'{}' needs {}, which this scene does not have",
                                                            preset.name, preset.required_channel));
  return preset;
}

}  // namespace

void require_channel(const Scene& scene, const std::string& name, const std::string& key) {
  if (scene.find_channel(name) != nullptr) return;
  std::vector<std::string> names;
  names.reserve(scene.channels.size());
  for (const Channel& channel : scene.channels) names.push_back(channel.name);
  throw settings::SettingError(key, std::format("there is no channel '{:.40}' in this scene. Choose from: {}",
                                                name, join(names, ", ")));
}

v1::Surface resolve_surface(const v1::Surface& surface, const Scene& scene, const std::string& key) {
  settings::validate_settings(surface, key);
  if (surface.has_channel()) require_channel(scene, surface.channel(), key + ".channel");
  if (!surface.colour_by().empty()) require_channel(scene, surface.colour_by(), key + ".colour_by");
  if (surface.has_colour()) parse_colour(surface.colour(), key + ".colour");
  const Channel* channel = scene.find_channel(surface.has_channel() ? surface.channel() : "voltage");
  // The first channel is the anatomy, if the scene has one.
  if (channel == nullptr) channel = &scene.channels.front();
  v1::Surface resolved = make_default_surface(*channel);
  resolved.MergeFrom(surface);
  return resolved;
}

v1::View resolve_view(const v1::View& view, const Scene& scene) {
  validate_view(view, scene);
  const Preset& preset = select_preset(view, scene);
  v1::View resolved = get_base_view();
  resolved.mutable_camera()->set_from(scene.default_view);
  merge_settings(resolved, preset.view);
  resolved.clear_show();
  for (const std::string& name : preset.view.show())
    if (scene.find_channel(name) != nullptr) resolved.add_show(name);
  merge_settings(resolved, view);
  resolved.set_preset(preset.name);
  // Shading would only darken a flat slice.
  if (has_slice(resolved) && !view.lighting().has_shading()) resolved.mutable_lighting()->set_shading(0);
  if (has_slice(resolved) && !view.lighting().has_occlusion()) resolved.mutable_lighting()->set_occlusion(0);
  for (int axis = 0; axis < 3; ++axis)
    if (resolved.crop().low(axis) > resolved.crop().high(axis))
      throw settings::SettingError("view.crop",
                                   std::format("low[{0}] = {1:g} exceeds high[{0}] = {2:g}", axis,
                                               resolved.crop().low(axis), resolved.crop().high(axis)));

  for (int i = 0; i < resolved.surfaces_size(); ++i)
    *resolved.mutable_surfaces(i) =
        resolve_surface(resolved.surfaces(i), scene, std::format("view.surfaces[{}]", i));

  resolved.clear_channels();
  for (const Channel& channel : scene.channels) {
    v1::ChannelView overrides;
    for (const v1::View* source : {&preset.view, &view})
      for (const v1::ChannelView& channel_view : source->channels())
        if (channel_view.name() == channel.name) {
          merge_settings(overrides, channel_view);
          if (!channel_view.colours().empty() && !channel_view.has_colour_map())
            overrides.set_colour_map("custom");
        }
    v1::ChannelView& channel_view = *resolved.add_channels() =
        make_default_channel_view(channel, overrides, resolved);
    merge_settings(channel_view, overrides);
    if (channel_view.colour_map() == "custom" && channel_view.colours().empty())
      throw settings::SettingError(
          "view.channels", std::format("the 'custom' colour map of '{}' needs colours", channel.name));
  }
  return resolved;
}

std::vector<std::string> list_required_channels(const v1::View& view) {
  const auto& show = view.show().empty()
                         ? find_preset(view.has_preset() ? view.preset() : "surface").view.show()
                         : view.show();
  std::set<std::string> names(show.begin(), show.end());
  if (view.has_preset()) names.insert(find_preset(view.preset()).required_channel);
  for (const v1::ChannelView& channel_view : view.channels()) names.insert(channel_view.name());
  for (const v1::Surface& surface : view.surfaces()) names.insert({surface.channel(), surface.colour_by()});
  return {names.begin(), names.end()};
}

v1::SceneInfo describe_scene(const Scene& scene) {
  v1::SceneInfo info;
  for (const Channel& channel : scene.channels) {
    v1::ChannelInfo& entry = *info.add_channels();
    entry.set_name(channel.name);
    entry.set_label(channel.label);
    entry.set_unit(channel.unit);
    entry.set_min(channel.min);
    entry.set_max(channel.max);
    entry.set_painted(channel.is_overlay);
    for (const std::string& category : channel.categories) entry.add_categories(category);
  }
  for (const Preset& preset : get_presets()) {
    if (!preset.is_applicable(scene)) continue;
    v1::Preset& entry = *info.add_presets();
    entry.set_name(preset.name);
    entry.set_label(preset.label);
    entry.set_help(preset.help);
  }
  for (const std::string& name : list_colour_map_names()) {
    v1::ColourMap& entry = *info.add_colour_maps();
    entry.set_name(name);
    for (const Colour& stop : get_colour_map(name).stops) entry.add_colours(to_hex(stop));
  }
  return info;
}

std::optional<glm::dvec2> project_point(const Scene& scene, const v1::View& view, io::Size size,
                                        glm::dvec3 position_mm) {
  io::validate_image_size(size);
  const Camera camera(resolve_view(view, scene), scene, size);
  const glm::dvec3 point = position_mm - scene.centre_mm;
  const double distance = 1 + camera.inverse_eye_distance * glm::dot(point, camera.forward);
  if (!(distance > 0)) return std::nullopt;
  const glm::dvec3 offset = point / distance - camera.corner;
  return glm::dvec2(glm::dot(offset, camera.right), -glm::dot(offset, camera.up)) / camera.extent;
}

}  // namespace gheart::render
