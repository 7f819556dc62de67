#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>

#include "tests/gpu_check/viewer.hpp"

namespace gheart::gpu_check {
namespace {

v1::Event apply_event(const Viewer& viewer, const v1::Event& event) {
  v1::SteerRequest request;
  *request.mutable_event() = event;
  return viewer.get_client().call<v1::Event>(request);
}

v1::Event make_stimulus_event(const std::string& site) {
  v1::Event event;
  event.mutable_stimulus()->mutable_shape()->add_site(site);
  return event;
}

/// Paces the tissue at the centre of the default view.
v1::TryPacingRequest make_trial_request(const Viewer& viewer) {
  v1::PickRequest pick_request;
  v1::Point& point = *pick_request.add_points();
  point.set_x(0.5F);
  point.set_y(0.5F);
  const v1::Pick pick = viewer.get_client().call<v1::Picks>(pick_request).picks().at(0);
  require(pick.in_tissue(), "Pick found no tissue at the centre of the image");
  v1::TryPacingRequest request;
  *request.add_sites_mm() = pick.cell_mm();
  request.set_with_own_beat(true);
  return request;
}

v1::PacingTrial run_trial(const Viewer& viewer, const v1::TryPacingRequest& request) {
  const v1::PacingTrial trial = viewer.get_client().call<v1::TriedPacing>(request).trial();
  require(trial.activated_fraction() > 0.99 && trial.has_qrs_ms(), "incomplete pacing trial: {}",
          trial.ShortDebugString());
  return trial;
}

/// Each stimulus makes the CUDA back end capture its graph again. Stimuli do not affect pacing trials, so
/// every concurrent trial must reproduce `expected`.
void overlap_trials_with_steering(Viewer& viewer, const v1::TryPacingRequest& request,
                                  const v1::PacingTrial& expected) {
  constexpr int kMinTrialCount = 12, kMinEventCount = 40, kMaxEventCount = 400;
  constexpr double kToleranceMs = 0.5;
  std::atomic<int> event_count = 0;
  std::atomic<bool> is_steering = true;
  const Clock::time_point start = Clock::now();
  auto trials = std::async(std::launch::async, [&] {
    int trial_count = 0;
    for (; is_steering && (trial_count < kMinTrialCount || event_count < kMinEventCount); ++trial_count) {
      const double activation_ms = run_trial(viewer, request).total_activation_ms();
      require(std::abs(activation_ms - expected.total_activation_ms()) <= kToleranceMs,
              "total_activation_ms is {} during stepping, and {} while paused", activation_ms,
              expected.total_activation_ms());
    }
    return trial_count;
  });

  v1::Event subthreshold = make_stimulus_event("rv_apex");
  subthreshold.mutable_stimulus()->set_amplitude_a_per_f(0.01);
  try {
    while (trials.wait_for(std::chrono::seconds(0)) != std::future_status::ready &&
           event_count < kMaxEventCount) {
      // Without a step between two events, both would share one capture.
      const double event_ms = apply_event(viewer, subthreshold).at_ms();
      while (viewer.get_client().call<v1::Status>(v1::StatusRequest()).last_ms() <= event_ms) {
        viewer.get_state();
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
      ++event_count;
    }
  } catch (const std::exception&) {
    is_steering = false;
    throw;
  }
  const int trial_count = trials.get();
  print_figure("{} trials of {:.0f} ms overlapped {} steering events", trial_count,
               1000 * get_elapsed_seconds(start) / trial_count, event_count.load());
}

/// `probe_name` must be at rest before `pulse_ms`, and depolarise soon after.
void check_capture(Viewer& viewer, const std::string& probe_name, double pulse_ms) {
  constexpr double kWindowMs = 40;
  viewer.wait_until_time(pulse_ms + kWindowMs);
  v1::TracesRequest request;
  request.set_after_ms(pulse_ms - 5);
  request.set_until_ms(pulse_ms + kWindowMs);
  const auto traces = viewer.get_client().call<v1::Traces>(request);
  const auto probe = std::ranges::find(traces.probes(), probe_name, &v1::Traces::Series::name);
  require(probe != traces.probes().end() && !probe->values_mv().empty(), "no trace for probe {}", probe_name);
  const float initial_mv = probe->values_mv(0), peak_mv = std::ranges::max(probe->values_mv());
  require(initial_mv < -75 && peak_mv > 0,
          "the stimulus at {} ms did not capture: the probe went from {} mV to a peak of {} mV", pulse_ms,
          initial_mv, peak_mv);
  print_figure("steered pulse captured");
}

}  // namespace

void check_steering(const SessionOptions& options) {
  // In diastole, between the first two sinus beats.
  constexpr double kPulseTimeMs = 550;
  constexpr double kStartPaceMsPerS = 10;

  Viewer viewer(options, make_image_size(256, 256));
  viewer.set_running(true, kStartPaceMsPerS);
  viewer.wait_until_ready();
  const double pause_ms = viewer.set_running(false).last_ms();

  v1::Event probe;
  probe.mutable_probe()->set_name("paced");
  probe.mutable_probe()->set_site("lv_lateral");
  apply_event(viewer, probe);
  v1::Event pulse = make_stimulus_event("lv_lateral");
  pulse.mutable_stimulus()->set_start_ms(kPulseTimeMs - pause_ms);
  const double pulse_ms = apply_event(viewer, pulse).at_ms() + pulse.stimulus().start_ms();

  const v1::TryPacingRequest request = make_trial_request(viewer);
  const v1::PacingTrial expected = run_trial(viewer, request);
  viewer.set_running(true);
  overlap_trials_with_steering(viewer, request, expected);
  check_capture(viewer, "paced", pulse_ms);

  // A drug replaces the solver's tissue arrays, and makes the next trial allocate a new eikonal solver.
  v1::Event drug;
  drug.mutable_drug()->set_name("verapamil");
  drug.mutable_drug()->set_dose_nmol_per_l(100);
  const double drug_ms = apply_event(viewer, drug).at_ms();
  viewer.wait_until_time(drug_ms + 5);
  run_trial(viewer, request);
  viewer.wait_until_time(viewer.get_state().status.last_ms() + 5);

  // The server parses an upload in a child process, by executing its own binary.
  const v1::Uploaded uploaded =
      viewer.get_client().upload("v 0 0 0\nv 30 0 0\nv 30 40 0\nv 0 40 0\nf 1 2 3\nf 1 3 4\n", ".obj");
  require(!uploaded.text().empty(), "the upload has no description");
}

}  // namespace gheart::gpu_check
