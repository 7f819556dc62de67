#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/simulation/ecg/electrodes.hpp"
#include "server/simulation/methods/method.hpp"
#include "server/simulation/stimuli/resolved_stimulus.hpp"

namespace gheart::simulation {

/// A named point and, for a probe, the cell that it samples.
struct ResolvedProbe {
  std::string name;
  glm::dvec3 position_mm;
  std::int64_t cell = -1;
};

/// A scenario resolved on its anatomy: covers all input validation, and needs no solver. Copies are cheap
/// relative to construction, and share the tissue copy-on-write.
class ScenarioSetup {
 public:
  /// Resolves everything except the events. Throws SettingError.
  ScenarioSetup(const v1::Scenario& scenario, const anatomy::Model& model);

  /// Applies a resolved event at `time_ms`, with the strong exception guarantee.
  void apply_event(const v1::Event& event, double time_ms, const std::string& key);

  /// Frees the surface points used to find sites; they are collected again on demand.
  void clear_surface_cache() { resolver_->clear_surface_cache(); }

  const std::shared_ptr<const TissueMap>& get_tissue() const { return tissue_; }
  /// In order: the scenario's stimuli, the sinus rhythm if any, and the stimuli of events.
  const std::vector<ResolvedStimulus>& get_stimuli() const { return stimuli_; }
  const std::vector<ResolvedProbe>& get_probes() const { return probes_; }
  const std::vector<ResolvedProbe>& get_electrograms() const { return electrograms_; }
  const std::optional<ElectrodeSet>& get_electrodes() const { return electrodes_; }
  std::vector<std::string> list_warnings() const;

 private:
  void add_stimulus(const v1::Stimulus& stimulus, const std::string& key);
  void add_resolved_stimulus(ResolvedStimulus stimulus);
  void add_probe(const v1::Probe& probe, const std::string& key);

  std::shared_ptr<ShapeResolver> resolver_;
  const Method* method_;
  std::shared_ptr<const TissueMap> tissue_;
  std::vector<ResolvedStimulus> stimuli_;
  std::vector<ResolvedProbe> probes_;
  std::vector<ResolvedProbe> electrograms_;
  std::optional<ElectrodeSet> electrodes_;
};

/// Returns the scenario's events with their keys, stably sorted by time.
std::vector<std::pair<v1::Event, std::string>> sort_events(const v1::Scenario& scenario);

/// Returns `setup` with all of the scenario's events applied, which detects their errors before the run
/// starts.
ScenarioSetup validate_events(ScenarioSetup setup, const v1::Scenario& scenario);

}  // namespace gheart::simulation
