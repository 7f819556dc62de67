#include "server/recording/estimate.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>

#include "server/anatomy/model.hpp"
#include "server/settings/vec3.hpp"
#include "server/simulation/methods/method.hpp"
#include "server/simulation/stimuli/pulse_train.hpp"
#include "server/simulation/tissue/physiology.hpp"

namespace gheart::recording {
namespace {

/// Time for which cells are active after a pulse.
constexpr double kBeatMs = 400;
/// Start time and duration of the stimulus in a trial run.
constexpr double kTrialRestMs = 6;
constexpr double kTrialPulseMs = 2;

/// Returns a scenario with the tissue and solver of `scenario` and one stimulus at x < `stimulated_below_mm`.
v1::Scenario make_trial_scenario(const v1::Scenario& scenario, double stimulated_below_mm) {
  constexpr double kFarMm = 1e4;
  v1::Scenario trial;
  *trial.mutable_solver() = scenario.solver();
  *trial.mutable_tissue() = scenario.tissue();
  trial.mutable_tissue()->set_prepace_beats(0);
  v1::Stimulus& stimulus = *trial.add_stimuli();
  stimulus.set_start_ms(kTrialRestMs);
  stimulus.set_duration_ms(kTrialPulseMs);
  *stimulus.mutable_shape()->add_box_mm() = to_vec3(glm::dvec3(-kFarMm));
  *stimulus.mutable_shape()->add_box_mm() = to_vec3({stimulated_below_mm, kFarMm, kFarMm});
  return trial;
}

/// Returns the trial scenario on a block of 4096 cells.
v1::Scenario make_block_trial_scenario(const v1::Scenario& scenario, double stimulated_below_mm) {
  v1::Scenario trial = make_trial_scenario(scenario, stimulated_below_mm);
  trial.mutable_tissue()->clear_cell_type();
  trial.mutable_anatomy()->set_spacing_mm(scenario.anatomy().spacing_mm());
  *trial.mutable_anatomy()->mutable_slab_mm() =
      to_vec3(glm::dvec3(31, 15, 7) * scenario.anatomy().spacing_mm());
  // Oblique fibres make the wave cross bricks at an angle, which keeps each active for longer, as in a heart.
  *trial.mutable_fibres()->mutable_direction() = to_vec3({1, 2, 1});
  return trial;
}

/// Steps `trial` until `end_ms` or for `timeout_s`, and returns seconds per slot per simulated millisecond.
double measure_seconds_per_slot_ms(simulation::Simulation& trial, double end_ms, double timeout_s) {
  const auto start_time = std::chrono::steady_clock::now();
  const std::clock_t cpu_start_time = std::clock();
  const double from_ms = trial.get_time_ms();
  double seconds = 0;
  while (trial.get_time_ms() < end_ms && seconds < timeout_s) {
    trial.advance_to(trial.get_time_ms() + 1);
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count();
  }
  // Wall time in excess of the process's CPU time was used by other processes.
  if (trial.get_solver().get_device_name() != "cuda")
    seconds = std::min(seconds, static_cast<double>(std::clock() - cpu_start_time) / CLOCKS_PER_SEC);
  return seconds / (trial.get_time_ms() - from_ms) / static_cast<double>(trial.get_grid().get_slot_count());
}

struct CostBounds {
  double resting;
  double excited;
};

CostBounds measure_cost_bounds(simulation::Simulation& trial) {
  // Cells start at the base step and need some time to reach the resting step size.
  trial.advance_to(kTrialRestMs / 3);
  const double resting = measure_seconds_per_slot_ms(trial, kTrialRestMs - 1, 0.5);
  trial.advance_to(kTrialRestMs);
  return {resting, measure_seconds_per_slot_ms(trial, kTrialRestMs + kTrialPulseMs, 0.5)};
}

/// Returns the time in ms, from `from_ms` to the end, during which the tissue is expected to be active.
double estimate_active_ms(const v1::Scenario& scenario, const anatomy::Model& model, double from_ms) {
  const double end_ms = scenario.duration_ms();
  std::vector<v1::Stimulus> stimuli(scenario.stimuli().begin(), scenario.stimuli().end());
  if (simulation::has_sinus_rhythm(scenario, model))
    stimuli.push_back(simulation::make_sinus_train(scenario.rhythm()));
  for (const v1::Event& event : scenario.events())
    if (event.has_stimulus())
      stimuli.emplace_back(event.stimulus()).set_start_ms(event.at_ms() + event.stimulus().start_ms());
  // Marks the sample times that lie within kBeatMs of a pulse. Possible re-entry is assumed to be sustained.
  constexpr int kSampleCount = 1000;
  std::vector<bool> is_active(kSampleCount, scenario.has_start());
  for (const v1::Stimulus& stimulus : stimuli) {
    std::int64_t pulse_index = 0;
    for (int i = 0; i < kSampleCount; ++i) {
      const double now_ms = from_ms + (end_ms - from_ms) * (i + 0.5) / kSampleCount;
      while (simulation::get_pulse_time_ms(stimulus, pulse_index) <= now_ms) ++pulse_index;
      const bool may_reenter = simulation::is_premature(stimulus) &&
                               simulation::get_pulse_time_ms(stimulus, pulse_index) == simulation::kNoPulseMs;
      if (pulse_index > 0 &&
          (may_reenter || now_ms < simulation::get_pulse_time_ms(stimulus, pulse_index - 1) + kBeatMs))
        is_active[i] = true;
    }
  }
  return (end_ms - from_ms) * static_cast<double>(std::count(is_active.begin(), is_active.end(), true)) /
         kSampleCount;
}

}  // namespace

ResourceEstimator::SteppingCosts ResourceEstimator::measure_stepping_costs(
    const v1::Scenario& scenario, const std::shared_ptr<const anatomy::Model>& model) const {
  constexpr double kEverywhereMm = 1e4;
  const simulation::SimulationOptions single_thread_options{.device = Device::kCpu, .thread_count = 1};
  simulation::Simulation excited_block(make_block_trial_scenario(scenario, kEverywhereMm),
                                       single_thread_options);
  const CostBounds block_costs = measure_cost_bounds(excited_block);
  simulation::Simulation wave_block(
      make_block_trial_scenario(scenario, std::min(1.5, 16 * scenario.anatomy().spacing_mm())),
      single_thread_options);
  wave_block.advance_to(kTrialRestMs);
  const double beat_cost = measure_seconds_per_slot_ms(wave_block, kTrialRestMs + kBeatMs, 3);
  const double excited_fraction =
      std::clamp((beat_cost - block_costs.resting) / (block_costs.excited - block_costs.resting), 0.0, 1.0);

  v1::Scenario full_scenario = make_trial_scenario(scenario, kEverywhereMm);
  *full_scenario.mutable_anatomy() = scenario.anatomy();
  *full_scenario.mutable_rhythm() = scenario.rhythm();
  *full_scenario.mutable_ecg() = scenario.ecg();
  *full_scenario.mutable_regions() = scenario.regions();
  simulation::SimulationOptions options = options_.simulation;
  options.anatomy = model;
  const auto start_time = std::chrono::steady_clock::now();
  simulation::Simulation full_simulation(full_scenario, options);
  const std::chrono::duration<double> setup = std::chrono::steady_clock::now() - start_time;
  const CostBounds full_costs = measure_cost_bounds(full_simulation);

  SteppingCosts costs{full_costs.resting, std::lerp(full_costs.resting, full_costs.excited, excited_fraction),
                      full_simulation.get_solver().get_device_name(), 0};
  if (simulation::get_method(scenario).has_significant_setup_time)
    costs.setup_seconds = setup.count() / static_cast<double>(full_simulation.get_grid().get_slot_count());
  for (const auto& [name, array] : wave_block.save_checkpoint().solver.arrays)
    costs.state_bytes_per_slot += static_cast<double>(sizeof(float) * array.size) /
                                  static_cast<double>(wave_block.get_grid().get_slot_count());
  return costs;
}

ResourceEstimate ResourceEstimator::estimate_resources(const v1::Scenario& scenario,
                                                       const std::shared_ptr<const anatomy::Model>& model,
                                                       double from_ms) {
  const std::string method = scenario.solver().SerializeAsString() + scenario.tissue().model() +
                             std::to_string(scenario.anatomy().spacing_mm());
  if (!costs_by_method_.contains(method)) costs_by_method_[method] = measure_stepping_costs(scenario, model);
  const SteppingCosts& costs = costs_by_method_[method];
  double& anatomy_bytes = anatomy_bytes_[model->get_fingerprint()];
  if (anatomy_bytes == 0) anatomy_bytes = static_cast<double>(anatomy::serialise(*model, true).size());

  const BrickGrid& grid = *model->get_grid();
  const auto slot_count = static_cast<double>(grid.get_slot_count());
  const auto cell_count = static_cast<double>(grid.get_cell_count());
  const double span_ms = std::max(scenario.duration_ms() - from_ms, 0.0);
  const double active_ms = span_ms > 0 ? estimate_active_ms(scenario, *model, from_ms) : 0;

  // Compressed sizes, measured over one beat of whole hearts.
  constexpr double kVoltageBytesPerCell = 0.35;
  constexpr double kStateBytesPerCell = 0.7;
  constexpr double kMapBytesPerCell = 18;
  constexpr double kCheckpointCompressionRatio = 0.6;
  const v1::RecordSettings& record = scenario.record();
  const double every_ms = record.has_every_ms() ? record.every_ms() : options_.default_frame_ms;
  const double frame_count = every_ms > 0 ? std::floor(span_ms / every_ms) + 1 : 0;
  const double seconds =
      slot_count * (costs.setup_seconds + active_ms * costs.beating + (span_ms - active_ms) * costs.resting);
  const bool has_two_checkpoints = record.has_checkpoint_every_ms() || seconds > record.checkpoint_every_s();
  const double checkpoint_count = !options_.keep_checkpoints || !are_checkpoints_enabled(record) ? 0
                                  : has_two_checkpoints                                          ? 2
                                                                                                 : 1;
  const double checkpoint_bytes = slot_count * costs.state_bytes_per_slot * kCheckpointCompressionRatio;
  const double column_count = 1 + scenario.probes_size() + scenario.electrograms_size() +
                              (model->get_heart_frame() != nullptr ? 13 : 0);
  return {.memory_bytes =
              static_cast<double>(simulation::estimate_required_bytes(scenario, grid.get_brick_count())),
          .disk_bytes =
              5e4 + anatomy_bytes + cell_count * kMapBytesPerCell + checkpoint_count * checkpoint_bytes +
              frame_count *
                  (200 + cell_count * (kVoltageBytesPerCell + kStateBytesPerCell * record.states_size())) +
              15 * column_count * scenario.duration_ms() / record.trace_every_ms(),
          .anatomy_bytes = anatomy_bytes,
          .checkpoint_bytes = checkpoint_bytes,
          .seconds = seconds,
          .device = costs.device};
}

}  // namespace gheart::recording
