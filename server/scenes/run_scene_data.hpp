#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/recording/reader.hpp"
#include "server/scenes/heart_scenes.hpp"

namespace gheart::scenes {

/// Returns the name of the channel that shows `map`.
std::string get_map_channel_name(simulation::MapKind map);

/// Returns the scenario's regions as events without a time, then its events, then `steering`.
std::vector<v1::Event> collect_events(const v1::Scenario& scenario, const std::vector<v1::Event>& steering);

/// The displayable results of a recorded or live run, other than its frames. Not thread-safe.
class RunSceneData {
 public:
  explicit RunSceneData(const v1::Scenario& scenario)
      : filament_interval_ms_(scenario.record().filaments_every_ms()) {}

  /// Reads the markers of `run`, and those of its maps that are among `channel_names`.
  static RunSceneData read_run(const recording::RunReader& run,
                               const std::vector<std::string>& channel_names);

  /// Returns null if the map has not been set.
  render::SharedValues find_map(simulation::MapKind map) const;
  void set_map(simulation::MapKind map, std::vector<float> values);
  /// Replaces the probes, electrodes and lesions, and returns whether their number changed. `events` is the
  /// result of `collect_events`.
  bool set_markers(const v1::Summary& summary, const std::vector<v1::Event>& events);
  /// Replaces any set with the same time.
  void add_filament_set(const v1::FilamentSet& set) { filaments_[set.time_ms()] = set; }
  int get_filament_set_count() const { return static_cast<int>(filaments_.size()); }

  /// Returns the state at `time_ms`, without a snapshot. A lesion is visible from its start time on, and a
  /// filament set for one sampling interval.
  HeartState make_heart_state(double time_ms) const { return make_heart_state(time_ms, time_ms); }
  /// As above, with the lesions that exist at `lesion_time_ms`.
  HeartState make_heart_state(double time_ms, double lesion_time_ms) const;

 private:
  double filament_interval_ms_;
  /// The maps, probes and electrodes, which do not depend on the displayed time.
  HeartState static_state_;
  /// Both are keyed by time in ms.
  std::multimap<double, v1::Shape> lesions_;
  std::map<double, v1::FilamentSet> filaments_;
};

}  // namespace gheart::scenes
