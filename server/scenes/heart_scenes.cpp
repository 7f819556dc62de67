#include "server/scenes/heart_scenes.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "server/anatomy/model.hpp"
#include "server/render/scene/cache.hpp"
#include "server/render/scene/statistics.hpp"
#include "server/render/volume/blur.hpp"
#include "server/scenes/fibres.hpp"
#include "server/scenes/image_scenes.hpp"
#include "server/scenes/mesh_shape.hpp"
#include "server/simulation/simulation.hpp"

namespace gheart::scenes {
namespace {

render::Pose make_pose(const anatomy::HeartFrame* heart) {
  if (heart == nullptr) return {};
  return {heart->chest_axes,    heart->long_axis, heart->septal_axis,
          heart->anterior_axis, heart->apex_mm,   heart->base_mm};
}

/// Returns null if every part is simulated. `parts` is dilated slightly beyond the anatomy.
std::shared_ptr<const std::vector<std::uint8_t>> compute_simulated_mask(const anatomy::DisplayVolume& display,
                                                                        const std::vector<float>& parts) {
  std::vector<float> fractions(parts.size());
  std::ranges::transform(parts, fractions.begin(), [&](float part) {
    return part == 0 || display.is_part_simulated[static_cast<int>(part)] ? 255.5F : 0.0F;
  });
  if (std::ranges::find(fractions, 0.0F) == fractions.end()) return nullptr;
  render::apply_gaussian_blur(fractions, display.geometry.dims, glm::dvec3(0.9));
  return std::make_shared<const std::vector<std::uint8_t>>(fractions.begin(), fractions.end());
}

/// Sets the channel's range to cover its finite values, rounded so that the colour bar rarely changes.
void fit_value_range(render::Channel& channel) {
  float low = INFINITY;
  float high = -INFINITY;
  for (const float value : *channel.values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) return;
  if (channel.name == "velocity") high = std::min(high, 5.0F);
  const double step =
      render::compute_round_step(std::max(high - low, channel.name == "velocity" ? 0.1F : 1.0F) / 10.0);
  channel.min = static_cast<float>(std::floor(low / step) * step);
  channel.max = static_cast<float>(std::max(std::ceil(high / step) * step, channel.min + 10 * step));
  if (channel.name == "velocity") channel.window = {channel.min, std::min(channel.max, channel.min + 1.5F)};
}

void set_map_metadata(render::Channel& channel) {
  if (channel.name == "regions") {
    const std::vector<std::string> names{"",         "changed", "ischemia", "border zone",
                                         "fibrosis", "scar",    "lesion"};
    channel.label = "Regions";
    channel.max = static_cast<float>(names.size() - 1);
    channel.categories.resize(names.size());
    for (const float code : *channel.values)
      if (code > 0 && code <= channel.max)
        channel.categories[static_cast<int>(code)] = names[static_cast<int>(code)];
    return;
  }
  static const std::map<std::string, std::string> kLabels{{"activation", "Activation"},
                                                          {"repolarisation", "Repolarisation"},
                                                          {"apd", "APD90"},
                                                          {"velocity", "Velocity"}};
  channel.label = kLabels.contains(channel.name) ? kLabels.at(channel.name) : channel.name;
  channel.unit = channel.name == "velocity" ? "m/s" : "ms";
  fit_value_range(channel);
}

std::string make_points_key(const Polyline& points) {
  return render::make_key(points.size()) +
         std::string(reinterpret_cast<const char*>(points.data()), points.size() * sizeof(glm::vec3));
}

void add_spheres(render::Shape& shape, const Polyline& points, float radius_mm, render::Colour colour) {
  for (const glm::vec3& point : points) shape.add_sphere(point, radius_mm, colour);
}

}  // namespace

struct HeartSceneBuilder::Impl {
  render::Channel make_grid_channel(std::string name, render::SharedValues values) const {
    return {
        .name = std::move(name), .values = std::move(values), .grid = model->get_grid(), .is_overlay = true};
  }

  void add_live_channels(const HeartState& state, render::Scene& scene) const {
    const auto& snapshot = state.snapshot;
    if (snapshot) scene.time_ms = snapshot->time_ms;
    if (snapshot && !snapshot->voltage_mv.empty()) {
      scene.channels.push_back(render::make_voltage_channel(
          model->get_grid(), render::SharedValues(snapshot, &snapshot->voltage_mv)));
      scene.channels.back().device_values = snapshot->device_voltage.get();
    }
    if (snapshot && snapshot->states.contains("Ca_i_mM"))
      scene.channels.push_back({.name = "calcium",
                                .label = "Calcium",
                                .unit = "mM",
                                .values = render::SharedValues(snapshot, &snapshot->states.at("Ca_i_mM")),
                                .grid = model->get_grid(),
                                .is_overlay = true,
                                .is_live = true,
                                .max = 0.003F,
                                .window = {{0, 0.001F}}});
  }

  /// Reuses the shape while `key` is unchanged, so that the renderer's ray cache stays valid.
  template <class Builder>
  void add_shape(render::Scene& scene, render::ShapeKind kind, const std::string& key, Builder build_shape) {
    auto& [cached_key, shape] = shapes[kind];
    if (!shape || cached_key != key) {
      shape = std::make_shared<render::Shape>(render::Shape{kind});
      build_shape(*shape);
      cached_key = key;
    }
    if (!shape->triangles.empty()) scene.shapes.push_back(shape);
  }

  void add_markers(const HeartState& state, render::Scene& scene) {
    const auto unit_mm = static_cast<float>(scene.opacity_length_mm);
    add_shape(scene, render::ShapeKind::kProbe, make_points_key(state.probes_mm), [&](render::Shape& shape) {
      add_spheres(shape, state.probes_mm, 2.4F * unit_mm, {0.3, 0.85, 0.95});
    });
    add_shape(scene, render::ShapeKind::kElectrode, make_points_key(state.electrodes_mm),
              [&](render::Shape& shape) {
                add_spheres(shape, state.electrodes_mm, 5 * unit_mm, {0.75, 0.8, 0.85});
              });
    std::string key;
    for (const HeartState::Lesion& lesion : state.lesions)
      key += make_points_key(lesion.path_mm) + render::make_key(lesion.radius_mm);
    add_shape(scene, render::ShapeKind::kLesion, key, [&](render::Shape& shape) {
      const render::Colour colour(0.88, 0.88, 0.84);
      for (const HeartState::Lesion& lesion : state.lesions) {
        add_spheres(shape, lesion.path_mm, lesion.radius_mm, colour);
        for (std::size_t i = 1; i < lesion.path_mm.size(); ++i)
          shape.add_tube({lesion.path_mm[i - 1], lesion.path_mm[i]}, lesion.radius_mm, {colour}, 24);
      }
    });
    key.clear();
    for (const Polyline& filament : state.filaments_mm) key += make_points_key(filament);
    add_shape(scene, render::ShapeKind::kFilament, key, [&](render::Shape& shape) {
      for (const Polyline& filament : state.filaments_mm)
        add_spheres(shape, filament, std::max(1.4F * unit_mm, 0.8F), {0.45, 1, 0.6});
    });
  }

  std::shared_ptr<const anatomy::Model> model;
  render::Scene static_scene;
  std::mutex mutex;
  std::map<std::string, render::Channel> maps;
  std::map<render::ShapeKind, std::pair<std::string, std::shared_ptr<render::Shape>>> shapes;
};

HeartSceneBuilder::HeartSceneBuilder(std::shared_ptr<const anatomy::Model> model, const v1::View& view,
                                     bool with_scan)
    : impl_(std::make_unique<Impl>()) {
  const anatomy::DisplayVolume& display = model->get_display();
  std::vector<float> phase(display.phase.size());
  std::ranges::transform(display.phase, phase.begin(),
                         [](std::uint8_t level) { return static_cast<float>(level) / 255; });
  std::vector<float> parts(display.parts.size());
  std::vector<std::string> names(anatomy::kPartCount);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const int part = static_cast<int>(display.parts[i]);
    parts[i] = static_cast<float>(part);
    if (part != 0 && names[part].empty()) names[part] = anatomy::get_part_name(display.parts[i]);
  }
  render::Scene& static_scene = impl_->static_scene =
      make_labelled_scene(display.geometry, std::move(phase), std::move(parts), std::move(names));
  static_scene.channels.front().simulated_mask =
      compute_simulated_mask(display, *static_scene.find_channel("labels")->values);
  if (model->is_slab()) static_scene.default_view = "face";
  static_scene.pose = make_pose(model->get_heart_frame());
  if (with_scan && model->get_context_image()) {
    const render::Scene scan =
        ImageSceneBuilder(model->get_context_image(), ImageSceneBuilder::Interpretation::kGreyValues)
            .make_scene();
    static_scene.channels.insert(static_scene.channels.end(), scan.channels.begin(), scan.channels.end());
  }
  if (auto fibres = trace_fibres(*model, static_scene)) static_scene.shapes.push_back(std::move(fibres));
  for (int i = 0; i < view.meshes_size(); ++i)
    static_scene.shapes.push_back(read_mesh_shape(view.meshes(i), i));
  impl_->model = std::move(model);
}

HeartSceneBuilder::~HeartSceneBuilder() = default;

render::Scene HeartSceneBuilder::make_scene(const HeartState& state) const {
  render::Scene scene = impl_->static_scene;
  impl_->add_live_channels(state, scene);
  const std::scoped_lock lock(impl_->mutex);
  for (const auto& [name, values] : state.maps) {
    if (!values || values->empty()) continue;
    render::Channel& channel = impl_->maps[name];
    if (channel.values != values) set_map_metadata(channel = impl_->make_grid_channel(name, values));
    scene.channels.push_back(channel);
  }
  for (const render::Channel& channel : scene.channels)
    if (channel.grid && channel.values && std::ssize(*channel.values) != channel.grid->get_slot_count())
      throw std::invalid_argument(
          "channel '" + channel.name + "' has " + std::to_string(channel.values->size()) +
          " values, but the anatomy's grid has " + std::to_string(channel.grid->get_slot_count()) + " slots");
  impl_->add_markers(state, scene);
  return scene;
}

}  // namespace gheart::scenes
