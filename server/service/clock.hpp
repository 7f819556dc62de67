#pragma once

#include <chrono>

namespace gheart::service {

using Clock = std::chrono::steady_clock;

inline double to_seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

inline Clock::duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

inline double get_unix_time_s() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace gheart::service
