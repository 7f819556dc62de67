#pragma once

#include <cstdint>
#include <optional>

#include "gheart/v1/service.pb.h"
#include "server/recording/format/run_paths.hpp"
#include "server/service/clock.hpp"

namespace gheart::service {

struct Timeline {
  /// Never empty.
  recording::FrameRange frames{0, 1, 1};
  /// More frames may be appended.
  bool is_growing = false;
  /// Playback speed until a viewer sets one.
  double default_speed_ms_per_s = 50;

  double get_first_ms() const { return frames.get_time_ms(frames.first); }
  double get_last_ms() const { return frames.get_time_ms(frames.end - 1); }
};

/// Selects the frame to display from the wall clock, so slow rendering skips frames and keeps the speed.
///
/// It starts in live mode. Reaching the newest frame of a growing timeline returns to live mode unless
/// looping is on. If the timeline stops growing in live mode, playback loops from the first frame.
class Playhead {
 public:
  Playhead();

  /// Throws InputError, leaving the state unchanged.
  void apply_change(const v1::Playback& change, Clock::time_point now);
  /// Returns the frame index at `now`.
  std::int64_t advance_to(const Timeline& timeline, Clock::time_point now);
  /// When the frame index will next change without a command.
  std::optional<Clock::time_point> get_next_change_time(const Timeline& timeline) const;

  const v1::Playback& get_state() const { return state_; }
  /// Incremented by every change of state except the playback time.
  std::uint64_t get_version() const { return version_; }
  /// Frame index increment between images, for prefetching: negative in reverse, 0 when paused or live.
  std::int64_t get_prefetch_stride() const;

 private:
  void handle_timeline_end(const Timeline& timeline, double duration_ms);

  v1::Playback state_;
  std::uint64_t version_ = 1;
  Clock::time_point last_update_time_{};
  double displayed_ms_ = 0;
};

}  // namespace gheart::service
