#pragma once

#include "kernels/cells/activation.hpp"
#include "kernels/monodomain/step/step_view.hpp"

// Detects each cell's activation and repolarisation during time stepping. `CellSample` defines both events.
namespace gheart {

/// Sentinel peak voltage of a cell that is not in an action potential.
inline constexpr double kNoPeakMv = -1000;
/// A cell with |dV/dt| below this value is at rest.
inline constexpr double kRestingRateMvPerMs = 0.05;

template <class T>
GHEART_KERNEL typename T::Real* get_lane_pointer(void* array, std::int64_t slot) {
  return static_cast<typename T::Real*>(array) + slot;
}

/// Detects activation in one sub-step, in which the voltage changed from `before` to `after`.
template <class T>
GHEART_KERNEL void detect_activation(const StepView& view, std::int64_t slot, T before, T after,
                                     double start_ms, double step_ms) {
  const auto has_crossed = T::mask_and(before < kActivationMv, after >= kActivationMv);
  if (!T::any_of(has_crossed)) return;
  auto* const peaks = get_lane_pointer<T>(view.peak_mv, slot);
  auto* const times = get_lane_pointer<T>(view.activation_ms, slot);
  const T peak = T::load(peaks);
  const auto has_activated = T::mask_and(has_crossed, peak == kNoPeakMv);
  T::select(has_activated, T(start_ms) + T(step_ms) * (kActivationMv - before) / (after - before),
            T::load(times))
      .store(times);
  T::select(has_activated, after, peak).store(peaks);
}

/// Detects repolarisation in one macro step. Returns whether any cell was in its action potential.
template <class T>
GHEART_KERNEL bool detect_repolarisation(const StepView& view, std::int64_t slot, T before, T after,
                                         double end_ms, double step_ms) {
  constexpr double kDiastoleMv = -45;
  auto* const peaks = get_lane_pointer<T>(view.peak_mv, slot);
  auto* const resting_voltages = get_lane_pointer<T>(view.rest_mv, slot);
  T peak = T::load(peaks), resting_mv = T::load(resting_voltages);
  const auto is_excited = peak > kNoPeakMv;
  const T change = after - before;
  resting_mv =
      T::select(is_excited, resting_mv,
                T::select(abs(change) < kRestingRateMvPerMs * step_ms, after, min(resting_mv, after)));
  const bool is_any_excited = T::any_of(is_excited);
  if (is_any_excited) {
    peak = T::select(is_excited, max(peak, after), peak);
    // If the voltage starts to rise before it reaches the 90% level, as in rapid pacing, its minimum counts
    // as repolarisation.
    const T threshold_mv = resting_mv + 0.1 * (peak - resting_mv);
    const auto has_repolarised = T::mask_and(
        is_excited, T::mask_or(threshold_mv > after, T::mask_and(change > 0.0, after < kDiastoleMv)));
    if (T::any_of(has_repolarised)) {
      auto* const times = get_lane_pointer<T>(view.repolarisation_ms, slot);
      const T overshoot = T::select(change < 0.0, min((after - threshold_mv) / change, 1.0), 1.0);
      T::select(has_repolarised, T(end_ms) - T(step_ms) * overshoot, T::load(times)).store(times);
      resting_mv = T::select(has_repolarised, min(before, after), resting_mv);
      peak = T::select(has_repolarised, kNoPeakMv, peak);
    }
    peak.store(peaks);
  }
  resting_mv.store(resting_voltages);
  return is_any_excited;
}

}  // namespace gheart
