#pragma once

#include <functional>
#include <optional>

#include "server/simulation/measurements/maps.hpp"
#include "server/simulation/measurements/reentry_detector.hpp"
#include "server/simulation/measurements/trace_log.hpp"

namespace gheart::simulation {

/// Records the measurements of a run: traces, beats, re-entry and filaments.
class MeasurementRecorder {
 public:
  /// All four arguments must outlive this object. Call `on_setup_changed` after `setup` changes.
  MeasurementRecorder(const v1::Scenario& scenario, const anatomy::Model& model, const ScenarioSetup& setup,
                      const Solver& solver);

  void on_setup_changed() { trace_log_.update_series(setup_); }
  /// Returns the next step at which `take_measurements` is due. Every whole millisecond is such a step.
  std::int64_t get_next_measurement_step() const;
  void take_measurements();
  /// Call before the solver reaches a pulse. If the pulse ends a beat, `on_beat` is first called with that
  /// beat's index.
  void on_pulse_start(double start_ms, const std::function<void(int beat_index)>& on_beat);

  const v1::Traces& get_traces() const { return trace_log_.get_traces(); }
  const google::protobuf::RepeatedPtrField<v1::FilamentSet>& get_filaments() const { return filaments_; }
  /// Maps of the latest beat that activated any cell.
  BeatMaps compute_beat_maps() const;
  bool are_all_cells_resting() const;
  /// Writes the tissue measurements to `summary`.
  void fill_summary(v1::Summary& summary) const;

  void save(v1::Progress& progress) const;
  void restore(const v1::Progress& progress);

 private:
  BeatMaps compute_maps_since(double start_ms) const {
    return {solver_, model_, *setup_.get_tissue(), start_ms};
  }
  void fill_ecg_summary(v1::Summary& summary) const;

  const anatomy::Model& model_;
  const ScenarioSetup& setup_;
  const Solver& solver_;
  std::int64_t trace_interval_steps_;
  std::int64_t filament_interval_steps_;
  TraceLog trace_log_;
  ReentryDetector reentry_detector_;
  google::protobuf::RepeatedPtrField<v1::Beat> finished_beats_;
  std::optional<double> beat_start_ms_;
  google::protobuf::RepeatedPtrField<v1::FilamentSet> filaments_;
};

}  // namespace gheart::simulation
