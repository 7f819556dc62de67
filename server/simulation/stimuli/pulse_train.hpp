#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "gheart/v1/scenario.pb.h"

/// The times at which a stimulus fires.
namespace gheart::simulation {

inline constexpr double kNoPulseMs = std::numeric_limits<double>::infinity();

/// Returns the number of pulses that precede those of `extra_ms`.
inline std::int64_t get_train_length(const v1::Stimulus& stimulus) {
  constexpr std::int64_t kUnboundedPulseCount = 1'000'000'000;
  if (stimulus.has_count()) return stimulus.count();
  return stimulus.has_period_ms() ? kUnboundedPulseCount : 1;
}

/// Returns the time of pulse `pulse_index` (from 0) if the first pulse is at `first_ms`, or kNoPulseMs.
inline double get_pulse_time_ms(const v1::Stimulus& stimulus, std::int64_t pulse_index, double first_ms) {
  const std::int64_t train_index = std::min(pulse_index, get_train_length(stimulus) - 1);
  const std::int64_t extra_count = pulse_index - train_index;
  if (extra_count > stimulus.extra_ms_size()) return kNoPulseMs;
  double time_ms = first_ms + static_cast<double>(train_index) * stimulus.period_ms();
  for (int extra_index = 0; extra_index < extra_count; ++extra_index)
    time_ms += stimulus.extra_ms(extra_index);
  return time_ms;
}

/// As above, from `start_ms`. For a triggered stimulus the result is a lower bound.
inline double get_pulse_time_ms(const v1::Stimulus& stimulus, std::int64_t pulse_index) {
  return get_pulse_time_ms(stimulus, pulse_index, stimulus.start_ms());
}

/// Whether `stimulus` may fire in the refractory tail of a wave, and so induce re-entry.
inline bool is_premature(const v1::Stimulus& stimulus) {
  return stimulus.has_trigger() || !stimulus.extra_ms().empty();
}

/// Returns the sinus rhythm as an unbounded pulse train without a shape.
inline v1::Stimulus make_sinus_train(const v1::Rhythm& rhythm) {
  v1::Stimulus stimulus;
  stimulus.set_name("sinus");
  stimulus.set_start_ms(rhythm.start_ms());
  stimulus.set_period_ms(60000 / rhythm.rate_per_min());
  return stimulus;
}

}  // namespace gheart::simulation
