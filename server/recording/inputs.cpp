#include "server/recording/inputs.hpp"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "server/anatomy/model.hpp"
#include "server/base/join.hpp"
#include "server/base/sha256.hpp"
#include "server/recording/format/manifest.hpp"
#include "server/recording/format/records.hpp"
#include "server/recording/run.hpp"
#include "server/settings/schema.hpp"
#include "server/settings/settings.hpp"

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;
namespace schema = settings::schema;
using settings::SettingError;

/// Returns the run for which `get_path` yields `file`, if there is one.
std::optional<RunPaths> find_containing_run(const fs::path& file, fs::path (RunPaths::*get_path)() const) {
  const RunPaths run_paths{file.parent_path().parent_path()};
  return (run_paths.*get_path)() == file && is_run_directory(run_paths.root) ? std::optional(run_paths)
                                                                             : std::nullopt;
}

/// Clears the settings that do not affect the result, and the anatomy and start run, which are compared by
/// digest.
v1::Scenario extract_result_settings(v1::Scenario scenario) {
  settings::apply_defaults(scenario);
  scenario.clear_name();
  scenario.clear_duration_ms();
  scenario.clear_view();
  scenario.clear_anatomy();
  scenario.clear_fibres();
  if (scenario.has_start()) scenario.mutable_start()->clear_run();
  scenario.mutable_record()->clear_checkpoint_every_ms();
  scenario.mutable_record()->clear_checkpoint_every_s();
  return scenario;
}

}  // namespace

void replace_paths(schema::Message& message, const std::function<std::string(const std::string&)>& replace) {
  const auto& reflection = *message.GetReflection();
  for (const schema::Field* field : schema::list_fields(*message.GetDescriptor())) {
    for (int i = 0; schema::get_setting(*field).path() && i < schema::count_values(message, *field); ++i) {
      const std::string path = replace(schema::get_string(message, *field, i));
      if (field->is_repeated())
        reflection.SetRepeatedString(&message, field, i, path);
      else
        reflection.SetString(&message, field, path);
    }
  }
  schema::for_each_child(
      message, [&](const schema::Field&, schema::Message& child) { replace_paths(child, replace); });
}

std::vector<std::string> list_setting_paths(google::protobuf::Message& message) {
  std::vector<std::string> paths;
  replace_paths(message, [&](const std::string& path) { return paths.emplace_back(path); });
  return paths;
}

PortableScenario make_portable(v1::Scenario scenario) {
  const RunPaths relative_paths{};
  const bool from_file =
      scenario.anatomy().file_size() > 0 || scenario.anatomy().has_image() || scenario.fibres().has_file();
  v1::Anatomy& anatomy = *scenario.mutable_anatomy();
  anatomy.clear_file();
  anatomy.clear_image();
  if (scenario.has_fibres()) scenario.mutable_fibres()->clear_file();
  if (scenario.has_start()) scenario.mutable_start()->clear_run();
  PortableScenario portable;
  replace_paths(scenario, [&](const std::string& path) {
    if (!fs::is_regular_file(path))
      throw InputError("a file that the scenario names cannot be read: " + path);
    std::string contents = read_file(path);
    const std::string extension =
        path.ends_with(".mrk.json") ? ".mrk.json" : fs::path(path).extension().string();
    const std::string name = relative_paths.get_inputs_directory() / (compute_digest(contents) + extension);
    portable.files[name] = std::move(contents);
    return name;
  });
  if (from_file) {
    anatomy.clear_builtin();
    anatomy.clear_slab_mm();
    // A label may be specified by a mask's file name, which must not be stored.
    anatomy.clear_labels();
    anatomy.add_file(relative_paths.get_anatomy_path());
  }
  if (scenario.has_start()) scenario.mutable_start()->set_run(relative_paths.get_start_path());
  portable.scenario = std::move(scenario);
  return portable;
}

void require_same_inputs(const v1::Scenario& stored, const v1::Scenario& requested) {
  std::string differences;
  {
    google::protobuf::util::MessageDifferencer differencer;
    differencer.ReportDifferencesToString(&differences);
    if (differencer.Compare(extract_result_settings(stored), extract_result_settings(requested))) return;
  }
  throw ChangedInputsError(
      std::format("cannot resume, since the scenario has changed ({}). Specify another output directory",
                  differences.substr(0, std::min<std::size_t>(differences.find('\n'), 200))));
}

std::string compute_inputs_digest(const v1::RunManifest& manifest) {
  return compute_digest(settings::to_toml(extract_result_settings(manifest.scenario())) +
                        manifest.anatomy_digest() + manifest.start_digest());
}

StartPoint find_start_point(const v1::Start& start) {
  if (const auto run_paths = find_containing_run(start.run(), &RunPaths::get_start_path)) {
    const v1::RunManifest manifest = read_manifest(*run_paths);
    return {start.run(), manifest.start_ms(), manifest.start_digest(), manifest.anatomy_digest()};
  }
  const RunPaths run_paths{start.run()};
  if (!is_run_directory(run_paths.root))
    throw settings::SettingError("start.run", "there is no run in this directory");
  const v1::RunManifest manifest = read_manifest(run_paths);
  const std::vector<double> times = run_paths.scan_checkpoints();
  if (times.empty()) throw settings::SettingError("start.run", "that run has no checkpoint");
  const auto match = std::ranges::find_if(times, [&](double time_ms) {
    return !start.has_time_ms() || std::abs(time_ms - start.time_ms()) < 1e-3;
  });
  if (match == times.end())
    throw settings::SettingError(
        "start.time_ms", std::format("that run has checkpoints only at {:g} ms", join(times, " and ")));
  return {run_paths.get_checkpoint_path(*match), *match, compute_inputs_digest(manifest),
          manifest.anatomy_digest()};
}

void validate_start_point(const v1::Scenario& scenario, const StartPoint& start,
                          const anatomy::Model& model) {
  if (model.get_fingerprint() != start.anatomy_digest)
    throw settings::SettingError(
        "start.run", "that run has another anatomy; specify the same [anatomy] and [fibres] settings");
  if (scenario.duration_ms() <= start.time_ms)
    throw settings::SettingError(
        "duration_ms",
        std::format("time continues from the checkpoint at {:g} ms, so the run must end later than that",
                    start.time_ms));
}

std::shared_ptr<const anatomy::Model> load_scenario_anatomy(const v1::Scenario& scenario,
                                                            const simulation::SimulationOptions& options) {
  if (options.anatomy) return options.anatomy;
  const auto& files = scenario.anatomy().file();
  const auto run_paths =
      files.size() == 1 ? find_containing_run(files[0], &RunPaths::get_anatomy_path) : std::nullopt;
  if (!run_paths) return simulation::build_anatomy(scenario, options);
  v1::Scenario stored = read_manifest(*run_paths).scenario();
  *stored.mutable_anatomy()->mutable_file() = files;
  if (settings::to_toml(stored.anatomy()) != settings::to_toml(scenario.anatomy()) ||
      settings::to_toml(stored.fibres()) != settings::to_toml(scenario.fibres()))
    throw settings::SettingError(
        "anatomy.file",
        "a run's stored anatomy is already built, so its [anatomy] and [fibres] settings cannot "
        "change; name the original file instead");
  return read_anatomy(files[0]);
}

}  // namespace gheart::recording
