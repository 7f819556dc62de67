#include "server/service/sessions/default_session.hpp"

#include <algorithm>
#include <format>

#include "server/anatomy/file_info.hpp"
#include "server/base/sha256.hpp"
#include "server/recording/reader.hpp"
#include "server/service/sessions/scenarios.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::service {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> concatenate(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Builds a scenario for `file`, or for the built-in heart if `file` is empty.
v1::Scenario make_scenario_from_overrides(const fs::path& file, const std::vector<std::string>& overrides,
                                          const ServiceOptions& options) {
  v1::Scenario scenario;
  for (const std::string& setting : overrides) settings::apply_override(scenario, setting);
  if (!file.empty()) scenario.mutable_anatomy()->add_file(file);
  for (const std::string& setting : make_serving_overrides(settings::to_toml(scenario), "--set", options))
    settings::apply_override(scenario, setting);
  settings::resolve_paths(scenario, fs::current_path());
  simulation::resolve_settings(scenario);
  return scenario;
}

v1::View parse_view_overrides(const std::vector<std::string>& overrides) {
  v1::Scenario scenario;
  for (const std::string& setting : overrides) {
    if (!setting.starts_with("view.")) throw InputError("--set: a run or an image takes only view settings");
    settings::apply_override(scenario, setting);
  }
  settings::validate_settings(scenario.view(), "view");
  settings::resolve_paths(scenario, fs::current_path());
  return scenario.view();
}

/// Returns a string that changes when the file, or a direct child of the directory, is modified.
std::string get_modification_stamp(const fs::path& path) {
  std::error_code ignored_error;  // Reported later, when the file is read.
  fs::file_time_type newest = fs::last_write_time(path, ignored_error);
  for (const auto& entry : fs::directory_iterator(path, ignored_error))
    newest = std::max(newest, entry.last_write_time(ignored_error));
  return std::format("{} {}", newest.time_since_epoch().count(), fs::file_size(path, ignored_error));
}

}  // namespace

DefaultSessionConfig make_default_session_config(const fs::path& input,
                                                 const std::vector<std::string>& overrides, bool as_image,
                                                 const ServiceOptions& options) {
  if (!input.empty() && !fs::exists(input)) throw InputError(input.string() + " does not exist");
  DefaultSessionConfig config{.is_from_scenario = input.extension() == ".toml"};
  v1::SessionRecord& record = config.record;
  // File names may identify a patient, so they are never used as session names.
  if (input.empty()) {
    *record.mutable_scenario() = make_scenario_from_overrides({}, overrides, options);
  } else if (config.is_from_scenario) {
    const auto serving_settings = make_serving_overrides(settings::read_settings_file(input), input, options);
    *record.mutable_scenario() = simulation::load_scenario(input, concatenate(serving_settings, overrides));
  } else if (recording::is_run_directory(input)) {
    record.set_kind(v1::SessionEntry::RECORDING);
    const recording::RunReader reader(input);
    record.set_name(reader.get_scenario().has_name() ? reader.get_scenario().name() : "Recording");
  } else if (as_image || anatomy::describe_file(input).kind == anatomy::FileKind::kGreyImage) {
    record.set_kind(v1::SessionEntry::IMAGE);
    record.set_name("Image");
  } else {
    *record.mutable_scenario() = make_scenario_from_overrides(fs::absolute(input), overrides, options);
  }

  if (record.kind() == v1::SessionEntry::LIVE) {
    record.set_name(make_session_name(record.scenario()));
  } else {
    record.set_outside_path(fs::absolute(input));
    *record.mutable_scenario()->mutable_view() = parse_view_overrides(overrides);
  }
  std::string inputs = GHEART_VERSION + record.outside_path() + settings::to_toml(record.scenario());
  for (const PathSetting& setting : list_path_settings(record.scenario()))
    inputs += get_modification_stamp(setting.path);
  config.input_hash = compute_sha256_hex(inputs);
  return config;
}

}  // namespace gheart::service
