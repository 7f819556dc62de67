#pragma once

#include <cstdint>
#include <deque>

#include "server/service/clock.hpp"

namespace gheart::service {

/// The acknowledgement window of one viewer, and the encoding level that its connection sustains.
class FrameFlowControl {
 public:
  /// One frame is in transit while the viewer displays the other.
  static constexpr int kMaxInFlight = 2;

  int get_in_flight_count() const { return static_cast<int>(send_times_.size()); }
  /// An index into kEncodingLevels.
  int get_level_index() const { return level_index_; }

  /// Returns the frame's sequence number.
  std::uint64_t record_send(Clock::time_point now);
  /// Acknowledges all frames up to `sequence`. Unsent and already acknowledged numbers are ignored.
  void acknowledge_frames(std::uint64_t sequence, Clock::time_point now);

 private:
  void adapt_level(double round_trip_s);

  std::deque<Clock::time_point> send_times_;
  std::uint64_t last_sequence_ = 0;
  int level_index_ = 0;
  /// Count of consecutive slow (negative) or fast (positive) round trips.
  int streak_ = 0;
};

}  // namespace gheart::service
