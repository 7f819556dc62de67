#pragma once

#include "kernels/monodomain/step/brick_plan.hpp"
#include "kernels/monodomain/step/detectors.hpp"

// One sub-step of the monodomain equation for `T::kWidth` lanes of a brick. A `Tile` holds the voltages of
// the brick and its halo at the start of the sub-step; `tile.load_at(lane, x, y, z)` loads those at an
// offset.
namespace gheart {

template <int kFirstLink, int kEndLink, class T, class Tile>
GHEART_KERNEL void add_links(const Half* weights, const Tile& tile, int lane, T v, T& forward_sum,
                             T& backward_sum) {
  GHEART_UNROLL
  for (int link = kFirstLink; link < kEndLink; ++link) {
    const int x = get_link_component(link, 0), y = get_link_component(link, 1),
              z = get_link_component(link, 2);
    forward_sum = forward_sum +
                  T::load_half(weights + (1 + 2 * link) * kBrickCells) * (tile.load_at(lane, x, y, z) - v);
    backward_sum = backward_sum + T::load_half(weights + (2 + 2 * link) * kBrickCells) *
                                      (tile.load_at(lane, -x, -y, -z) - v);
  }
}

/// Returns div(phi D grad V) / phi, in mV/ms.
template <class T, class Tile>
GHEART_KERNEL T compute_diffusion(const StepView& view, const BrickLayout& layout, const Tile& tile, int lane,
                                  T v) {
  const Half* weights = view.stencils + std::int64_t{layout.stencil_row} * kBrickCells + lane;
  T forward_sum = 0.0, backward_sum = 0.0;
  add_links<0, 3>(weights, tile, lane, v, forward_sum, backward_sum);
  if (layout.link_count > 3) add_links<3, 5>(weights, tile, lane, v, forward_sum, backward_sum);
  if (layout.link_count > 5) add_links<5, 9>(weights, tile, lane, v, forward_sum, backward_sum);
  if (layout.link_count > 9) add_links<9, kLinkCount>(weights, tile, lane, v, forward_sum, backward_sum);
  return (forward_sum + backward_sum) * T::load_half(weights);
}

/// Returns the charge that the stimuli inject during the base step that starts at `plan.start_ms`.
template <class T>
GHEART_KERNEL T compute_stimulus_charge_mv(const StepView& view, const BrickPlan& plan, int lane) {
  T charge = 0.0;
  if (!plan.status.uses_base_step) return charge;
  for (int i = view.target_starts[plan.brick]; i < view.target_starts[plan.brick + 1]; ++i) {
    const PulseTarget target = view.targets[i];
    const T pulse = view.trains[target.train_index].compute_charge_mv(
        plan.start_ms, plan.start_ms + view.cells.reaction_dt_ms[0]);
    charge = charge + T::select(T::make_mask(target.lanes >> lane), pulse, 0.0);
  }
  return charge;
}

/// Returns the `Activity` flags for the next macro step, given the mean dV/dt of this one in mV/ms.
template <class T>
GHEART_KERNEL unsigned classify_activity(T rate) {
  if (!T::any_of(abs(rate) > kRestingRateMvPerMs)) return 0;
  unsigned activity = kNonResting;
  if (T::any_of(T::mask_or(rate > 0.1, rate < -0.6))) activity |= kNeedsMacroStep;
  if (T::any_of(T::mask_or(rate > 1.0, rate < -3.0))) activity |= kNeedsBaseStep;
  if (T::any_of(rate > 2.0)) activity |= kNeighboursNeedBaseStep;
  return activity;
}

/// The `Activity` that a membrane current in A/F requires. A large current that diffusion balances gives a
/// small dV/dt, but holding it would move the voltage by current x interval as soon as the balance ends.
template <class T>
GHEART_KERNEL unsigned classify_current(T current) {
  constexpr double kMaxHeldCurrent = 3;
  return T::any_of(abs(current) > kMaxHeldCurrent) ? kNonResting | kNeedsMacroStep | kNeedsBaseStep : 0;
}

/// Returns the lanes' `Activity`. `reaction(cells, model_mask, dt_index, slot, v, stimulus_mv)` advances the
/// cell states and returns the ionic current in A/F; see `BuiltinReaction`.
template <class T, class Tile, class Reaction>
GHEART_KERNEL unsigned step_lanes(const StepView& view, SubstepIndex substep, const BrickPlan& plan,
                                  const Tile& tile, int lane, const Reaction& reaction) {
  using Real = typename T::Real;
  constexpr double kDivergenceThresholdMv = 1e4;
  const BrickLayout& layout = view.layouts[plan.brick];
  const LevelSubstep& phase = view.schedules[substep.tick].levels[plan.level];
  const std::int64_t slot = plan.brick * kBrickCells + lane;
  const T v = T::load(get_voltage_buffer<Real>(view, substep.macro_step, phase.source) + slot);
  // In a 2D sheet, half of each brick is padding, whose voltage is only copied.
  if (T::kWidth > 1 && (layout.tissue_lanes >> lane) << (kBrickCells - T::kWidth) == 0) {
    v.store(get_voltage_buffer<Real>(view, substep.macro_step, phase.destination) + slot);
    return 0;
  }

  T current;
  if (plan.dt_index >= 0) {
    const T charge = compute_stimulus_charge_mv<T>(view, plan, lane);
    current = reaction(view.cells, layout.model_mask, plan.dt_index, slot, v, charge) -
              charge * T(view.steps_per_ms);
    current = T::select(T::make_mask(layout.tissue_lanes >> lane), current, 0.0);
    if (plan.stores_currents) current.store(get_lane_pointer<T>(view.held_currents, slot));
  } else {
    current = T::load(get_lane_pointer<T>(view.held_currents, slot));
  }

  // A diverging voltage retains its previous value, so that it neither propagates nor indexes a table.
  const T candidate_mv = v + T(phase.substep_ms) * (compute_diffusion(view, layout, tile, lane, v) - current);
  const auto is_bounded = abs(candidate_mv) < kDivergenceThresholdMv;
  const T next_mv = T::select(is_bounded, candidate_mv, v);
  unsigned activity = T::all_of(is_bounded) ? 0 : kDiverged;
  next_mv.store(get_voltage_buffer<Real>(view, substep.macro_step, phase.destination) + slot);
  detect_activation(view, slot, v, next_mv, plan.start_ms, phase.substep_ms);
  if (!phase.is_last) return activity;

  const T macro_start_mv = T::load(get_voltage_buffer<Real>(view, substep.macro_step, kStartBuffer) + slot);
  activity |=
      classify_activity((next_mv - macro_start_mv) * T(view.macro_steps_per_ms)) | classify_current(current);
  if (!plan.is_resting &&
      detect_repolarisation(view, slot, macro_start_mv, next_mv, plan.start_ms + phase.substep_ms,
                            view.cells.reaction_dt_ms[1]))
    activity |= kNonResting;
  return activity;
}

}  // namespace gheart
