#include "server/simulation/scenario.hpp"

#include <format>
#include <set>

#include "server/settings/schema.hpp"
#include "server/simulation/tissue/membrane_changes.hpp"

namespace gheart::simulation {
namespace {

/// RAS and LPS differ by a 180-degree rotation about z. Vectors under `anatomy` are sizes, and are not
/// converted.
void convert_ras_to_lps(settings::schema::Message& message) {
  if (auto* vector = google::protobuf::DynamicCastToGenerated<v1::Vec3>(&message)) {
    vector->set_x(0 - vector->x());
    vector->set_y(0 - vector->y());
  } else if (message.GetDescriptor() != v1::Anatomy::descriptor()) {
    settings::schema::for_each_child(
        message,
        [](const settings::schema::Field&, settings::schema::Message& child) { convert_ras_to_lps(child); });
  }
}

void validate_shape(const v1::Shape& shape, const std::string& key) {
  if (!shape.transmural().empty() && shape.transmural(0) > shape.transmural(1))
    throw settings::SettingError(key + ".transmural",
                                 std::format("the smaller number must come first, got [{:g}, {:g}]",
                                             shape.transmural(0), shape.transmural(1)));
  if (!shape.apicobasal().empty() && shape.apicobasal(0) > shape.apicobasal(1))
    throw settings::SettingError(key + ".apicobasal",
                                 std::format("the smaller number must come first, got [{:g}, {:g}]",
                                             shape.apicobasal(0), shape.apicobasal(1)));
}

void validate_stimulus(const v1::Stimulus& stimulus, const std::string& key) {
  validate_shape(stimulus.shape(), key);
  v1::Shape location = stimulus.shape();
  location.clear_radius_mm();
  location.clear_through_wall();
  if (location.ByteSizeLong() == 0)
    throw settings::SettingError(key, "needs a location, such as box_mm, sphere_mm, site or part");
  if (stimulus.count() > 1 && !stimulus.has_period_ms())
    throw settings::SettingError(key + ".count", "a train also needs period_ms");
  if (stimulus.has_period_ms() && stimulus.period_ms() < stimulus.duration_ms())
    throw settings::SettingError(
        key + ".period_ms",
        std::format("is shorter than duration_ms ({:g} < {:g}), so the pulses would overlap",
                    stimulus.period_ms(), stimulus.duration_ms()));
  if (stimulus.has_period_ms() && !stimulus.has_count() && !stimulus.extra_ms().empty())
    throw settings::SettingError(key + ".extra_ms",
                                 "follows the end of the train, so the train needs a count");
}

void validate_region(const v1::Region& region, const std::string& key) {
  validate_shape(region.shape(), key);
  validate_membrane_changes(region.changes(), key);
  const bool has_changes = region.changes().ByteSizeLong() > 0 || region.has_model() ||
                           region.has_cell_type() || region.has_ramp_by() ||
                           region.ramp_mm_size() + region.conductivity_factor_size() > 0 ||
                           region.severity() != 1;
  if (has_changes && (region.kind() == "scar" || region.kind() == "lesion"))
    throw settings::SettingError(
        key + ".kind", "scar and lesions are fully insulating, and accept no severity, ramp or other change");
  if (!region.ramp_mm().empty() &&
      region.ramp_mm(0).SerializeAsString() == region.ramp_mm(1).SerializeAsString())
    throw settings::SettingError(key + ".ramp_mm", "needs two different points");
}

void validate_probe(const v1::Probe& probe, const std::string& key) {
  if (!probe.has_position_mm() && !probe.has_site())
    throw settings::SettingError(key, "needs position_mm or site");
  if (probe.name() == "time_ms")
    throw settings::SettingError(key + ".name", "'time_ms' is reserved for the time column");
}

void name_and_validate_probes(google::protobuf::RepeatedPtrField<v1::Probe>& probes,
                              const std::string& list_key, const std::string& name_prefix) {
  std::set<std::string> names;
  for (int i = 0; i < probes.size(); ++i) {
    const std::string key = std::format("{}[{}]", list_key, i);
    validate_probe(probes[i], key);
    if (probes[i].name().empty()) probes[i].set_name(std::format("{}{}", name_prefix, i + 1));
    if (!names.insert(probes[i].name()).second)
      throw settings::SettingError(key + ".name", std::format("'{}' is used twice", probes[i].name()));
  }
}

void validate_event(const v1::Event& event, const std::string& key) {
  const std::string prefix = key.empty() ? "" : key + ".";
  if (event.has_stimulus()) {
    validate_stimulus(event.stimulus(), prefix + "stimulus");
  } else if (event.has_region()) {
    validate_region(event.region(), prefix + "region");
    if (event.region().has_model())
      throw settings::SettingError(prefix + "region.model", "cells cannot change their model during a run");
  } else if (event.has_drug()) {
    make_drug_effect(event.drug(), prefix + "drug");
  } else if (event.has_probe()) {
    validate_probe(event.probe(), prefix + "probe");
  } else {
    throw settings::SettingError(key, "needs a stimulus, region, drug or probe");
  }
}

/// Validates the constraints that involve several settings.
void validate_cross_field_rules(v1::Scenario& scenario) {
  const auto& layers = scenario.tissue().layers();
  if (layers[0] + layers[1] + layers[2] <= 0)
    throw settings::SettingError("tissue.layers", "cannot all be 0");
  validate_membrane_changes(scenario.tissue().changes(), "tissue");
  for (int i = 0; i < scenario.stimuli_size(); ++i)
    validate_stimulus(scenario.stimuli(i), std::format("stimuli[{}]", i));
  for (int i = 0; i < scenario.regions_size(); ++i)
    validate_region(scenario.regions(i), std::format("regions[{}]", i));
  std::set<std::string> drug_names;
  for (int i = 0; i < scenario.drugs_size(); ++i) {
    const v1::Drug& drug = scenario.drugs(i);
    make_drug_effect(drug, std::format("drugs[{}]", i));
    if (!drug.name().empty() && !drug_names.insert(drug.name()).second)
      throw settings::SettingError(std::format("drugs[{}].name", i),
                                   std::format("'{}' is given twice", drug.name()));
  }
  for (int i = 0; i < scenario.events_size(); ++i) {
    const std::string key = std::format("events[{}]", i);
    if (!scenario.events(i).has_at_ms()) throw settings::SettingError(key + ".at_ms", "must be given");
    validate_event(scenario.events(i), key);
  }
  name_and_validate_probes(*scenario.mutable_probes(), "probes", "probe");
  name_and_validate_probes(*scenario.mutable_electrograms(), "electrograms", "electrogram");
}

/// Relative paths are made absolute only if `directory` is not null.
v1::Scenario read_scenario(std::string_view text, const std::string& source_name,
                           const std::vector<std::string>& overrides,
                           const std::filesystem::path* directory) {
  v1::Scenario scenario;
  settings::read_toml(text, source_name, scenario);
  if (directory != nullptr) settings::resolve_paths(scenario, *directory);
  std::vector<std::string> overridden_keys;
  try {
    for (const std::string& assignment : overrides)
      overridden_keys.push_back(settings::apply_override(scenario, assignment));
  } catch (const InputError& error) {
    throw InputError(std::format("--set {}", error.what()));
  }
  if (directory != nullptr) settings::resolve_paths(scenario, std::filesystem::current_path());
  try {
    resolve_settings(scenario);
  } catch (const settings::SettingError& error) {
    for (const std::string& key : overridden_keys)
      if (error.get_key() == key || error.get_key().starts_with(key + ".") ||
          error.get_key().starts_with(key + "["))
        throw InputError(std::format("--set {}", error.what()));
    throw settings::add_source_location(error, text, source_name);
  }
  return scenario;
}

}  // namespace

v1::Scenario load_scenario(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
  const std::string text = settings::read_settings_file(file);
  const std::filesystem::path directory = std::filesystem::absolute(file).parent_path();
  return read_scenario(text, file.string(), overrides, &directory);
}

v1::Scenario parse_scenario(std::string_view text, const std::string& source_name,
                            const std::vector<std::string>& overrides) {
  return read_scenario(text, source_name, overrides, nullptr);
}

void resolve_settings(v1::Scenario& scenario) {
  if (scenario.frame() == "RAS") {
    convert_ras_to_lps(scenario);
    scenario.set_frame("LPS");
  }
  settings::apply_defaults(scenario);
  settings::validate_settings(scenario);
  validate_cross_field_rules(scenario);
}

void resolve_settings(v1::Event& event, const std::string& key) {
  settings::apply_defaults(event);
  settings::validate_settings(event, key);
  validate_event(event, key);
}

InputError add_source_location(const settings::SettingError& error, const std::filesystem::path& file) {
  return settings::add_source_location(error, settings::read_settings_file(file), file.string());
}

}  // namespace gheart::simulation
