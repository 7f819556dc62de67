#include "server/sweep/sweep.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <map>
#include <set>

#include "server/anatomy/model.hpp"
#include "server/base/directory_lock.hpp"
#include "server/base/join.hpp"
#include "server/recording/format/manifest.hpp"
#include "server/recording/inputs.hpp"
#include "server/recording/overwrite_guard.hpp"
#include "server/recording/reader.hpp"
#include "server/sweep/directory.hpp"
#include "server/sweep/results.hpp"

namespace gheart::sweep {
namespace {

namespace fs = std::filesystem;

/// Caches the most recent anatomy, since consecutive cases tend to share one.
class LastAnatomyCache {
 public:
  std::shared_ptr<const anatomy::Model> get_model(const v1::Scenario& scenario,
                                                  const simulation::SimulationOptions& options) {
    const std::string settings =
        scenario.anatomy().SerializeAsString() + '\n' + scenario.fibres().SerializeAsString();
    if (!model_ || settings != settings_) {
      model_.reset();
      model_ = recording::load_scenario_anatomy(scenario, options);
      settings_ = settings;
    }
    return model_;
  }

 private:
  std::string settings_;
  std::shared_ptr<const anatomy::Model> model_;
};

recording::RunOptions make_case_options(const SweepPlan& plan, const simulation::SimulationOptions& options) {
  return {.simulation = options,
          .resume = true,
          .default_frame_ms = 0,
          .end_when_quiescent = plan.end_when_quiescent,
          .keep_checkpoints = false};
}

std::string redact_file_names(std::string message, v1::Scenario scenario) {
  for (const fs::path path : recording::list_setting_paths(scenario))
    for (const std::string& name : {path.string(), path.filename().string()})
      for (std::size_t offset = 0;
           !name.empty() && (offset = message.find(name, offset)) != std::string::npos; offset += 6)
        message.replace(offset, name.size(), "(file)");
  return message;
}

/// Returns the absolute path of `directory`.
fs::path prepare_sweep_directory(const SweepPlan& plan, const fs::path& directory,
                                 const simulation::SimulationOptions& options) {
  validate_sweep_directory(plan, directory, options);
  make_directory(directory / "cases");
  return fs::absolute(directory);
}

bool is_run_finished(const fs::path& run) {
  return recording::is_run_directory(run) &&
         recording::read_manifest({run}).state() == v1::RunManifest::FINISHED;
}

/// Returns the path of the file that reports a case's error to the other parts.
fs::path get_failure_marker_path(const fs::path& directory, const SweepRun& run) {
  return directory / "cases" / (run.id + ".failed");
}

/// Creates and returns the directory for the lock and shared prefixes of `part`.
fs::path make_part_directory(const fs::path& directory, SweepPart part) {
  fs::path part_path =
      part.count == 1 ? directory : directory / "parts" / std::format("{}-of-{}", part.index + 1, part.count);
  make_directory(part_path);
  return part_path;
}

class SweepRunner {
 public:
  SweepRunner(const SweepPlan& plan, const fs::path& directory, const simulation::SimulationOptions& options,
              const SweepHooks& hooks, SweepPart part)
      : plan_(plan),
        directory_(prepare_sweep_directory(plan, directory, options)),
        part_(part),
        part_directory_(make_part_directory(directory_, part)),
        lock_(part_directory_),
        options_(options),
        hooks_(hooks),
        results_(make_pending_results(plan)),
        pending_case_counts_(plan.shared_prefixes.size()) {
    for (int case_index = 0; case_index < std::ssize(plan.cases); ++case_index) {
      if (!part.contains_case(case_index, plan.cases.size())) continue;
      part_case_indices_.push_back(case_index);
      fs::remove(get_failure_marker_path(directory_, plan.cases[case_index]));
      for (int prefix_index = plan.cases[case_index].prefix_index; prefix_index >= 0;
           prefix_index = plan.shared_prefixes[prefix_index].prefix_index)
        ++pending_case_counts_[prefix_index];
    }
  }

  v1::SweepResults run() {
    // Previously finished cases are loaded first, so that the rewritten table never loses a row.
    std::vector<int> pending_indices;
    for (const int case_index : part_case_indices_) {
      if (is_run_finished(get_run_directory(plan_.cases[case_index])) && !is_stopped_)
        process_case(case_index);
      else
        pending_indices.push_back(case_index);
    }
    for (std::size_t completed_count = 0; completed_count < pending_indices.size() && !is_stopped_;
         ++completed_count) {
      if (Clock::now() >= next_table_time_) write_table();
      completed_fraction_ =
          static_cast<double>(completed_count) / static_cast<double>(pending_indices.size());
      case_fraction_ = 1 / static_cast<double>(pending_indices.size());
      if (process_case(pending_indices[completed_count]) && hooks_.on_case)
        hooks_.on_case(results_.cases(pending_indices[completed_count]));
    }
    write_table();
    return results_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  fs::path get_run_directory(const SweepRun& run) const {
    return (run.values.empty() ? part_directory_ / "shared" : directory_ / "cases") / run.id;
  }

  void write_table() {
    if (part_.count == 1) return write_file(directory_ / "results.csv", format_results_csv(results_));
    // Another part may finish a case and write a newer table just before this one is renamed, so repeat until
    // it is stable.
    const Clock::time_point start_time = Clock::now();
    for (std::string written_table;;) {
      std::string table = format_results_csv(results_ = read_sweep(plan_, directory_));
      if (table == written_table) break;
      write_sweep_file(directory_ / "results.csv", written_table = std::move(table), part_);
    }
    // Limits reading the other parts' cases to 5% of the wall time.
    next_table_time_ = start_time + 20 * (Clock::now() - start_time);
  }

  /// Runs a case and records its outcome. Returns false if stopped.
  bool process_case(int case_index) {
    const SweepRun& run = plan_.cases[case_index];
    try {
      if (!execute_run(run, case_index)) return false;
      record_case_summary(results_, case_index,
                          recording::RunReader(get_run_directory(run)).read_summary().value(),
                          run.scenario.duration_ms());
    } catch (const recording::ChangedInputsError& error) {
      throw recording::ChangedInputsError(std::format("case {}: {}", run.id, error.what()));
    } catch (const DiskFullError&) {
      throw;
    } catch (const std::exception& error) {
      results_.mutable_cases(case_index)->set_outcome(kFailed);
      results_.mutable_cases(case_index)->set_error(redact_file_names(error.what(), run.scenario));
      if (part_.count > 1)
        write_file(get_failure_marker_path(directory_, run), results_.cases(case_index).error());
    }
    for (int prefix_index = run.prefix_index; prefix_index >= 0;
         prefix_index = plan_.shared_prefixes[prefix_index].prefix_index)
      if (--pending_case_counts_[prefix_index] == 0)
        fs::remove_all(get_run_directory(plan_.shared_prefixes[prefix_index]));
    std::error_code ignored_error;
    fs::remove(part_directory_ / "shared", ignored_error);
    return true;
  }

  /// Runs a case or prefix to its end, after the prefix that it continues from. Returns false if stopped.
  bool execute_run(const SweepRun& run, int case_index) {
    const recording::RunPaths paths{get_run_directory(run)};
    v1::Scenario scenario = run.scenario;
    if (recording::is_run_directory(paths.root)) {
      // An existing run keeps its original start, even if the sweep has since been extended and has other
      // prefixes.
      if (recording::read_manifest(paths).scenario().has_start() &&
          (run.prefix_index >= 0 || !scenario.has_start())) {
        scenario.clear_start();
        scenario.mutable_start()->set_run(paths.get_start_path());
      }
    } else if (run.prefix_index >= 0) {
      if (!execute_run(plan_.shared_prefixes[run.prefix_index], case_index)) return false;
      scenario.clear_start();
      scenario.mutable_start()->set_run(get_run_directory(plan_.shared_prefixes[run.prefix_index]));
    }
    recording::RunOptions options = make_case_options(plan_, options_);
    options.simulation.anatomy = anatomy_cache_.get_model(scenario, options_);
    options.keep_checkpoints = run.values.empty();
    options.end_when_quiescent = options.end_when_quiescent && !options.keep_checkpoints;
    fs::path& anatomy_run =
        anatomy_runs_[scenario.anatomy().image() + options.simulation.anatomy->get_fingerprint()];
    options.shared_anatomy_run = anatomy_run;
    recording::Run recorded(scenario, paths.root, options);
    anatomy_run = paths.root;
    if (!run.values.empty() && !recorded.is_finished()) write_case_inputs(plan_, run, paths.root);
    const double case_ms = plan_.cases[case_index].scenario.duration_ms();
    recorded.execute({.should_continue = [&](const simulation::Simulation& current) {
      return !hooks_.should_continue ||
             hooks_.should_continue(completed_fraction_ + case_fraction_ * current.get_time_ms() / case_ms,
                                    case_index);
    }});
    is_stopped_ = !recorded.is_finished();
    return !is_stopped_;
  }

  const SweepPlan& plan_;
  fs::path directory_;
  SweepPart part_;
  fs::path part_directory_;
  DirectoryLock lock_;
  simulation::SimulationOptions options_;
  const SweepHooks& hooks_;
  v1::SweepResults results_;
  std::vector<int> part_case_indices_;
  Clock::time_point next_table_time_;
  /// Per shared prefix, the number of cases that still need it.
  std::vector<int> pending_case_counts_;
  LastAnatomyCache anatomy_cache_;
  /// Per anatomy, the latest run that stores it.
  std::map<std::string, fs::path> anatomy_runs_;
  double completed_fraction_ = 0;
  double case_fraction_ = 0;
  bool is_stopped_ = false;
};

}  // namespace

v1::SweepResults run_sweep(const SweepPlan& plan, const fs::path& directory,
                           const simulation::SimulationOptions& options, const SweepHooks& hooks,
                           SweepPart part) {
  return SweepRunner(plan, directory, options, hooks, part).run();
}

v1::SweepResults read_sweep(const SweepPlan& plan, const fs::path& directory) {
  v1::SweepResults results = make_pending_results(plan);
  for (int case_index = 0; case_index < std::ssize(plan.cases); ++case_index) {
    const SweepRun& run = plan.cases[case_index];
    try {
      if (fs::exists(get_failure_marker_path(directory, run))) {
        results.mutable_cases(case_index)->set_error(read_file(get_failure_marker_path(directory, run)));
        results.mutable_cases(case_index)->set_outcome(kFailed);
      } else if (const fs::path root = directory / "cases" / run.id; is_run_finished(root)) {
        if (const auto summary = recording::RunReader(root).read_summary())
          record_case_summary(results, case_index, *summary, run.scenario.duration_ms());
      }
    } catch (const CorruptFileError&) {
      // Ignored: the part that owns the case is modifying it, or will report the error.
    }
  }
  return results;
}

void write_sweep_file(const fs::path& path, std::string_view text, SweepPart part) {
  const fs::path part_path = make_part_directory(path.parent_path(), part) / path.filename();
  recording::require_replaceable(path);
  write_file(part_path, text);
  fs::rename(part_path, path);
}

SweepEstimate estimate_sweep(const SweepPlan& plan, const simulation::SimulationOptions& options) {
  SweepEstimate totals;
  recording::ResourceEstimator estimator(make_case_options(plan, options));
  LastAnatomyCache anatomy;
  std::set<std::string> anatomies;
  std::vector<bool> is_prefix_counted(plan.shared_prefixes.size());
  for (const SweepRun& sweep_case : plan.cases) {
    try {
      const auto model = anatomy.get_model(sweep_case.scenario, options);
      totals.unshared_ms += sweep_case.scenario.duration_ms();
      for (const SweepRun* run = &sweep_case;; run = &plan.shared_prefixes[run->prefix_index]) {
        const recording::ResourceEstimate run_estimate =
            estimator.estimate_resources(run->scenario, model, plan.get_start_time_ms(*run));
        totals.total.memory_bytes = std::max(totals.total.memory_bytes, run_estimate.memory_bytes);
        // Only a prefix's checkpoint remains on disk, hard-linked by its cases.
        totals.total.disk_bytes += run == &sweep_case ? run_estimate.disk_bytes - run_estimate.anatomy_bytes
                                                      : run_estimate.checkpoint_bytes;
        if (anatomies.insert(model->get_fingerprint()).second)
          totals.total.disk_bytes += run_estimate.anatomy_bytes;
        totals.total.seconds += run_estimate.seconds;
        totals.total.device = run_estimate.device;
        totals.simulated_ms += run->scenario.duration_ms() - plan.get_start_time_ms(*run);
        if (run->prefix_index < 0 || is_prefix_counted[run->prefix_index]) break;
        is_prefix_counted[run->prefix_index] = true;
      }
    } catch (const InputError& error) {
      totals.problems.push_back(std::format("{}: {}", join(sweep_case.values, ", "), error.what()));
    }
  }
  return totals;
}

}  // namespace gheart::sweep
