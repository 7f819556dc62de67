#include "server/service/sessions/scenarios.hpp"

#include <format>
#include <sstream>

#include "embedded/examples.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/monodomain/self_check.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::service {
namespace {

/// Returns the comment at the top of `toml`, up to the first empty line.
std::string extract_leading_comment(const std::string& toml) {
  std::istringstream lines(toml);
  std::string comment;
  for (std::string line; std::getline(lines, line) && line.starts_with("# ");)
    comment += (comment.empty() ? "" : " ") + line.substr(2);
  return comment;
}

std::vector<v1::Description::Example> read_examples() {
  std::vector<v1::Description::Example> self_contained;
  for (const embedded::File& file : embedded::list_examples()) {
    const std::string name = std::filesystem::path(file.name).stem(), toml(file.get_text());
    v1::Scenario scenario;
    try {
      settings::read_toml(toml, name, scenario);
      reject_path_settings(scenario);
    } catch (const InputError&) {
      continue;  // A sweep, or a scenario that references a file.
    }
    v1::Description::Example& example = self_contained.emplace_back();
    example.set_name(name);
    example.set_title(scenario.has_name() ? scenario.name() : name);
    example.set_summary(extract_leading_comment(toml));
    example.set_scenario_toml(toml);
  }
  return self_contained;
}

}  // namespace

std::vector<PathSetting> list_path_settings(const google::protobuf::Message& message,
                                            const std::string& prefix) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  std::vector<PathSetting> paths;
  for (const auto* field : fields) {
    const v1::Setting& setting = field->options().GetExtension(v1::setting);
    const std::string key = prefix + field->name();
    const bool is_repeated = field->is_repeated();
    for (int index = 0; index < (is_repeated ? reflection.FieldSize(message, field) : 1); ++index) {
      if (setting.path())
        paths.push_back({key, is_repeated ? reflection.GetRepeatedString(message, field, index)
                                          : reflection.GetString(message, field)});
      if (!field->message_type()) continue;
      const std::vector<PathSetting> nested_paths =
          is_repeated ? list_path_settings(reflection.GetRepeatedMessage(message, field, index),
                                           std::format("{}[{}].", key, index))
                      : list_path_settings(reflection.GetMessage(message, field),
                                           setting.flatten() ? prefix : key + ".");
      paths.insert(paths.end(), nested_paths.begin(), nested_paths.end());
    }
  }
  return paths;
}

void reject_path_settings(const google::protobuf::Message& message, const std::string& prefix) {
  if (const std::vector<PathSetting> paths = list_path_settings(message, prefix); !paths.empty())
    throw settings::SettingError(paths[0].key,
                                 "a remote user cannot name the server's files; upload the file instead");
}

double choose_default_spacing_mm(const ServiceOptions& options) {
  constexpr double kMuscleMm3 = 170'000;
  constexpr double kCellsPerCore = 100'000;
  if (options.device == Device::kCuda || resolve_monodomain_device(options.device) == Device::kCuda)
    return 0.35;
  const int cores = options.threads > 0 ? options.threads : get_available_core_count();
  for (const double spacing_mm : {0.5, 0.6, 0.7, 0.8})
    if (kMuscleMm3 / (spacing_mm * spacing_mm * spacing_mm) <= kCellsPerCore * cores) return spacing_mm;
  return 1;
}

std::vector<std::string> make_serving_overrides(const std::string& toml, const std::string& source,
                                                const ServiceOptions& options) {
  v1::Scenario parsed;
  settings::read_toml(toml, source, parsed);
  std::vector<std::string> overrides;
  if (!parsed.has_duration_ms()) overrides.push_back(std::format("duration_ms={}", kUnlimitedDurationMs));
  if (!parsed.anatomy().has_spacing_mm() && !parsed.anatomy().has_slab_mm() && !parsed.has_start())
    overrides.push_back(std::format(
        "anatomy.spacing_mm={}",
        choose_default_spacing_mm(options) * (parsed.anatomy().has_scale() ? parsed.anatomy().scale() : 1)));
  return overrides;
}

v1::Scenario parse_remote_scenario(const std::string& toml, const std::filesystem::path& upload,
                                   bool open_ended, const ServiceOptions& options) {
  const std::string source = "scenario";
  v1::Scenario scenario;
  settings::read_toml(toml, source, scenario);
  try {
    reject_path_settings(scenario);
    for (const std::string& setting : make_serving_overrides(toml, source, options))
      settings::apply_override(scenario, setting);
    if (open_ended) scenario.set_duration_ms(kUnlimitedDurationMs);
    if (!upload.empty()) scenario.mutable_anatomy()->add_file(upload);
    simulation::resolve_settings(scenario);
  } catch (const settings::SettingError& error) {
    throw settings::add_source_location(error, toml, source);
  }
  return scenario;
}

std::string make_session_name(const v1::Scenario& scenario) {
  if (scenario.has_name()) return scenario.name();
  if (scenario.anatomy().has_slab_mm()) return "Slab";
  return scenario.anatomy().file().empty() ? "Built-in heart" : "Heart from a file";
}

const std::vector<v1::Description::Example>& get_examples() {
  static const std::vector<v1::Description::Example> cached_examples = read_examples();
  return cached_examples;
}

}  // namespace gheart::service
