#include "server/simulation/scenario_setup.hpp"

#include <algorithm>
#include <format>

#include "server/base/join.hpp"
#include "server/settings/settings.hpp"
#include "server/simulation/tissue/physiology.hpp"

namespace gheart::simulation {
namespace {

void validate_recorded_states(const v1::Scenario& scenario, const TissueMap& tissue) {
  std::vector<std::string> state_names;
  for (const CellModel& model : get_cell_models())
    if (std::ranges::find(tissue.get_kinds(), model.name, &CellKind::model) != tissue.get_kinds().end())
      state_names.insert(state_names.end(), model.state_names.begin(), model.state_names.end());
  for (const std::string& state : scenario.record().states())
    if (std::ranges::find(state_names, state) == state_names.end())
      throw settings::SettingError(
          "record.states", std::format("'{}' is unknown. Choose from: {}", state, join(state_names, ", ")));
}

}  // namespace

ScenarioSetup::ScenarioSetup(const v1::Scenario& scenario, const anatomy::Model& model)
    : resolver_(std::make_shared<ShapeResolver>(model)), method_(&get_method(scenario)) {
  auto tissue = std::make_shared<TissueMap>(scenario, model);
  for (int i = 0; i < scenario.regions_size(); ++i)
    tissue->add_region(scenario.regions(i), std::format("regions[{}]", i), *resolver_);
  for (int i = 0; i < scenario.drugs_size(); ++i)
    tissue->add_drug(scenario.drugs(i), std::format("drugs[{}]", i));
  tissue->validate_effects();
  validate_recorded_states(scenario, *tissue);
  tissue_ = tissue;
  for (int i = 0; i < scenario.stimuli_size(); ++i)
    add_stimulus(scenario.stimuli(i), std::format("stimuli[{}]", i));
  if (has_sinus_rhythm(scenario, model))
    add_resolved_stimulus(resolve_sinus_rhythm(scenario.rhythm(), *resolver_, *tissue_));
  for (int i = 0; i < scenario.probes_size(); ++i)
    add_probe(scenario.probes(i), std::format("probes[{}]", i));
  for (int i = 0; i < scenario.electrograms_size(); ++i) {
    const v1::Probe& electrode = scenario.electrograms(i);
    electrograms_.push_back(
        {electrode.name(), resolver_->resolve_probe_position(electrode, std::format("electrograms[{}]", i))});
  }
  electrodes_ = resolve_electrodes(scenario.ecg(), model);
}

void ScenarioSetup::add_stimulus(const v1::Stimulus& stimulus, const std::string& key) {
  add_resolved_stimulus(resolve_stimulus(method_->adapt_stimulus(stimulus, key), key, *resolver_, *tissue_));
}

void ScenarioSetup::add_resolved_stimulus(ResolvedStimulus stimulus) {
  if (stimulus.settings.name().empty())
    stimulus.settings.set_name(std::format("stimulus{}", stimuli_.size() + 1));
  stimuli_.push_back(std::move(stimulus));
}

void ScenarioSetup::add_probe(const v1::Probe& probe, const std::string& key) {
  constexpr std::size_t kMaxProbes = 1000;
  if (probes_.size() >= kMaxProbes) throw settings::SettingError(key, "a run may have at most 1000 probes");
  const auto is_name_used = [&](const std::string& name) {
    return std::ranges::find(probes_, name, &ResolvedProbe::name) != probes_.end();
  };
  if (is_name_used(probe.name()))
    throw settings::SettingError(key + ".name", std::format("'{}' is used twice", probe.name()));
  std::string name = probe.name();
  for (std::size_t number = probes_.size() + 1; name.empty() || is_name_used(name); ++number)
    name = std::format("probe{}", number);
  const std::int64_t cell =
      resolver_->find_probe_cell(resolver_->resolve_probe_position(probe, key), key + ".position_mm");
  probes_.push_back({name, get_cell_position(resolver_->get_grid(), cell), cell});
}

void ScenarioSetup::apply_event(const v1::Event& event, double time_ms, const std::string& key) {
  const std::string prefix = key.empty() ? "" : key + ".";
  if (event.has_stimulus()) {
    v1::Stimulus stimulus = event.stimulus();
    stimulus.set_start_ms(time_ms + stimulus.start_ms());
    add_stimulus(stimulus, prefix + "stimulus");
  } else if (event.has_probe()) {
    add_probe(event.probe(), prefix + "probe");
  } else {
    auto updated_tissue = std::make_shared<TissueMap>(*tissue_);
    if (event.has_region())
      updated_tissue->add_region(event.region(), prefix + "region", *resolver_);
    else
      updated_tissue->add_drug(event.drug(), prefix + "drug");
    updated_tissue->validate_effects();
    tissue_ = updated_tissue;
  }
}

std::vector<std::string> ScenarioSetup::list_warnings() const {
  std::vector<std::string> warnings = resolver_->get_model().get_warnings();
  for (const std::string& warning : tissue_->validate_effects()) warnings.push_back(warning);
  for (const ResolvedStimulus& stimulus : stimuli_)
    if (stimulus.max_displacement_mm > 0)
      warnings.push_back(std::format("A site of '{}' lies in scar, and was moved {:.1f} mm to living tissue.",
                                     stimulus.settings.name(), stimulus.max_displacement_mm));
  if (electrodes_ && electrodes_->is_pose_estimated) warnings.push_back(electrodes_->placement);
  return warnings;
}

std::vector<std::pair<v1::Event, std::string>> sort_events(const v1::Scenario& scenario) {
  std::vector<std::pair<v1::Event, std::string>> events;
  events.reserve(scenario.events_size());
  for (int i = 0; i < scenario.events_size(); ++i)
    events.emplace_back(scenario.events(i), std::format("events[{}]", i));
  std::ranges::stable_sort(events, {}, [](const auto& entry) { return entry.first.at_ms(); });
  return events;
}

ScenarioSetup validate_events(ScenarioSetup setup, const v1::Scenario& scenario) {
  for (const auto& [event, key] : sort_events(scenario)) setup.apply_event(event, event.at_ms(), key);
  return setup;
}

}  // namespace gheart::simulation
