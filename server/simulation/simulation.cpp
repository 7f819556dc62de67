#include "server/simulation/simulation.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <format>

#include "kernels/core/thread_budget.hpp"
#include "server/base/errors.hpp"
#include "server/simulation/ecg/lead_field.hpp"
#include "server/simulation/measurements/observer.hpp"
#include "server/simulation/methods/memory.hpp"
#include "server/simulation/methods/method.hpp"
#include "server/simulation/scenario.hpp"
#include "server/simulation/stimuli/stimulus_scheduler.hpp"

namespace gheart::simulation {
namespace {

constexpr unsigned kProgressVersion = 1;
constexpr std::size_t kMaxEvents = 10000;

/// Adds the duration of its scope to a total.
class ScopedTimer {
 public:
  explicit ScopedTimer(double& total_seconds) : total_seconds_(total_seconds) {}
  ~ScopedTimer() {
    total_seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double& total_seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

v1::Scenario make_resolved_scenario(v1::Scenario scenario) {
  resolve_settings(scenario);
  return scenario;
}

std::shared_ptr<const anatomy::Model> get_or_build_anatomy(const v1::Scenario& scenario,
                                                           const SimulationOptions& options) {
  if (!options.anatomy) return build_anatomy(scenario, options);
  validate_memory_requirement(scenario, *options.anatomy->get_grid(), options);
  return options.anatomy;
}

ScenarioSetup make_validated_setup(const v1::Scenario& scenario, const anatomy::Model& model) {
  ScenarioSetup setup(scenario, model);
  if (!scenario.events().empty()) validate_events(setup, scenario);
  setup.clear_surface_cache();
  return setup;
}

std::unique_ptr<Solver> make_solver(const v1::Scenario& scenario, const Physiology& physiology,
                                    const SimulationOptions& options) {
  const SolverOptions settings{.dt_ms = scenario.solver().dt_ms(),
                               .multirate = scenario.solver().multirate(),
                               .correct_velocity = scenario.solver().correct_velocity(),
                               .device = options.device,
                               .thread_count = options.thread_count};
  return get_method(scenario).make_solver(physiology.make_tissue(), settings, options.ranks);
}

bool is_same_change(v1::Event first, v1::Event second) {
  first.clear_step();
  second.clear_step();
  return first.SerializeAsString() == second.SerializeAsString();
}

std::string format_capture_warning(const v1::StimulusResult& stimulus) {
  if (stimulus.pulse_ms().empty()) return std::format("The stimulus '{}' has not fired.", stimulus.name());
  const auto& captured = stimulus.pulse_captured();
  const int first_failed_index = static_cast<int>(std::ranges::find(captured, false) - captured.begin());
  return std::format(
      "The stimulus '{}' was not captured in {} of {} pulses, first at {:g} ms: it is too weak, or met "
      "refractory tissue.",
      stimulus.name(), std::count(captured.begin(), captured.end(), false), captured.size(),
      stimulus.pulse_ms(first_failed_index));
}

}  // namespace

/// At each stop the order is: take measurements, apply due events, then apply the caller's steering.
class Simulation::Impl {
 public:
  Impl(v1::Scenario input_scenario, SimulationOptions input_options)
      : scenario(make_resolved_scenario(std::move(input_scenario))),
        options(std::move(input_options)),
        model(get_or_build_anatomy(scenario, options)),
        setup(make_validated_setup(scenario, *model)),
        physiology(scenario, model, setup.get_tissue()),
        owned_solver(make_solver(scenario, physiology, options)),
        solver(*owned_solver),
        recorder(scenario, *model, setup, solver),
        solver_tissue(setup.get_tissue()) {
    for (auto& event : sort_events(scenario)) pending_events.push_back(std::move(event));
    set_lead_fields(solver, setup, physiology, scenario);
    synchronise_with_setup();
    recorder.take_measurements();
    apply_events_until(0);
    update_solver();
  }

  /// Returns the first macro-step boundary at or after `time_ms`.
  std::int64_t to_step_index(double time_ms) const {
    const int steps_per_macro_step = solver.get_steps_per_macro_step();
    return steps_per_macro_step *
           static_cast<std::int64_t>(
               std::ceil(std::min(time_ms, 1e12) * solver.get_steps_per_ms() / steps_per_macro_step - 1e-6));
  }
  double to_time_ms(std::int64_t step) const { return static_cast<double>(step) / solver.get_steps_per_ms(); }

  const Physiology& refresh_physiology() {
    if (&physiology.get_map() != setup.get_tissue().get())
      physiology = Physiology(scenario, model, setup.get_tissue());
    return physiology;
  }

  /// Creates schedulers and trace series for the stimuli and probes added to `setup`.
  void synchronise_with_setup() {
    while (schedulers.size() < setup.get_stimuli().size())
      schedulers.emplace_back(setup.get_stimuli()[schedulers.size()], refresh_physiology(), solver);
    recorder.on_setup_changed();
  }

  void update_solver() {
    if (solver_tissue == setup.get_tissue()) return;
    solver.update_tissue(refresh_physiology().make_tissue());
    set_lead_fields(solver, setup, physiology, scenario);
    solver_tissue = setup.get_tissue();
  }

  void apply_events_until(std::int64_t step) {
    while (!pending_events.empty() && to_step_index(pending_events.front().first.at_ms()) <= step) {
      const auto [event, key] = std::move(pending_events.front());
      pending_events.pop_front();
      try {
        setup.apply_event(event, to_time_ms(to_step_index(event.at_ms())), key);
      } catch (const InputError& error) {
        // The event was validated before the run, so steering has since removed its tissue or used its name.
        skipped_event_warnings.push_back(std::format("An event was skipped. {}.", error.what()));
      }
      synchronise_with_setup();
    }
  }

  /// Registers all pulses of the current millisecond, regardless of the solver's position within it.
  void register_pulses(const std::function<void(int)>& on_beat) {
    const std::int64_t whole_ms = solver.get_step_index() / solver.get_steps_per_ms();
    std::vector<double> starts_ms;
    for (StimulusScheduler& scheduler : schedulers)
      scheduler.register_pulses(static_cast<double>(whole_ms + 1), starts_ms);
    std::ranges::sort(starts_ms);
    for (const double start_ms : starts_ms) recorder.on_pulse_start(start_ms, on_beat);
  }

  void advance_to(double time_ms, const std::function<void(int)>& on_beat) {
    for (const std::int64_t end_step = to_step_index(time_ms); solver.get_step_index() < end_step;) {
      std::int64_t stop_step = std::min(end_step, recorder.get_next_measurement_step());
      if (!pending_events.empty())
        stop_step = std::min(stop_step, to_step_index(pending_events.front().first.at_ms()));
      {
        const ScopedTimer timer(measure_seconds);
        register_pulses(on_beat);
      }
      {
        const ScopedTimer timer(solve_seconds);
        solver.advance_to(to_time_ms(stop_step));
      }
      {
        const ScopedTimer timer(measure_seconds);
        recorder.take_measurements();
        if (stop_step % solver.get_steps_per_ms() == 0)
          for (StimulusScheduler& scheduler : schedulers) scheduler.update_capture_detection(solver);
      }
      apply_events_until(stop_step);
      update_solver();
    }
  }

  void restore(const LazySolverState& state, const v1::Progress& progress) {
    for (const v1::Event& event : progress.steered()) {
      const auto& scenario_events = scenario.events();
      if (std::ranges::any_of(scenario_events,
                              [&](const v1::Event& other) { return is_same_change(event, other); }))
        continue;
      steering_log.push_back(event);
      pending_events.emplace_back(event, "");
    }
    std::ranges::stable_sort(pending_events, {},
                             [&](const auto& entry) { return to_step_index(entry.first.at_ms()); });
    apply_events_until(to_step_index(static_cast<double>(state.step) / state.steps_per_ms));
    update_solver();
    solver.restore_lazy_state(state);
    recorder.restore(progress);
    std::multimap<std::string, const v1::Progress::Source*> saved_by_name;
    for (const auto& source : progress.sources()) saved_by_name.emplace(source.name(), &source);
    for (StimulusScheduler& scheduler : schedulers) {
      const auto saved_node = saved_by_name.extract(scheduler.get_progress().name());
      scheduler.restore(saved_node.empty() ? v1::Progress::Source::default_instance() : *saved_node.mapped(),
                        solver);
    }
    solve_seconds = progress.solve_seconds();
    measure_seconds = progress.measure_seconds();
  }

  const v1::Scenario scenario;
  const SimulationOptions options;
  const std::shared_ptr<const anatomy::Model> model;
  ScenarioSetup setup;
  Physiology physiology;
  const std::unique_ptr<Solver> owned_solver;
  Solver& solver;
  MeasurementRecorder recorder;
  /// The tissue map that was last loaded into the solver.
  std::shared_ptr<const TissueMap> solver_tissue;
  std::vector<StimulusScheduler> schedulers;
  /// Events not yet applied, with their keys.
  std::deque<std::pair<v1::Event, std::string>> pending_events;
  std::vector<v1::Event> steering_log;
  std::vector<std::string> skipped_event_warnings;
  double solve_seconds = 0;
  double measure_seconds = 0;
};

std::vector<std::string> validate_scenario(const v1::Scenario& scenario,
                                           const std::shared_ptr<const anatomy::Model>& anatomy) {
  return validate_events(ScenarioSetup(scenario, *anatomy), scenario).list_warnings();
}

Simulation::Simulation(v1::Scenario input_scenario, SimulationOptions options) {
  const ScopedThreadLimit limit(options.thread_count);
  impl_ = std::make_unique<Impl>(std::move(input_scenario), std::move(options));
}

Simulation::~Simulation() = default;

const v1::Scenario& Simulation::get_scenario() const { return impl_->scenario; }
const std::shared_ptr<const anatomy::Model>& Simulation::get_anatomy() const { return impl_->model; }
const BrickGrid& Simulation::get_grid() const { return *impl_->model->get_grid(); }
const Solver& Simulation::get_solver() const { return impl_->solver; }
double Simulation::get_time_ms() const { return impl_->solver.get_time_ms(); }
std::vector<v1::Event> Simulation::get_steering_log() const { return impl_->steering_log; }
const v1::Traces& Simulation::get_traces() const { return impl_->recorder.get_traces(); }

const google::protobuf::RepeatedPtrField<v1::FilamentSet>& Simulation::get_filaments() const {
  return impl_->recorder.get_filaments();
}

void Simulation::advance_to(double end_time_ms) {
  const ScopedThreadLimit limit(impl_->options.thread_count);
  impl_->advance_to(end_time_ms, [this](int beat_index) {
    if (impl_->options.on_beat) impl_->options.on_beat(*this, beat_index);
  });
}

v1::Event Simulation::apply_steering(v1::Event change) {
  const ScopedThreadLimit limit(impl_->options.thread_count);
  if (impl_->steering_log.size() + get_scenario().events_size() >= kMaxEvents)
    throw InputError(std::format("a run accepts at most {} changes", kMaxEvents));
  change.set_at_ms(get_time_ms());
  change.set_step(get_solver().get_step_index());
  resolve_settings(change, "");
  const ScenarioSetup previous_setup = impl_->setup;
  impl_->setup.apply_event(change, get_time_ms(), "");
  try {
    impl_->update_solver();
  } catch (const InputError&) {
    impl_->setup = previous_setup;
    throw;
  }
  impl_->synchronise_with_setup();
  return impl_->steering_log.emplace_back(std::move(change));
}

std::shared_ptr<const Snapshot> Simulation::take_snapshot() const {
  auto snapshot = std::make_shared<Snapshot>(Snapshot{get_time_ms(), get_solver().get_step_index(),
                                                      read_field(get_solver(), get_grid(), Field::kVoltage)});
  for (const std::string& name : get_scenario().record().states()) {
    snapshot->states[name].resize(get_grid().get_slot_count());
    get_solver().read_state(name, snapshot->states[name]);
  }
  if (impl_->options.keep_device_snapshot) snapshot->device_voltage = get_solver().copy_device_voltage();
  return snapshot;
}

std::vector<float> Simulation::compute_map(MapKind kind) const {
  const ScopedThreadLimit limit(impl_->options.thread_count);
  if (kind == MapKind::kActivation) return impl_->recorder.compute_beat_maps().get_activation_ms();
  if (kind == MapKind::kRepolarisation) return impl_->recorder.compute_beat_maps().get_repolarisation_ms();
  if (kind == MapKind::kApd90) return impl_->recorder.compute_beat_maps().compute_apd90_ms();
  if (kind == MapKind::kVelocity) return impl_->recorder.compute_beat_maps().compute_velocity_m_per_s();
  std::vector<float> codes(get_grid().get_slot_count(), NAN);
  for (std::int64_t slot = 0; slot < get_grid().get_slot_count(); ++slot)
    if (get_grid().is_tissue(slot)) codes[slot] = impl_->setup.get_tissue()->get_kind(slot).code;
  return codes;
}

v1::Summary Simulation::compute_summary() const {
  v1::Summary summary;
  summary.set_cells(static_cast<double>(get_grid().get_cell_count()));
  summary.set_tissue_ml(get_anatomy()->get_tissue_volume_ml());
  summary.set_simulated_ms(get_time_ms());
  summary.set_steps(static_cast<double>(get_solver().get_step_index()));
  summary.set_dt_ms(impl_->to_time_ms(1));
  summary.set_solve_seconds(impl_->solve_seconds);
  summary.set_measure_seconds(impl_->measure_seconds);
  summary.set_device(get_solver().get_device_name());
  summary.set_ranks(get_solver().get_rank_count());
  impl_->recorder.fill_summary(summary);
  for (const std::string& warning : impl_->setup.list_warnings()) summary.add_warnings(warning);
  for (const std::string& warning : impl_->skipped_event_warnings) summary.add_warnings(warning);
  for (const StimulusScheduler& scheduler : impl_->schedulers) {
    const v1::StimulusResult& result = *summary.add_stimuli() = scheduler.compute_result(get_solver());
    if (!result.captured()) summary.add_warnings(format_capture_warning(result));
  }
  if (impl_->schedulers.empty() && summary.activated_fraction() == 0)
    summary.add_warnings("Nothing excites this tissue: it has no stimulus and no sinus rhythm.");
  return summary;
}

bool Simulation::is_quiescent() const {
  const double end_ms = get_scenario().duration_ms();
  const auto is_busy = [&](const StimulusScheduler& scheduler) {
    return scheduler.has_undecided_pulse() || scheduler.get_next_pulse_ms().value_or(end_ms) < end_ms;
  };
  return std::ranges::none_of(impl_->schedulers, is_busy) &&
         (impl_->pending_events.empty() || impl_->pending_events.front().first.at_ms() >= end_ms) &&
         impl_->recorder.are_all_cells_resting();
}

Checkpoint Simulation::save_checkpoint() const {
  v1::Progress progress;
  progress.set_version(kProgressVersion);
  for (const v1::Event& event : impl_->steering_log) *progress.add_steered() = event;
  for (const StimulusScheduler& scheduler : impl_->schedulers)
    *progress.add_sources() = scheduler.get_progress();
  impl_->recorder.save(progress);
  progress.set_solve_seconds(impl_->solve_seconds);
  progress.set_measure_seconds(impl_->measure_seconds);
  return {get_solver().get_lazy_state(), progress.SerializeAsString()};
}

void Simulation::restore_checkpoint(const Checkpoint& checkpoint) {
  const ScopedThreadLimit limit(impl_->options.thread_count);
  v1::Progress progress;
  if (!progress.ParseFromString(checkpoint.progress))
    throw CorruptFileError("the checkpoint is corrupt: its progress record cannot be parsed");
  if (progress.version() != kProgressVersion)
    throw InputError(
        std::format("the checkpoint was written by another version of gheart: its progress record has "
                    "version {}, expected {}",
                    progress.version(), kProgressVersion));
  impl_->restore(checkpoint.solver, progress);
}

}  // namespace gheart::simulation
