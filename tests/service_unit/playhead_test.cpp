#include "server/service/streaming/playhead.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "kernels/core/error.hpp"
#include "server/settings/settings.hpp"

namespace gheart::service {
namespace {

Clock::time_point make_time_point(double seconds) { return Clock::time_point() + from_seconds(seconds); }

v1::Playback parse_playback(const std::string& toml) {
  v1::Playback playback;
  settings::read_toml(toml, "playback", playback);
  return playback;
}

/// Frames 0 to 99, 5 ms apart.
const Timeline kRecorded{{0, 100, 5}, false, 50};
const Timeline kGrowing{{0, 100, 5}, true, 50};

TEST_CASE("a live playhead selects the newest frame, and loops once the timeline is complete") {
  Playhead playhead;
  CHECK(playhead.advance_to(kGrowing, make_time_point(0)) == 99);
  CHECK_FALSE(playhead.get_next_change_time(kGrowing));
  CHECK(playhead.advance_to(kRecorded, make_time_point(1)) == 0);
  CHECK(playhead.advance_to(kRecorded, make_time_point(3)) == 20);
  CHECK(playhead.advance_to(kRecorded, make_time_point(13.01)) == 20);
}

TEST_CASE("a paused playhead keeps its frame while the timeline grows") {
  Playhead playhead;
  playhead.advance_to({{0, 40, 5}, true}, make_time_point(0));
  playhead.apply_change(parse_playback("playing = false"), make_time_point(1));
  CHECK(playhead.advance_to(kGrowing, make_time_point(9)) == 39);
  CHECK(playhead.get_prefetch_stride() == 0);
}

TEST_CASE("speed and stride select frames forwards and in reverse") {
  Playhead playhead;
  playhead.apply_change(parse_playback("time_ms = 0\nspeed_ms_per_s = 100\nstride = 4"), make_time_point(0));
  CHECK(playhead.advance_to(kRecorded, make_time_point(0.19)) == 0);
  CHECK(playhead.advance_to(kRecorded, make_time_point(0.21)) == 4);
  CHECK(playhead.advance_to(kRecorded, make_time_point(2.1)) == 40);
  playhead.apply_change(parse_playback("speed_ms_per_s = -100\nstride = 1"), make_time_point(2.1));
  CHECK(playhead.get_prefetch_stride() == -1);
  CHECK(playhead.advance_to(kRecorded, make_time_point(3.09)) == 22);
  CHECK(playhead.advance_to(kRecorded, make_time_point(60)) == 0);
  CHECK_FALSE(playhead.get_state().playing());
}

TEST_CASE("reaching the end pauses on a complete timeline, and goes live on a growing one") {
  for (const Timeline& timeline : {kRecorded, kGrowing}) {
    Playhead playhead;
    playhead.apply_change(parse_playback("time_ms = 400"), make_time_point(0));
    CHECK(playhead.advance_to(timeline, make_time_point(5)) == 99);
    CHECK(playhead.get_state().live() == timeline.is_growing);
    CHECK(playhead.get_state().playing() == timeline.is_growing);
  }
}

TEST_CASE("an invalid playback command names its field and leaves the state unchanged") {
  Playhead playhead;
  v1::Playback change = parse_playback("playing = false\nstride = 0");
  CHECK_THROWS_WITH_AS(playhead.apply_change(change, make_time_point(0)), doctest::Contains("stride"),
                       InputError);
  change.set_stride(1);
  change.set_time_ms(NAN);
  CHECK_THROWS_WITH_AS(playhead.apply_change(change, make_time_point(0)), doctest::Contains("time_ms"),
                       InputError);
  CHECK(playhead.get_state().live());
}

TEST_CASE("random commands keep the frame in range and the next change in the future") {
  std::mt19937 random(7);
  const auto draw_below = [&](int limit) { return static_cast<int>(random() % limit); };
  Playhead playhead;
  Timeline timeline{{0, 1, 0.5}, true};
  for (int iteration = 0; iteration < 20'000; ++iteration) {
    const Clock::time_point now = make_time_point(0.03 * iteration);
    timeline.frames.end += draw_below(3);
    timeline.frames.first = std::max<std::int64_t>(0, timeline.frames.end - 300);
    timeline.is_growing = draw_below(50) > 0;
    v1::Playback change;
    if (draw_below(20) == 0) change.set_time_ms(draw_below(30'000) - 5000);
    if (draw_below(20) == 0) change.set_speed_ms_per_s(draw_below(4000) - 1999.5);
    if (draw_below(20) == 0) change.set_stride(1 + draw_below(500));
    if (draw_below(20) == 0) change.set_playing(draw_below(2));
    if (draw_below(20) == 0) change.set_loop(draw_below(2));
    if (change.ByteSizeLong() > 0) playhead.apply_change(change, now);
    const std::int64_t frame = playhead.advance_to(timeline, now);
    REQUIRE(frame >= timeline.frames.first);
    REQUIRE(frame < timeline.frames.end);
    REQUIRE(playhead.get_next_change_time(timeline).value_or(Clock::time_point::max()) > now);
  }
}

}  // namespace
}  // namespace gheart::service
