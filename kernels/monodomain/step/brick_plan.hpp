#pragma once

#include "kernels/monodomain/step/step_view.hpp"

// Per-brick multirate decisions: the sub-step level, and when the reaction step is due.
namespace gheart {

/// Parameters of one sub-step of one brick.
struct BrickPlan {
  std::int64_t brick;
  BrickStatus status;
  int level;
  /// Index of the reaction step size for this sub-step, or -1 to reuse the held currents.
  int dt_index;
  /// The ionic currents must be stored for a later sub-step.
  bool stores_currents;
  /// The brick was at rest, so repolarisation detection is skipped.
  bool is_resting;
  double start_ms;
};

GHEART_KERNEL double get_macro_step_start_ms(const StepView& view, std::int64_t macro_step) {
  return static_cast<double>(macro_step) / view.macro_steps_per_ms;
}

GHEART_KERNEL bool is_stimulated(const StepView& view, std::int64_t brick, std::int64_t macro_step) {
  for (int i = view.target_starts[brick]; i < view.target_starts[brick + 1]; ++i) {
    if (view.trains[view.targets[i].train_index].compute_charge_mv(
            get_macro_step_start_ms(view, macro_step), get_macro_step_start_ms(view, macro_step + 1)) != 0)
      return true;
  }
  return false;
}

/// `start_ms` is the start time of the macro step.
GHEART_KERNEL BrickPlan plan_brick(const StepView& view, SubstepIndex substep, double start_ms,
                                   std::int64_t brick) {
  const SubstepSchedule& schedule = view.schedules[substep.tick];
  BrickPlan plan{brick, view.statuses[brick], 0, -1, true, false, start_ms + schedule.offset_ms};
  BrickStatus& status = plan.status;
  if (substep.tick == 0) {
    status.uses_base_step = !view.multirate || (status.activity & kNeedsBaseStep) != 0 ||
                            view.base_step_requested[substep.macro_step & 1][brick] != 0 ||
                            is_stimulated(view, brick, substep.macro_step);
    const int stable_level = view.layouts[brick].stable_level;
    plan.level = status.uses_base_step && view.base_level > stable_level ? view.base_level : stable_level;
    const int reaction_interval = (status.activity & kNeedsMacroStep) != 0 ? 1
                                  : (status.activity & kNonResting) != 0   ? view.max_reaction_interval / 2
                                                                           : view.max_reaction_interval;
    const bool is_reaction_due = status.uses_base_step || status.macro_steps_since_reaction == 0 ||
                                 status.macro_steps_since_reaction >= reaction_interval;
    if (is_reaction_due) plan.dt_index = status.macro_steps_since_reaction;
    status.macro_steps_since_reaction = status.uses_base_step ? 0
                                        : is_reaction_due     ? 1
                                                              : status.macro_steps_since_reaction + 1;
  } else {
    plan.level = view.levels[brick];
    if (status.uses_base_step && schedule.starts_base_step) plan.dt_index = 0;
  }
  // The states of a diverged brick are frozen for diagnosis.
  if (status.has_diverged) plan.dt_index = -1;
  plan.stores_currents = !status.uses_base_step || plan.level > view.base_level;
  plan.is_resting = status.activity == 0 && status.macro_steps_since_reaction > 1;
  return plan;
}

/// Makes the neighbours of `brick` use the base step in the next macro step.
GHEART_KERNEL void request_neighbour_base_steps(const StepView& view, SubstepIndex substep,
                                                std::int64_t brick) {
  for (const std::int32_t neighbour : view.layouts[brick].neighbours)
    atomic_set_flag(view.base_step_requested[~substep.macro_step & 1] + neighbour);
}

/// Records the status after a sub-step. `activity` is the bitwise OR of the flags of all lanes.
GHEART_KERNEL void finish_brick(const StepView& view, SubstepIndex substep, BrickPlan& plan,
                                unsigned activity) {
  if (substep.tick == 0) {
    view.levels[plan.brick] = static_cast<std::uint8_t>(plan.level);
    view.base_step_requested[substep.macro_step & 1][plan.brick] = 0;
  }
  if ((activity & kDiverged) != 0 && !plan.status.has_diverged) {
    plan.status.has_diverged = true;
    plan.status.diverged_ms = static_cast<float>(plan.start_ms);
    atomic_set_flag(view.divergence_flag);
  }
  if (view.schedules[substep.tick].levels[plan.level].is_last) {
    // A stimulus balances ionic and diffusion currents only until it ends, which dV/dt does not predict. So
    // the brick and its neighbours take base steps up to and including the macro step after it.
    if (plan.status.uses_base_step && is_stimulated(view, plan.brick, substep.macro_step))
      activity |= kNonResting | kNeedsMacroStep | kNeedsBaseStep | kNeighboursNeedBaseStep;
    plan.status.activity = static_cast<std::uint8_t>(activity);
    if ((activity & kNeighboursNeedBaseStep) != 0 && view.multirate)
      request_neighbour_base_steps(view, substep, plan.brick);
  }
  view.statuses[plan.brick] = plan.status;
}

}  // namespace gheart
