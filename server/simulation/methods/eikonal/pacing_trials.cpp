#include "server/simulation/methods/eikonal/pacing_trials.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/thread_budget.hpp"
#include "kernels/eikonal/eikonal_solver.hpp"
#include "server/settings/settings.hpp"
#include "server/simulation/ecg/intervals.hpp"
#include "server/simulation/ecg/lead_field.hpp"
#include "server/simulation/measurements/maps.hpp"
#include "server/simulation/measurements/trace_log.hpp"
#include "server/simulation/methods/memory.hpp"
#include "server/simulation/methods/method.hpp"
#include "server/simulation/stimuli/stimulus_scheduler.hpp"

namespace gheart::simulation {
namespace {

/// The solver treats pulses added after time 0 as steering, and ignores a late one instead of throwing.
constexpr double kFirstPulseMs = 1;
/// Time simulated after the last activation, so that the end of the QRS can be detected.
constexpr double kAfterActivationMs = 40;

/// Reduces `scenario` to what its first beat requires.
v1::Scenario make_trial_scenario(v1::Scenario scenario) {
  constexpr double kUnreachableTimeMs = 1e7;
  scenario.mutable_solver()->set_method(std::string(kEikonalMethod.name));
  scenario.clear_probes();
  scenario.clear_electrograms();
  for (v1::Stimulus& stimulus : *scenario.mutable_stimuli()) {
    if (stimulus.has_trigger()) stimulus.set_start_ms(kUnreachableTimeMs);
    stimulus.clear_trigger();
    stimulus.clear_extra_ms();
  }
  return scenario;
}

ScenarioSetup make_trial_setup(const v1::Scenario& scenario, const std::vector<v1::Event>& changes,
                               const SimulationOptions& options) {
  validate_memory_requirement(scenario, *options.anatomy->get_grid(), options);
  ScenarioSetup setup(scenario, *options.anatomy);
  for (const v1::Event& change : changes)
    if (change.has_region() || change.has_drug()) setup.apply_event(change, 0, "");
  return setup;
}

/// Returns one pulse of each stimulus of the first beat, shifted so that the beat starts at time 0.
std::vector<ResolvedStimulus> select_first_beat(std::vector<ResolvedStimulus> stimuli) {
  constexpr double kBeatWindowMs = 100;
  double first_ms = INFINITY;
  for (const ResolvedStimulus& resolved_stimulus : stimuli)
    first_ms = std::min(first_ms, resolved_stimulus.settings.start_ms());
  for (ResolvedStimulus& resolved_stimulus : stimuli) {
    resolved_stimulus.settings.set_start_ms(resolved_stimulus.settings.start_ms() - first_ms);
    resolved_stimulus.settings.set_count(1);
  }
  std::erase_if(stimuli, [](const ResolvedStimulus& resolved_stimulus) {
    return resolved_stimulus.settings.start_ms() >= kBeatWindowMs;
  });
  return stimuli;
}

}  // namespace

struct PacingTrialRunner::Impl {
  Impl(const v1::Scenario& scenario, const std::vector<v1::Event>& changes, const SimulationOptions& options)
      : model(options.anatomy),
        thread_count(options.thread_count),
        setup(make_trial_setup(scenario, changes, options)),
        physiology(scenario, model, setup.get_tissue()),
        solver(physiology.make_tissue(), {.device = options.device, .thread_count = thread_count}) {
    set_lead_fields(solver, setup, physiology, scenario);
  }

  /// Fires `stimuli`, the earliest at kFirstPulseMs, and returns the ECG.
  v1::Traces simulate_beat(const std::vector<ResolvedStimulus>& stimuli) {
    double first_ms = INFINITY, last_ms = 0;
    for (const ResolvedStimulus& resolved_stimulus : stimuli)
      first_ms = std::min(first_ms, resolved_stimulus.settings.start_ms());
    solver.reset();
    solver.advance_to(kFirstPulseMs);
    for (ResolvedStimulus resolved_stimulus : stimuli) {
      resolved_stimulus.settings.set_start_ms(resolved_stimulus.settings.start_ms() - first_ms +
                                              kFirstPulseMs);
      last_ms = std::max(last_ms, resolved_stimulus.settings.start_ms());
      const StimulusScheduler scheduler(resolved_stimulus, physiology, solver);
    }
    TraceLog log;
    log.update_series(setup);
    while (solver.get_time_ms() < std::max(last_ms, solver.get_last_arrival_ms()) + kAfterActivationMs) {
      log.record_sample(solver);
      solver.advance_to(solver.get_time_ms() + 1);
    }
    v1::Traces traces = log.get_traces();
    for (double& time_ms : *traces.mutable_time_ms()) time_ms -= kFirstPulseMs;
    return traces;
  }

  std::shared_ptr<const anatomy::Model> model;
  int thread_count;
  ScenarioSetup setup;
  Physiology physiology;
  EikonalSolver solver;
};

PacingTrialRunner::PacingTrialRunner(const v1::Scenario& scenario, const std::vector<v1::Event>& changes,
                                     const SimulationOptions& options) {
  const ScopedThreadLimit limit(options.thread_count);
  impl_ = std::make_unique<Impl>(make_trial_scenario(scenario), changes, options);
}

PacingTrialRunner::~PacingTrialRunner() = default;

TrialBeat PacingTrialRunner::run_trial(const std::vector<v1::Vec3>& sites_mm, bool with_own_beat,
                                       double delay_ms) {
  const ScopedThreadLimit limit(impl_->thread_count);
  const TissueMap& tissue = *impl_->setup.get_tissue();
  TrialBeat trial;
  std::vector<ResolvedStimulus> stimuli =
      with_own_beat ? select_first_beat(impl_->setup.get_stimuli()) : std::vector<ResolvedStimulus>();
  if (!sites_mm.empty()) {
    ResolvedStimulus& paced_stimulus = stimuli.emplace_back(
        resolve_pacing_leads(sites_mm, "sites_mm", ShapeResolver(*impl_->model), tissue));
    paced_stimulus.settings.set_start_ms(delay_ms);
    trial.sites_mm.assign(paced_stimulus.settings.shape().points_mm().begin(),
                          paced_stimulus.settings.shape().points_mm().end());
  }
  if (stimuli.empty())
    throw settings::SettingError("with_own_beat", "this scenario has no beat of its own, so give a site");

  trial.traces = impl_->simulate_beat(stimuli);
  const BeatMaps maps(impl_->solver, *impl_->model, tissue, 0);
  trial.measurements = maps.measure_beat();
  trial.activation_ms = maps.get_activation_ms();
  for (float& time_ms : trial.activation_ms) time_ms -= kFirstPulseMs;
  if (const v1::EcgResult ecg = measure_ecg(trial.traces, 0, INFINITY); ecg.has_qrs_ms())
    trial.measurements.set_qrs_ms(ecg.qrs_ms());
  return trial;
}

}  // namespace gheart::simulation
