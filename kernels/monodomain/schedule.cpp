#include "kernels/monodomain/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/error.hpp"

namespace gheart {

StepSizes::StepSizes(double dt_ms, double spacing_mm, bool correct_velocity) {
  constexpr double kMinDtMs = 1e-4;
  if (dt_ms == 0) dt_ms = !correct_velocity ? 0.02 : spacing_mm < 0.3 ? 1.0 / 32 : 1.0 / 16;
  if (!(dt_ms >= kMinDtMs))
    throw InputError(std::format("solver.dt_ms must be at least 0.0001, got {:g}", dt_ms));
  steps_per_ms = static_cast<int>(std::ceil((1 - 1e-6) / dt_ms));
  // A macro step is at most 0.25 ms, so that the foot of a wave cannot cross a brick within one macro step.
  steps_per_macro_step = std::max(1, steps_per_ms / 4);
  while (steps_per_ms % steps_per_macro_step != 0) --steps_per_macro_step;
}

Schedule::Schedule(const StepSizes& sizes, bool multirate, double min_stable_dt_ms)
    : macro_step_ms_(1.0 / sizes.get_macro_steps_per_ms()) {
  constexpr int kMaxSubsteps = 8192;
  const int base_step_count = sizes.steps_per_macro_step;
  substep_counts_ = {multirate ? 1 : base_step_count};
  for (int factor = 2; substep_counts_.back() < base_step_count; ++factor) {
    while (base_step_count % (substep_counts_.back() * factor) == 0)
      substep_counts_.push_back(substep_counts_.back() * factor);
  }
  base_level_ = get_level_count() - 1;
  while (!(macro_step_ms_ / substep_counts_.back() <= min_stable_dt_ms)) {
    if (2 * substep_counts_.back() > kMaxSubsteps) {
      throw InputError(
          "the conductivity is too high for the grid spacing: stable diffusion needs steps below 0.00003 ms. "
          "Check the unit of the conductivity, or increase anatomy.spacing_mm");
    }
    substep_counts_.push_back(2 * substep_counts_.back());
  }
}

int Schedule::find_level(double max_dt_ms) const {
  int level = 0;
  while (macro_step_ms_ / substep_counts_[level] > max_dt_ms) ++level;
  return level;
}

std::vector<SubstepSchedule> Schedule::make_substep_schedules() const {
  const int tick_count = substep_counts_.back();
  std::vector<SubstepSchedule> schedules(tick_count);
  for (int tick_index = 0; tick_index < tick_count; ++tick_index) {
    SubstepSchedule& schedule = schedules[tick_index];
    schedule.starts_base_step = tick_index % (tick_count / substep_counts_[base_level_]) == 0;
    schedule.offset_ms = macro_step_ms_ * tick_index / tick_count;
    for (int level = get_level_count() - 1; level >= 0; --level) {
      const int substep_count = substep_counts_[level], ticks_per_substep = tick_count / substep_count,
                completed_count = tick_index / ticks_per_substep;
      // Sub-steps alternate between the end and scratch buffers, so that the last one writes the end buffer.
      const auto get_buffer_after = [&](int step_count) {
        return step_count == 0                         ? kStartBuffer
               : (substep_count - step_count) % 2 == 0 ? kEndBuffer
                                                       : kScratchBuffer;
      };
      schedule.levels[level] = {
          get_buffer_after(completed_count), get_buffer_after(completed_count + 1),
          completed_count + 1 == substep_count,
          static_cast<float>(tick_index % ticks_per_substep) / static_cast<float>(ticks_per_substep),
          macro_step_ms_ / substep_count};
      if (tick_index % ticks_per_substep == 0) schedule.lowest_level = level;
    }
  }
  return schedules;
}

}  // namespace gheart
