#include "server/scenes/run_scene_data.hpp"

#include <algorithm>
#include <tuple>

#include "server/recording/format/records.hpp"
#include "server/settings/vec3.hpp"

namespace gheart::scenes {
namespace {

/// A frame's time is a rounded product, which may fall just below the event time that it represents.
constexpr double kFrameTimeToleranceMs = 1e-6;

/// Only points, lines and spheres have markers. Other lesions appear only in the "regions" channel.
void add_lesion_markers(const v1::Shape& shape, std::vector<HeartState::Lesion>& lesions) {
  const auto radius_mm = static_cast<float>(shape.radius_mm());
  if (shape.has_sphere_mm())
    lesions.push_back(
        {{glm::vec3(to_point(shape.sphere_mm().center()))}, static_cast<float>(shape.sphere_mm().radius())});
  for (const v1::Vec3& point : shape.points_mm())
    lesions.push_back({{glm::vec3(to_point(point))}, radius_mm});
  if (!shape.line_mm().empty()) lesions.push_back({{}, radius_mm});
  for (const v1::Vec3& point : shape.line_mm()) lesions.back().path_mm.emplace_back(to_point(point));
}

std::vector<Polyline> make_filament_markers(const v1::FilamentSet& set) {
  std::vector<Polyline> markers;
  for (const v1::Filament& filament : set.filaments()) {
    Polyline& points = markers.emplace_back();
    for (int i = 0; i + 2 < filament.points_mm_size(); i += 3)
      points.emplace_back(filament.points_mm(i), filament.points_mm(i + 1), filament.points_mm(i + 2));
  }
  return markers;
}

}  // namespace

std::string get_map_channel_name(simulation::MapKind map) {
  return std::string(map == simulation::MapKind::kApd90 ? "apd" : recording::get_map_name(map));
}

std::vector<v1::Event> collect_events(const v1::Scenario& scenario, const std::vector<v1::Event>& steering) {
  std::vector<v1::Event> events;
  for (const v1::Region& region : scenario.regions()) *events.emplace_back().mutable_region() = region;
  events.insert(events.end(), scenario.events().begin(), scenario.events().end());
  events.insert(events.end(), steering.begin(), steering.end());
  return events;
}

RunSceneData RunSceneData::read_run(const recording::RunReader& run,
                                    const std::vector<std::string>& channel_names) {
  RunSceneData data(run.get_scenario());
  for (const recording::MapName& entry : recording::kMapNames)
    if (std::ranges::contains(channel_names, get_map_channel_name(entry.map)))
      data.set_map(entry.map, run.read_map_values(entry.map));
  const v1::RunManifest manifest = run.get_manifest();
  data.set_markers(
      run.read_summary().value_or(v1::Summary()),
      collect_events(run.get_scenario(), {manifest.steering().begin(), manifest.steering().end()}));
  for (const v1::FilamentSet& set : run.read_filaments()) data.add_filament_set(set);
  return data;
}

render::SharedValues RunSceneData::find_map(simulation::MapKind map) const {
  const auto found = static_state_.maps.find(get_map_channel_name(map));
  return found == static_state_.maps.end() ? nullptr : found->second;
}

void RunSceneData::set_map(simulation::MapKind map, std::vector<float> values) {
  static_state_.maps[get_map_channel_name(map)] =
      std::make_shared<const std::vector<float>>(std::move(values));
}

bool RunSceneData::set_markers(const v1::Summary& summary, const std::vector<v1::Event>& events) {
  Polyline& probes = static_state_.probes_mm;
  Polyline& electrodes = static_state_.electrodes_mm;
  const auto count_markers = [&] { return probes.size() + electrodes.size() + lesions_.size(); };
  const std::size_t previous_count = count_markers();
  probes.clear();
  electrodes.clear();
  lesions_.clear();
  for (const auto& probe : summary.probes()) probes.emplace_back(to_point(probe.second.position_mm()));
  for (const auto& electrode : summary.ecg().electrodes_mm())
    electrodes.emplace_back(to_point(electrode.second));
  // Protobuf map order is unspecified, and a different order would invalidate the cached shape.
  for (Polyline* points : {&probes, &electrodes})
    std::ranges::sort(*points, {}, [](glm::vec3 point) { return std::tuple(point.x, point.y, point.z); });
  for (const v1::Event& event : events)
    if (event.region().kind() == "lesion") lesions_.emplace(event.at_ms(), event.region().shape());
  return count_markers() != previous_count;
}

HeartState RunSceneData::make_heart_state(double time_ms, double lesion_time_ms) const {
  HeartState state = static_state_;
  for (const auto& [start_ms, shape] : lesions_)
    if (start_ms <= lesion_time_ms + kFrameTimeToleranceMs) add_lesion_markers(shape, state.lesions);
  if (auto latest = filaments_.upper_bound(time_ms); latest != filaments_.begin()) {
    --latest;
    if (time_ms < latest->first + filament_interval_ms_)
      state.filaments_mm = make_filament_markers(latest->second);
  }
  return state;
}

}  // namespace gheart::scenes
