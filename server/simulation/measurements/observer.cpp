#include "server/simulation/measurements/observer.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "server/simulation/ecg/intervals.hpp"
#include "server/simulation/measurements/filaments.hpp"

namespace gheart::simulation {
namespace {

/// Pulses closer than this interval belong to the same beat.
constexpr double kMinBeatIntervalMs = 100;
/// Upper bound on the time for a wave to cross the tissue.
constexpr double kMaxTransitMs = 1000;
/// A beat whose latest activation is within this window is still propagating.
constexpr double kPropagationWindowMs = 5;

std::int64_t round_to_macro_steps(const Solver& solver, double interval_ms) {
  const int steps_per_macro_step = solver.get_steps_per_macro_step();
  return steps_per_macro_step *
         std::max<std::int64_t>(1,
                                std::llround(interval_ms * solver.get_steps_per_ms() / steps_per_macro_step));
}

}  // namespace

MeasurementRecorder::MeasurementRecorder(const v1::Scenario& scenario, const anatomy::Model& model,
                                         const ScenarioSetup& setup, const Solver& solver)
    : model_(model),
      setup_(setup),
      solver_(solver),
      trace_interval_steps_(round_to_macro_steps(solver, scenario.record().trace_every_ms())),
      filament_interval_steps_(std::int64_t{scenario.record().filaments_every_ms()} *
                               solver.get_steps_per_ms()),
      reentry_detector_(*model.get_grid()) {
  on_setup_changed();
}

std::int64_t MeasurementRecorder::get_next_measurement_step() const {
  const auto get_next_multiple = [&](std::int64_t interval_steps) {
    return (solver_.get_step_index() / interval_steps + 1) * interval_steps;
  };
  return std::min(get_next_multiple(trace_interval_steps_), get_next_multiple(solver_.get_steps_per_ms()));
}

void MeasurementRecorder::take_measurements() {
  const auto is_due = [&](std::int64_t interval_steps) {
    return interval_steps > 0 && solver_.get_step_index() % interval_steps == 0;
  };
  if (is_due(trace_interval_steps_)) trace_log_.record_sample(solver_);
  if (is_due(std::int64_t{ReentryDetector::kUpdateIntervalMs} * solver_.get_steps_per_ms()))
    reentry_detector_.update(solver_);
  if (!is_due(filament_interval_steps_) || !reentry_detector_.is_wavebreak_possible(solver_.get_time_ms()))
    return;
  v1::FilamentSet filament_set = find_filaments(model_, *setup_.get_tissue(), solver_.get_time_ms(),
                                                read_field(solver_, *model_.get_grid(), Field::kVoltage),
                                                read_field(solver_, *model_.get_grid(), Field::kActivation));
  if (!filament_set.filaments().empty()) filaments_.Add(std::move(filament_set));
}

void MeasurementRecorder::on_pulse_start(double start_ms, const std::function<void(int beat)>& on_beat) {
  if (beat_start_ms_ && start_ms < *beat_start_ms_ + kMinBeatIntervalMs) {
    beat_start_ms_ = std::min(*beat_start_ms_, start_ms);
    return;
  }
  if (beat_start_ms_) {
    const v1::Beat beat = compute_maps_since(*beat_start_ms_).measure_beat();
    if (beat.activated_fraction() > 0) {
      on_beat(finished_beats_.size());
      *finished_beats_.Add() = beat;
    }
  }
  beat_start_ms_ = start_ms;
  const auto first_expired =
      std::ranges::find_if(std::views::reverse(finished_beats_),
                           [&](const v1::Beat& beat) { return beat.start_ms() <= start_ms - kMaxTransitMs; });
  reentry_detector_.update(solver_);
  reentry_detector_.expect_beat(static_cast<int>(first_expired - finished_beats_.rbegin()));
}

BeatMaps MeasurementRecorder::compute_beat_maps() const {
  BeatMaps current = compute_maps_since(beat_start_ms_.value_or(0));
  if (current.get_latest_activation_ms() || finished_beats_.empty()) return current;
  return compute_maps_since(finished_beats_.rbegin()->start_ms());
}

bool MeasurementRecorder::are_all_cells_resting() const {
  return !reentry_detector_.has_excited_cell(solver_) && compute_maps_since(0).has_repolarised();
}

void MeasurementRecorder::fill_summary(v1::Summary& summary) const {
  trace_log_.fill_probe_summary(solver_, summary);
  *summary.mutable_reentry() = reentry_detector_.compute_reentry(solver_);
  for (const v1::FilamentSet& filament_set : filaments_)
    summary.mutable_reentry()->set_most_filaments(
        std::max<unsigned>(summary.reentry().most_filaments(), filament_set.filaments_size()));
  const BeatMaps current = compute_maps_since(beat_start_ms_.value_or(0));
  summary.set_activated_fraction(current.get_ever_activated_fraction());
  *summary.mutable_beats() = finished_beats_;
  const std::optional<double> latest_ms = current.get_latest_activation_ms();
  if (latest_ms) *summary.add_beats() = current.measure_beat();
  if (!summary.beats().empty()) {
    const bool is_truncated =
        latest_ms && solver_.get_time_ms() - *latest_ms < kPropagationWindowMs && !finished_beats_.empty();
    const v1::Beat& beat = summary.beats(summary.beats_size() - (is_truncated ? 2 : 1));
    summary.set_total_activation_ms(beat.total_activation_ms());
    if (beat.has_median_velocity_m_per_s())
      summary.set_median_velocity_m_per_s(beat.median_velocity_m_per_s());
  }
  if (setup_.get_electrodes()) fill_ecg_summary(summary);
}

void MeasurementRecorder::fill_ecg_summary(v1::Summary& summary) const {
  v1::EcgResult& best = *summary.mutable_ecg();
  const auto count_intervals = [](const v1::EcgResult& ecg) {
    return int{ecg.has_qrs_ms()} + int{ecg.has_qt_ms()};
  };
  for (int i = 0; i < summary.beats_size(); ++i) {
    v1::Beat& beat = *summary.mutable_beats(i);
    const double end_ms =
        i + 1 < summary.beats_size() ? summary.beats(i + 1).start_ms() : solver_.get_time_ms();
    const v1::EcgResult measured = measure_ecg(get_traces(), beat.start_ms(), end_ms);
    if (measured.has_qrs_ms()) beat.set_qrs_ms(measured.qrs_ms());
    if (measured.has_qt_ms()) beat.set_qt_ms(measured.qt_ms());
    if (count_intervals(measured) >= count_intervals(best)) best = measured;
  }
  best.set_placement(setup_.get_electrodes()->placement);
  for (std::size_t i = 0; i < kElectrodeNames.size(); ++i)
    (*best.mutable_electrodes_mm())[kElectrodeNames[i]] = to_vec3(setup_.get_electrodes()->positions_mm[i]);
}

void MeasurementRecorder::save(v1::Progress& progress) const {
  trace_log_.save(progress);
  *progress.mutable_activity() = reentry_detector_.get_progress();
  *progress.mutable_beats() = finished_beats_;
  if (beat_start_ms_) progress.set_beat_start_ms(*beat_start_ms_);
  *progress.mutable_filaments() = filaments_;
}

void MeasurementRecorder::restore(const v1::Progress& progress) {
  trace_log_.restore(progress);
  reentry_detector_.restore(progress.activity());
  finished_beats_ = progress.beats();
  beat_start_ms_ = progress.has_beat_start_ms() ? std::optional(progress.beat_start_ms()) : std::nullopt;
  filaments_ = progress.filaments();
  on_setup_changed();
}

}  // namespace gheart::simulation
