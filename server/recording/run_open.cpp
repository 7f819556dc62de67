// Creating, resuming and copying runs.

#include <cmath>
#include <format>

#include "server/anatomy/model.hpp"
#include "server/base/input_registry.hpp"
#include "server/recording/format/manifest.hpp"
#include "server/recording/format/records.hpp"
#include "server/recording/results.hpp"
#include "server/recording/run_impl.hpp"
#include "server/recording/source_files.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::recording {

namespace fs = std::filesystem;

namespace {

void write_input_files(const RunPaths& paths, const PortableScenario& portable) {
  for (const auto& [name, contents] : portable.files) {
    make_directory(paths.get_inputs_directory());
    write_file(paths.root / name, contents, AtomicFile::Flush::kImmediate);
  }
}

/// Uploads belong to the server, and are not registered inputs.
void write_source_files(const RunPaths& paths, v1::Scenario scenario) {
  const std::vector<std::string> inputs = list_setting_paths(scenario);
  if (inputs.empty()) return;
  SourceFiles sources;
  for (const std::string& input : inputs)
    if (is_registered_input(input)) sources.add_input(input);
  sources.write(paths);
}

}  // namespace

Run::Impl::Impl(v1::Scenario scenario, const fs::path& root, RunOptions options)
    : scenario_(std::move(scenario)), paths_{fs::absolute(root)}, options_(std::move(options)) {
  simulation::resolve_settings(scenario_);
  if (!options_.resume || !is_run_directory(root)) {
    create_run();
  } else {
    const v1::RunManifest stored = read_manifest(paths_);
    validate_resumable(stored);
    is_finished_ =
        stored.state() == v1::RunManifest::FINISHED &&
        scenario_.duration_ms() <= std::max(stored.scenario().duration_ms(), stored.simulated_ms());
    finished_frames_ = get_manifest_frame_range(stored);
    if (is_finished_) return;
    resume_run();
  }
  checkpoint_ms_ = simulation_->get_time_ms();
  last_checkpoint_time_ = Clock::now();
  next_progress_time_ = last_checkpoint_time_ + std::chrono::milliseconds(500);
}

void Run::Impl::build_simulation() {
  simulation::SimulationOptions options = options_.simulation;
  options.anatomy = load_scenario_anatomy(scenario_, options);
  if (scenario_.record().beat_maps() && !is_finished_)
    options.on_beat = [this](const simulation::Simulation& current, int beat_index) {
      write_beat_maps(paths_, current, beat_index);
    };
  simulation_ = std::make_unique<simulation::Simulation>(scenario_, options);
}

void Run::Impl::create_run() {
  validate_output_directory(paths_.root);
  if (!scenario_.record().has_every_ms()) scenario_.mutable_record()->set_every_ms(options_.default_frame_ms);
  const std::optional<StartPoint> start =
      scenario_.has_start() ? std::optional(find_start_point(scenario_.start())) : std::nullopt;
  options_.simulation.anatomy = load_scenario_anatomy(scenario_, options_.simulation);
  const anatomy::Model& model = *options_.simulation.anatomy;
  if (start) validate_start_point(scenario_, *start, model);
  build_simulation();

  v1::RunManifest manifest;
  if (start) {
    simulation_->restore_checkpoint(read_checkpoint(start->checkpoint));
    scenario_.mutable_start()->set_time_ms(start->time_ms);
    manifest.set_start_digest(start->digest);
  }
  portable_ = make_portable(scenario_);
  next_frame_index_ = get_first_frame_from(simulation_->get_time_ms());
  manifest.set_start_ms(simulation_->get_time_ms());
  manifest.set_simulated_ms(simulation_->get_time_ms());
  manifest.set_frame_interval_ms(scenario_.record().every_ms());
  manifest.set_first_frame(next_frame_index_);
  manifest.set_end_frame(next_frame_index_);
  manifest.set_quota_bytes(options_.quota_bytes);
  manifest.set_anatomy_digest(model.get_fingerprint());
  *manifest.mutable_scenario() = portable_.scenario;
  directory_.emplace(paths_.root, manifest, [&](const RunPaths& paths) {
    write_grid(paths.get_grid_path(), *model.get_grid());
    write_input_files(paths, portable_);
    write_source_files(paths, scenario_);
    // The source run may continue and delete this checkpoint, so link or copy it into this run.
    if (start) link_or_copy(start->checkpoint, paths.get_start_path());
    if (const RunPaths shared_run{options_.shared_anatomy_run};
        !shared_run.root.empty() && fs::exists(shared_run.get_anatomy_path()))
      link_or_copy(shared_run.get_anatomy_path(), paths.get_anatomy_path());
    else
      write_anatomy(paths.get_anatomy_path(), model);
  });
}

void Run::Impl::validate_resumable(const v1::RunManifest& stored) {
  if (!scenario_.record().has_every_ms())
    scenario_.mutable_record()->set_every_ms(stored.frame_interval_ms());
  if (scenario_.has_start() && stored.scenario().has_start()) {
    v1::Start& start = *scenario_.mutable_start();
    if (!start.has_time_ms() || std::abs(start.time_ms() - stored.start_ms()) < 1e-3)
      start.set_time_ms(stored.scenario().start().time_ms());
    if (is_run_directory(start.run()) &&
        compute_inputs_digest(read_manifest({start.run()})) != stored.start_digest())
      throw ChangedInputsError("cannot resume, since start.run is not the run that this one started from");
  }
  portable_ = make_portable(scenario_);
  require_same_inputs(stored.scenario(), portable_.scenario);
  options_.simulation.anatomy = load_scenario_anatomy(scenario_, options_.simulation);
  if (options_.simulation.anatomy->get_fingerprint() != stored.anatomy_digest())
    throw ChangedInputsError(
        "cannot resume, since the anatomy's settings, fibres or files have changed. Specify another output "
        "directory");
}

bool Run::Impl::restore_latest_checkpoint() {
  for (const double time_ms : paths_.scan_checkpoints()) {
    try {
      simulation_->restore_checkpoint(read_checkpoint(paths_.get_checkpoint_path(time_ms)));
      return true;
    } catch (const CorruptFileError& error) {
      warnings_.push_back(std::format("{}. The run resumed from an earlier state.", error.what()));
    }
  }
  if (scenario_.has_start())
    simulation_->restore_checkpoint(read_checkpoint(fs::exists(paths_.get_start_path())
                                                        ? paths_.get_start_path()
                                                        : find_start_point(scenario_.start()).checkpoint));
  return false;
}

void Run::Impl::resume_run() {
  directory_.emplace(paths_.root);
  build_simulation();
  const bool from_checkpoint = restore_latest_checkpoint();
  const double now_ms = simulation_->get_time_ms();
  next_frame_index_ = from_checkpoint ? get_first_frame_after(now_ms) : get_first_frame_from(now_ms);
  const v1::RunManifest stored = directory_->get_manifest();
  logged_steering_count_ = simulation_->get_steering_log().size();
  for (int i = static_cast<int>(logged_steering_count_); i < stored.steering_size(); ++i)
    steering_to_replay_.push_back(stored.steering(i));
  write_input_files(paths_, portable_);
  directory_->rewind(now_ms, next_frame_index_);
  directory_->update_manifest(
      [&](v1::RunManifest& manifest) { *manifest.mutable_scenario() = portable_.scenario; });
}

simulation::Simulation& Run::Impl::get_simulation() {
  if (!simulation_) {
    build_simulation();
    if (!restore_latest_checkpoint()) {
      simulation_.reset();
      throw InputError("this finished run has no checkpoint");
    }
  }
  return *simulation_;
}

void Run::Impl::save_copy(const fs::path& root) {
  const simulation::Simulation& current = get_simulation();
  if (directory_) {
    record_frames({});
    post_progress();
    queue_.wait_until_idle();
  }
  v1::RunManifest manifest = directory_ ? directory_->get_manifest() : read_manifest(paths_);
  manifest.set_state(is_finished_ ? v1::RunManifest::FINISHED : v1::RunManifest::STOPPED);
  manifest.clear_quota_bytes();
  RunDirectory copy(root, manifest, [&](const RunPaths& paths) {
    for (const auto& entry : fs::directory_iterator(paths_.get_data_directory()))
      if (entry.is_regular_file() && entry.path() != paths_.get_backup_manifest_path())
        link_or_copy(entry.path(), paths.get_data_directory() / entry.path().filename());
    write_input_files(paths, portable_);
    if (fs::exists(paths_.get_beats_directory()))
      fs::copy(paths_.get_beats_directory(), paths.get_beats_directory(),
               fs::copy_options::overwrite_existing);
    for (std::int64_t frame_index = manifest.first_frame(); frame_index < manifest.end_frame(); ++frame_index)
      link_or_copy(paths_.get_frame_path(frame_index), paths.get_frame_path(frame_index));
    write_checkpoint(paths.get_checkpoint_path(current.get_time_ms()), current.save_checkpoint(),
                     options_.simulation.thread_count)
        ->commit(AtomicFile::Flush::kImmediate);
    write_results(paths, current, collect_summary_warnings());
  });
  copy.flush_frames();
}

Run::Run(v1::Scenario scenario, const fs::path& directory, RunOptions options)
    : impl_(std::make_unique<Impl>(std::move(scenario), directory, std::move(options))) {}
Run::~Run() = default;

bool Run::is_finished() const { return impl_->is_finished(); }
simulation::Simulation& Run::get_simulation() { return impl_->get_simulation(); }
void Run::execute(const RunHooks& hooks) { impl_->execute(hooks); }
void Run::save_copy(const fs::path& directory) { impl_->save_copy(directory); }
FrameRange Run::get_frame_range() const { return impl_->get_frame_range(); }
std::int64_t Run::get_dropped_frame_count() const { return impl_->get_dropped_frame_count(); }
const std::vector<std::string>& Run::get_warnings() const { return impl_->get_warnings(); }

}  // namespace gheart::recording
