#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/core/portable.hpp"

namespace gheart {

/// A train of rectangular current pulses.
struct PulseTrain {
  double start_ms, duration_ms, period_ms, pulse_count, amplitude_a_per_f;

  /// Returns the charge injected from `from_ms` to `to_ms`, expressed as a voltage change.
  GHEART_KERNEL double compute_charge_mv(double from_ms, double to_ms) const {
    return amplitude_a_per_f * (compute_on_time_ms(to_ms) - compute_on_time_ms(from_ms));
  }

 private:
  GHEART_KERNEL static double clamp_from_zero(double value, double maximum) {
    return value < 0 ? 0 : value > maximum ? maximum : value;
  }
  GHEART_KERNEL double compute_on_time_ms(double until_ms) const {
    const double earlier_pulse_count =
        pulse_count > 1 ? clamp_from_zero(::floor((until_ms - start_ms) / period_ms), pulse_count - 1) : 0;
    return earlier_pulse_count * duration_ms +
           clamp_from_zero(until_ms - start_ms - earlier_pulse_count * period_ms, duration_ms);
  }
};

/// Bit mask of the lanes of one brick that a train stimulates.
struct PulseTarget {
  std::int32_t train_index;
  std::uint32_t lanes;
};

}  // namespace gheart
