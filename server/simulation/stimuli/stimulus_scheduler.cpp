#include "server/simulation/stimuli/stimulus_scheduler.hpp"

#include <algorithm>

#include "server/simulation/stimuli/pulse_train.hpp"

namespace gheart::simulation {
namespace {

/// An upstroke later than this after the end of a pulse is not attributed to that pulse.
constexpr double kMaxLatencyMs = 10;
/// Time for a wave at 0.04 m/s to reach the monitored cells outside a site.
constexpr double kCaptureTimeoutMs = 100;
constexpr double kExcitedMv = -30;
/// After the latency, a subthreshold response has decayed below this voltage, and an action potential has
/// not.
constexpr double kStillExcitedMv = -55;

}  // namespace

StimulusScheduler::StimulusScheduler(ResolvedStimulus source, const Physiology& physiology, Solver& solver)
    : stimulus_(std::move(source)) {
  const v1::Stimulus& settings = stimulus_.settings;
  progress_.set_name(settings.name());
  for (const StimulusSite& site : stimulus_.sites) {
    double diffusivity = 0;
    for (const std::int64_t slot : site.inner_monitor_cells)
      diffusivity +=
          physiology.get_max_diffusivity(slot) / static_cast<double>(site.inner_monitor_cells.size());
    amplitudes_a_per_f_.push_back(settings.has_amplitude_a_per_f()
                                      ? settings.amplitude_a_per_f()
                                      : compute_capture_amplitude(*physiology.get_model().get_grid(), site,
                                                                  settings.duration_ms(), diffusivity));
  }
  schedule_pulses(solver);
}

std::optional<double> StimulusScheduler::get_first_pulse_ms() const {
  if (!stimulus_.settings.has_trigger()) return stimulus_.settings.start_ms();
  if (!progress_.has_triggered_ms()) return std::nullopt;
  return progress_.triggered_ms() + stimulus_.settings.trigger().delay_ms();
}

std::optional<double> StimulusScheduler::get_next_pulse_ms() const {
  const std::optional<double> first_ms = get_first_pulse_ms();
  if (!first_ms) return std::nullopt;
  const double start_ms = get_pulse_time_ms(stimulus_.settings, next_pulse_index_, *first_ms);
  return start_ms == kNoPulseMs ? std::nullopt : std::optional(start_ms);
}

void StimulusScheduler::schedule_pulses(Solver& solver) const {
  const v1::Stimulus& settings = stimulus_.settings;
  const std::optional<double> first_ms = get_first_pulse_ms();
  for (std::size_t i = 0; first_ms && i < stimulus_.sites.size(); ++i) {
    Stimulus pulses{.slots = stimulus_.sites[i].cells,
                    .start_ms = *first_ms + stimulus_.sites[i].delay_ms,
                    .duration_ms = settings.duration_ms(),
                    .amplitude_a_per_f = amplitudes_a_per_f_[i],
                    .period_ms = settings.period_ms(),
                    .pulse_count = get_train_length(settings)};
    solver.add_stimulus(pulses);
    pulses.start_ms += static_cast<double>(pulses.pulse_count - 1) * pulses.period_ms;
    pulses.pulse_count = 1;
    for (const double interval_ms : settings.extra_ms()) {
      pulses.start_ms += interval_ms;
      solver.add_stimulus(pulses);
    }
  }
}

void StimulusScheduler::register_pulses(double before_ms, std::vector<double>& starts_ms) {
  for (auto next_ms = get_next_pulse_ms(); next_ms && *next_ms < before_ms; next_ms = get_next_pulse_ms()) {
    progress_.add_pulses()->set_start_ms(*next_ms);
    ++next_pulse_index_;
    starts_ms.push_back(*next_ms);
  }
}

StimulusScheduler::Response StimulusScheduler::classify_response(const Solver& solver,
                                                                 double start_ms) const {
  // Allow for the single precision of activation times.
  const double earliest_ms = start_ms * (1 - 1e-7);
  Response weakest = Response::kWave;
  for (const StimulusSite& site : stimulus_.sites) {
    const double latest_ms = start_ms + site.delay_ms + stimulus_.settings.duration_ms() + kMaxLatencyMs;
    const auto has_activated = [&](const CellSample& cell) {
      return cell.activation_ms >= earliest_ms && cell.activation_ms <= latest_ms;
    };
    const std::vector<CellSample> inner_samples = solver.sample_cells(site.inner_monitor_cells);
    if (std::ranges::none_of(inner_samples, has_activated)) return Response::kNone;
    const bool has_propagated =
        site.outer_monitor_cells.empty()
            ? solver.get_time_ms() >= latest_ms &&
                  std::ranges::any_of(
                      inner_samples, [](const CellSample& cell) { return cell.voltage_mv > kStillExcitedMv; })
            : std::ranges::any_of(solver.sample_cells(site.outer_monitor_cells),
                                  [&](const CellSample& cell) { return cell.activation_ms >= earliest_ms; });
    if (!has_propagated) weakest = Response::kLocal;
  }
  return weakest;
}

double StimulusScheduler::compute_time_since_pulse_ms(const Solver& solver,
                                                      const v1::Progress::Pulse& pulse) const {
  const double last_delay_ms =
      std::ranges::max_element(stimulus_.sites, {}, &StimulusSite::delay_ms)->delay_ms;
  return solver.get_time_ms() - pulse.start_ms() - last_delay_ms - stimulus_.settings.duration_ms();
}

void StimulusScheduler::update_trigger(Solver& solver) {
  if (get_first_pulse_ms() || solver.get_time_ms() < stimulus_.settings.start_ms()) return;
  const double level_mv = stimulus_.settings.trigger().voltage_mv();
  const double voltage_mv = solver.sample_cells({&stimulus_.trigger_cell, 1}).front().voltage_mv;
  if (voltage_mv > std::max(level_mv, kExcitedMv)) progress_.set_trigger_excited(true);
  if (!progress_.trigger_excited() || voltage_mv >= level_mv) return;
  progress_.set_triggered_ms(solver.get_time_ms());
  schedule_pulses(solver);
}

void StimulusScheduler::update_capture_detection(Solver& solver) {
  update_trigger(solver);
  for (int i = first_undecided_index_; i < progress_.pulses_size(); ++i) {
    v1::Progress::Pulse& pulse = *progress_.mutable_pulses(i);
    if (!pulse.decided()) {
      const Response observed = classify_response(solver, pulse.start_ms());
      pulse.set_captured(observed == Response::kWave);
      pulse.set_decided(pulse.captured() ||
                        compute_time_since_pulse_ms(solver, pulse) >
                            (observed == Response::kNone ? kMaxLatencyMs : kCaptureTimeoutMs));
    }
    if (pulse.decided() && i == first_undecided_index_) ++first_undecided_index_;
  }
}

bool StimulusScheduler::has_undecided_pulse() const {
  return std::any_of(progress_.pulses().begin() + first_undecided_index_, progress_.pulses().end(),
                     [](const v1::Progress::Pulse& pulse) { return !pulse.decided(); });
}

v1::StimulusResult StimulusScheduler::compute_result(const Solver& solver) const {
  v1::StimulusResult result;
  result.set_name(stimulus_.settings.name());
  result.set_moved_mm(stimulus_.max_displacement_mm);
  for (const StimulusSite& site : stimulus_.sites) {
    *result.add_sites_mm() = to_vec3(site.centre_mm);
    result.set_cells(result.cells() + static_cast<double>(site.cells.size()));
  }
  result.set_captured(!progress_.pulses().empty());
  for (const v1::Progress::Pulse& pulse : progress_.pulses()) {
    const bool captured =
        pulse.decided() ? pulse.captured()
                        : classify_response(solver, pulse.start_ms()) >=
                              (compute_time_since_pulse_ms(solver, pulse) < kMaxLatencyMs ? Response::kLocal
                                                                                          : Response::kWave);
    // A later pulse that the end of the run has cut short says nothing against the others.
    if (!captured && !pulse.decided() && !result.pulse_ms().empty()) break;
    result.add_pulse_ms(pulse.start_ms());
    result.add_pulse_captured(captured);
    if (!captured) result.set_captured(false);
  }
  return result;
}

void StimulusScheduler::restore(const v1::Progress::Source& saved, Solver& solver) {
  if (stimulus_.settings.has_trigger()) {
    progress_.set_trigger_excited(saved.trigger_excited());
    if (saved.has_triggered_ms()) progress_.set_triggered_ms(saved.triggered_ms());
    schedule_pulses(solver);
  }
  std::vector<double> due_ms;
  register_pulses(solver.get_time_ms(), due_ms);
  progress_.clear_pulses();
  for (const v1::Progress::Pulse& pulse : saved.pulses())
    if (std::ranges::binary_search(due_ms, pulse.start_ms())) *progress_.add_pulses() = pulse;
}

}  // namespace gheart::simulation
