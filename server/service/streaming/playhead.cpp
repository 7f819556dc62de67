#include "server/service/streaming/playhead.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/core/error.hpp"

namespace gheart::service {

Playhead::Playhead() {
  state_.set_live(true);
  state_.set_playing(true);
  state_.set_stride(1);
}

void Playhead::apply_change(const v1::Playback& change, Clock::time_point now) {
  if (!(std::abs(change.time_ms()) <= 1e9)) throw InputError("playback.time_ms: must be from -1e9 to 1e9");
  const double speed = std::abs(change.speed_ms_per_s());
  if (change.has_speed_ms_per_s() && !(speed >= 1e-3 && speed <= 1e6))
    throw InputError("playback.speed_ms_per_s: magnitude must be from 0.001 to 1e6");
  if (change.has_stride() && (change.stride() < 1 || change.stride() > 100'000))
    throw InputError("playback.stride: must be from 1 to 100000");

  const bool is_pause = change.has_playing() && !change.playing();
  if (is_pause) state_.set_time_ms(displayed_ms_);
  if (is_pause || change.has_time_ms()) state_.set_live(false);
  state_.MergeFrom(change);
  if (state_.live()) state_.set_playing(true);
  if (change.has_time_ms()) displayed_ms_ = change.time_ms();
  last_update_time_ = now;
  ++version_;
}

std::int64_t Playhead::advance_to(const Timeline& timeline, Clock::time_point now) {
  const recording::FrameRange& frames = timeline.frames;
  if (!state_.has_speed_ms_per_s()) {
    state_.set_speed_ms_per_s(timeline.default_speed_ms_per_s);
    ++version_;
  }
  if (state_.live() && !timeline.is_growing) {
    v1::Playback replay;
    replay.set_time_ms(timeline.get_first_ms());
    replay.set_loop(true);
    apply_change(replay, now);
  }
  const double elapsed_s = to_seconds(now - std::exchange(last_update_time_, now));
  if (get_prefetch_stride() != 0) {
    const double duration_ms = static_cast<double>(frames.get_frame_count()) * frames.interval_ms;
    const double from_ms =
        std::clamp(state_.time_ms(), timeline.get_first_ms(), timeline.get_first_ms() + duration_ms);
    state_.set_time_ms(from_ms + state_.speed_ms_per_s() * elapsed_s);
    if (state_.time_ms() < timeline.get_first_ms() ||
        state_.time_ms() >= timeline.get_first_ms() + duration_ms)
      handle_timeline_end(timeline, duration_ms);
  }
  if (state_.live()) state_.set_time_ms(timeline.get_last_ms());

  std::int64_t frame = frames.find_nearest_frame(state_.time_ms());
  if (get_prefetch_stride() != 0) {
    const auto current_frame =
        static_cast<std::int64_t>(std::floor(state_.time_ms() / frames.interval_ms + 1e-9));
    frame = std::clamp(current_frame - current_frame % state_.stride(), frames.first, frames.end - 1);
  }
  displayed_ms_ = frames.get_time_ms(frame);
  return frame;
}

void Playhead::handle_timeline_end(const Timeline& timeline, double duration_ms) {
  const double offset_ms = state_.time_ms() - timeline.get_first_ms();
  if (state_.loop())
    return state_.set_time_ms(state_.time_ms() - std::floor(offset_ms / duration_ms) * duration_ms);
  state_.set_time_ms(offset_ms < 0 ? timeline.get_first_ms() : timeline.get_last_ms());
  state_.set_live(offset_ms > 0 && timeline.is_growing);
  state_.set_playing(state_.live());
  ++version_;
}

std::optional<Clock::time_point> Playhead::get_next_change_time(const Timeline& timeline) const {
  if (get_prefetch_stride() == 0 || (timeline.frames.get_frame_count() == 1 && !timeline.is_growing))
    return std::nullopt;
  const double interval_ms = timeline.frames.interval_ms;
  const double since_frame_ms = std::fmod(state_.time_ms(), interval_ms);
  const double until_frame_ms = get_prefetch_stride() > 0 ? interval_ms - since_frame_ms : since_frame_ms;
  return last_update_time_ + from_seconds(std::max(until_frame_ms / std::abs(state_.speed_ms_per_s()), 1e-3));
}

std::int64_t Playhead::get_prefetch_stride() const {
  if (state_.live() || !state_.playing()) return 0;
  return std::int64_t{state_.stride()} * (state_.speed_ms_per_s() < 0 ? -1 : 1);
}

}  // namespace gheart::service
