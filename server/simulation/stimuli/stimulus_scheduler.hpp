#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gheart/v1/results.pb.h"
#include "kernels/solver/solver.hpp"
#include "server/simulation/stimuli/resolved_stimulus.hpp"
#include "server/simulation/tissue/physiology.hpp"

namespace gheart::simulation {

/// Schedules the pulses of one stimulus in a solver, and detects whether each one captures.
class StimulusScheduler {
 public:
  /// The `start_ms` of `stimulus` is relative to the start of the run.
  StimulusScheduler(ResolvedStimulus stimulus, const Physiology& physiology, Solver& solver);

  /// Start time of the next pulse, if one is scheduled.
  std::optional<double> get_next_pulse_ms() const;
  /// Registers the pulses that start before `before_ms`, and appends their start times to `starts_ms`.
  void register_pulses(double before_ms, std::vector<double>& starts_ms);
  /// Call at every whole millisecond. Also fires the trigger if it is due.
  void update_capture_detection(Solver& solver);
  bool has_undecided_pulse() const;

  /// A pulse too recent for its wave to have left the sites counts as captured if the sites have activated.
  v1::StimulusResult compute_result(const Solver& solver) const;

  const v1::Progress::Source& get_progress() const { return progress_; }
  /// Resumes at the solver's time. Retains only the saved pulses that match this scheduler's own schedule.
  void restore(const v1::Progress::Source& saved, Solver& solver);

 private:
  enum class Response { kNone, kLocal, kWave };
  Response classify_response(const Solver& solver, double start_ms) const;
  double compute_time_since_pulse_ms(const Solver& solver, const v1::Progress::Pulse& pulse) const;
  std::optional<double> get_first_pulse_ms() const;
  void schedule_pulses(Solver& solver) const;
  void update_trigger(Solver& solver);

  ResolvedStimulus stimulus_;
  std::vector<double> amplitudes_a_per_f_;
  v1::Progress::Source progress_;
  /// Index of the next pulse in the full schedule.
  std::int64_t next_pulse_index_ = 0;
  /// Capture has been decided for all pulses before this index.
  int first_undecided_index_ = 0;
};

}  // namespace gheart::simulation
