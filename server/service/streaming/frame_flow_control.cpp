#include "server/service/streaming/frame_flow_control.hpp"

#include <algorithm>

#include "server/service/streaming/frame_encoding.hpp"

namespace gheart::service {

std::uint64_t FrameFlowControl::record_send(Clock::time_point now) {
  send_times_.push_back(now);
  return ++last_sequence_;
}

void FrameFlowControl::acknowledge_frames(std::uint64_t sequence, Clock::time_point now) {
  while (sequence <= last_sequence_ && last_sequence_ - sequence < send_times_.size()) {
    adapt_level(to_seconds(now - send_times_.front()));
    send_times_.pop_front();
  }
}

void FrameFlowControl::adapt_level(double round_trip_s) {
  // The gap between the thresholds is hysteresis, which keeps the level from oscillating.
  constexpr double kSlowRoundTripS = 0.35;
  constexpr double kFastRoundTripS = 0.2;
  constexpr int kSlowStreak = -2;
  constexpr int kFastStreak = 12;
  if (round_trip_s > kSlowRoundTripS) {
    streak_ = std::min(streak_, 0) - 1;
  } else {
    streak_ = round_trip_s < kFastRoundTripS ? std::max(streak_, 0) + 1 : 0;
  }
  if (streak_ != kSlowStreak && streak_ != kFastStreak) return;
  level_index_ =
      std::clamp(level_index_ + (streak_ < 0 ? 1 : -1), 0, static_cast<int>(kEncodingLevels.size()) - 1);
  streak_ = 0;
}

}  // namespace gheart::service
