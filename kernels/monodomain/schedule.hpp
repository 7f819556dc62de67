#pragma once

#include <cmath>
#include <vector>

#include "kernels/monodomain/step/step_view.hpp"

namespace gheart {

/// Maximum number of macro steps between divergence checks.
inline constexpr std::int64_t kMacroStepsBetweenChecks = 64;

/// The base step and the macro step.
struct StepSizes {
  /// A `dt_ms` of 0 selects the default base step. The velocity correction compensates for the step size,
  /// which allows a longer default.
  StepSizes(double dt_ms, double spacing_mm, bool correct_velocity);

  int steps_per_ms;
  int steps_per_macro_step;

  double get_dt_ms() const { return 1.0 / steps_per_ms; }
  int get_macro_steps_per_ms() const { return steps_per_ms / steps_per_macro_step; }
  /// Returns the index of the first macro-step boundary at or after `time_ms`.
  std::int64_t ceil_to_macro_step(double time_ms) const {
    return static_cast<std::int64_t>(std::ceil(time_ms * get_macro_steps_per_ms() - 1e-6));
  }
};

/// The sub-stepping levels and ticks of a macro step.
class Schedule {
 public:
  /// `min_stable_dt_ms` is the minimum over all bricks of the maximum stable step. Without `multirate`, no
  /// sub-step is longer than the base step. Throws InputError if diffusion requires more than 8192 sub-steps.
  Schedule(const StepSizes& sizes, bool multirate, double min_stable_dt_ms);

  int get_base_level() const { return base_level_; }
  int get_level_count() const { return static_cast<int>(substep_counts_.size()); }
  /// Returns the lowest level whose sub-step is at most `max_dt_ms`.
  int find_level(double max_dt_ms) const;
  std::vector<SubstepSchedule> make_substep_schedules() const;

 private:
  double macro_step_ms_;
  std::vector<int> substep_counts_;
  int base_level_;
};

}  // namespace gheart
