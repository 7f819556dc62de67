#include "server/sweep/directory.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <set>
#include <sstream>

#include "server/anatomy/cache.hpp"
#include "server/anatomy/model.hpp"
#include "server/recording/format/manifest.hpp"
#include "server/recording/inputs.hpp"
#include "server/recording/overwrite_guard.hpp"
#include "server/recording/run.hpp"

namespace gheart::sweep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCaseInputsName = "sweep-inputs.txt";

bool is_case_id(std::string_view text) {
  return text.size() == kCaseIdLength && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool entry_exists(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

[[noreturn]] void throw_foreign_entry_error(std::string_view name) {
  throw InputError(std::format(
      "the output directory has its own '{}', which a sweep would overwrite: specify another directory",
      name));
}

/// Returns the case ids in a results.csv. Throws InputError unless a sweep wrote the file.
std::vector<std::string> read_result_ids(const fs::path& table) {
  std::istringstream lines(fs::is_regular_file(table) ? read_file(table) : "");
  std::string line;
  std::getline(lines, line);
  if (!line.starts_with("case,") || !line.contains(",outcome,") || !line.ends_with(",error"))
    throw_foreign_entry_error("results.csv");
  std::vector<std::string> ids;
  while (std::getline(lines, line))
    if (std::string id = line.substr(0, line.find(',')); is_case_id(id)) ids.push_back(std::move(id));
  if (ids.empty()) throw_foreign_entry_error("results.csv");
  return ids;
}

/// Returns the case ids in cases/. Throws InputError if it has other entries than hidden files.
std::vector<std::string> list_case_ids(const fs::path& cases_directory) {
  std::vector<std::string> ids;
  if (!entry_exists(cases_directory)) return ids;
  if (!fs::is_directory(cases_directory)) throw_foreign_entry_error("cases");
  for (const fs::directory_entry& entry : fs::directory_iterator(cases_directory)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (!is_case_id(ids.emplace_back(entry.path().stem().string()))) throw_foreign_entry_error("cases");
  }
  return ids;
}

bool is_sweep_report(const fs::path& file) {
  const std::string html = fs::is_regular_file(file) ? read_file(file) : "";
  return html.contains(" · G-Heart</title>") && html.contains(">A sweep over ");
}

/// Returns the ids of the cases of the sweep in `directory`. Throws InputError if a user's file has the name
/// of a sweep's. Another part may be creating the directory: it makes cases/ before any other entry.
std::vector<std::string> read_stored_case_ids(const fs::path& directory) {
  if (recording::is_run_directory(directory))
    throw InputError("the output directory holds a run: specify another directory");
  for (const char* name : {"results.csv", "report.html", "shared", "parts"}) {
    if (entry_exists(directory / name) && !entry_exists(directory / "cases")) throw_foreign_entry_error(name);
    recording::require_replaceable(directory / name);
  }
  if (fs::is_regular_file(directory / "shared")) throw_foreign_entry_error("shared");
  if (entry_exists(directory / "report.html") && !is_sweep_report(directory / "report.html"))
    throw_foreign_entry_error("report.html");
  return entry_exists(directory / "results.csv") ? read_result_ids(directory / "results.csv")
                                                 : list_case_ids(directory / "cases");
}

/// Returns nothing if there is no run or if it is corrupt, which the part that runs the case reports.
std::optional<v1::RunManifest> read_case_manifest(const fs::path& case_directory) {
  if (!recording::is_run_directory(case_directory)) return std::nullopt;
  try {
    return recording::read_manifest({case_directory});
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

/// The manifest of a case that branches from a shared prefix records that prefix instead of the case's own
/// `start`.
std::string format_case_inputs(const SweepPlan& plan, const SweepRun& sweep_case) {
  std::string start = "none";
  if (sweep_case.scenario.has_start()) {
    const v1::Start& settings = sweep_case.scenario.start();
    // The checkpoint at start.time_ms may have been dropped since, so only the inputs of its run are read.
    const std::string run_digest =
        recording::is_run_directory(settings.run())
            ? recording::compute_inputs_digest(recording::read_manifest({settings.run()}))
            : recording::find_start_point(settings).digest;
    start = std::format(
        "{} {}", run_digest,
        settings.has_time_ms() ? settings.time_ms() : recording::find_start_point(settings).time_ms);
  }
  return std::format("end_when_quiet {}\nstart {}\n", plan.end_when_quiescent, start);
}

class CaseValidator {
 public:
  CaseValidator(const SweepPlan& plan, const simulation::SimulationOptions& options)
      : plan_(plan), options_(options) {}

  /// Throws ChangedInputsError, or another InputError if an input of `sweep_case` cannot be read.
  void require_unchanged(const SweepRun& sweep_case, const fs::path& case_directory, v1::RunManifest stored) {
    const double duration_ms = sweep_case.scenario.duration_ms();
    if (duration_ms != stored.scenario().duration_ms())
      throw_change_error(
          std::format("duration_ms has changed from {} to {}", stored.scenario().duration_ms(), duration_ms));
    if (!plan_.end_when_quiescent && stored.state() == v1::RunManifest::FINISHED &&
        stored.simulated_ms() < duration_ms - 1e-3)
      throw_change_error("end_when_quiet has changed");

    v1::Scenario scenario = sweep_case.scenario;
    if (!scenario.record().has_every_ms())
      scenario.mutable_record()->set_every_ms(stored.frame_interval_ms());
    scenario.clear_start();
    stored.mutable_scenario()->clear_start();
    recording::require_same_inputs(stored.scenario(), recording::make_portable(scenario).scenario);
    if (!has_anatomy_digest(scenario, stored.anatomy_digest()))
      throw_change_error("the anatomy's settings, fibres or files have changed");

    const fs::path inputs_file = case_directory / kCaseInputsName;
    if (fs::exists(inputs_file) && read_file(inputs_file) != format_case_inputs(plan_, sweep_case))
      throw_change_error("end_when_quiet or [start] has changed");
  }

 private:
  [[noreturn]] static void throw_change_error(std::string_view change) {
    throw recording::ChangedInputsError(
        std::format("cannot resume, since {}. Specify another output directory", change));
  }

  /// Hashes the files of each anatomy once, so that a part does not build the other parts' models.
  bool has_anatomy_digest(const v1::Scenario& scenario, const std::string& expected_digest) {
    std::string& anatomy_digest =
        anatomy_digests_[{scenario.anatomy().SerializeAsString(), scenario.fibres().SerializeAsString()}];
    if (anatomy_digest.empty()) {
      const auto& files = scenario.anatomy().file();
      anatomy_digest =
          files.size() == 1 && files[0].ends_with(recording::RunPaths{}.get_anatomy_path().string())
              ? recording::load_scenario_anatomy(scenario, options_)->get_fingerprint()
              : anatomy::compute_fingerprint(scenario.anatomy(), scenario.fibres(), {});
    }
    // A changed file that no longer builds throws InputError, and fails only its own cases.
    if (anatomy_digest != expected_digest)
      anatomy_digest = recording::load_scenario_anatomy(scenario, options_)->get_fingerprint();
    return anatomy_digest == expected_digest;
  }

  const SweepPlan& plan_;
  const simulation::SimulationOptions& options_;
  std::map<std::pair<std::string, std::string>, std::string> anatomy_digests_;
};

}  // namespace

void validate_sweep_directory(const SweepPlan& plan, const fs::path& directory,
                              const simulation::SimulationOptions& options) {
  std::set<std::string> planned_ids;
  for (const SweepRun& sweep_case : plan.cases) planned_ids.insert(sweep_case.id);
  for (const std::string& id : read_stored_case_ids(directory)) {
    if (planned_ids.contains(id)) continue;
    const std::optional<v1::RunManifest> stored = read_case_manifest(directory / "cases" / id);
    if (stored && stored->state() != v1::RunManifest::FAILED)
      throw InputError(
          std::format("the output directory holds another sweep, whose case {0} is not in this one: specify "
                      "another directory, or delete cases/{0} to drop the case",
                      id));
  }
  CaseValidator validator(plan, options);
  for (const SweepRun& sweep_case : plan.cases) {
    const fs::path case_directory = directory / "cases" / sweep_case.id;
    try {
      if (std::optional<v1::RunManifest> stored = read_case_manifest(case_directory))
        validator.require_unchanged(sweep_case, case_directory, std::move(*stored));
    } catch (const recording::ChangedInputsError& error) {
      throw recording::ChangedInputsError(std::format("case {}: {}", sweep_case.id, error.what()));
    } catch (const std::runtime_error&) {
      // Ignored: an unreadable input fails only its own case, when its part runs it.
    }
  }
}

void write_case_inputs(const SweepPlan& plan, const SweepRun& sweep_case, const fs::path& case_directory) {
  if (const fs::path file = case_directory / kCaseInputsName; !fs::exists(file))
    write_file(file, format_case_inputs(plan, sweep_case), AtomicFile::Flush::kImmediate);
}

}  // namespace gheart::sweep
