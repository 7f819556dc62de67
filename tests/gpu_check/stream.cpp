#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

#include "tests/gpu_check/viewer.hpp"

namespace gheart::gpu_check {
namespace {

constexpr std::chrono::seconds kMeasurementDuration(3);

/// The lowest frame rate among `viewers`, in frames/s.
double measure_min_frame_rate(std::deque<Viewer>& viewers) {
  std::vector<std::int64_t> initial_counts;
  initial_counts.reserve(viewers.size());
  for (Viewer& viewer : viewers) initial_counts.push_back(viewer.get_state().frame_count);
  const Clock::time_point start = Clock::now();
  std::this_thread::sleep_for(kMeasurementDuration);
  double min_rate = INFINITY;
  for (std::size_t index = 0; index < viewers.size(); ++index) {
    const ViewerState final_state = viewers[index].wait_until(
        "a new frame", [&](const ViewerState& state) { return state.frame_count > initial_counts[index]; });
    const auto frame_count = static_cast<double>(final_state.frame_count - initial_counts[index]);
    min_rate = std::min(min_rate, frame_count / get_elapsed_seconds(start));
  }
  return min_rate;
}

/// The 95th percentile of the time from a camera change to the first frame that shows it, in ms.
double measure_orbit_latency_ms(Viewer& viewer) {
  std::vector<double> latencies_ms;
  const Clock::time_point deadline = Clock::now() + kMeasurementDuration;
  for (std::uint32_t revision = 1; Clock::now() < deadline; ++revision) {
    v1::ClientMessage message;
    message.mutable_look()->set_revision(revision);
    message.mutable_look()->mutable_camera()->set_azimuth_deg(3 * revision % 360);
    const Clock::time_point start = Clock::now();
    viewer.send_message(message);
    viewer.wait_until("a frame of the new camera",
                      [=](const ViewerState& state) { return state.frame.revision() == revision; });
    latencies_ms.push_back(1000 * get_elapsed_seconds(start));
  }
  std::ranges::sort(latencies_ms);
  return latencies_ms[latencies_ms.size() * 95 / 100];
}

}  // namespace

void benchmark_stream(const SessionOptions& options) {
  constexpr std::size_t kFollowerCount = 30;
  const v1::PictureSize size = options.expects_gpu ? make_image_size(1920, 1080) : make_image_size(480, 270);
  std::deque<Viewer> viewers;
  Viewer& presenter = viewers.emplace_back(options, size);
  presenter.wait_until_ready();

  const double start_ms = presenter.set_running(true).last_ms();
  const Clock::time_point start = Clock::now();
  const double live_rate = measure_min_frame_rate(viewers);
  print_figure("{}x{}: live {:.0f} frames/s at {:.0f} ms/s", size.width(), size.height(), live_rate,
               (presenter.get_state().status.last_ms() - start_ms) / get_elapsed_seconds(start));
  print_figure("orbit p95 {:.0f} ms", measure_orbit_latency_ms(presenter));

  v1::ClientMessage playback;
  playback.mutable_playback()->set_time_ms(presenter.set_running(false).first_ms());
  playback.mutable_playback()->set_playing(true);
  playback.mutable_playback()->set_loop(true);
  playback.mutable_playback()->set_speed_ms_per_s(200);
  presenter.send_message(playback);
  print_figure("playback {:.0f} frames/s", measure_min_frame_rate(viewers));

  while (viewers.size() <= kFollowerCount) viewers.emplace_back(options, size);
  for (Viewer& viewer : viewers)
    viewer.wait_until("a follower's first frame",
                      [](const ViewerState& state) { return state.frame_count > 0; });
  print_figure("slowest of {} followers {:.0f}", kFollowerCount, measure_min_frame_rate(viewers));
}

}  // namespace gheart::gpu_check
