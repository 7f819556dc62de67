#pragma once

#include <memory>
#include <vector>

#include "server/simulation/simulation.hpp"

namespace gheart::simulation {

struct TrialBeat {
  /// Site positions after snapping to excitable tissue.
  std::vector<v1::Vec3> sites_mm;
  /// Per slot, relative to the first pulse.
  std::vector<float> activation_ms;
  /// Includes the QRS duration if there is an ECG.
  v1::Beat measurements;
  /// ECG from the first pulse until shortly after the QRS, with times relative to that pulse.
  v1::Traces traces;
};

/// Simulates pacing from a series of sites with the eikonal method, each from the resting state. The cells
/// and lead fields are prepared once. Not thread-safe.
class PacingTrialRunner {
 public:
  /// `scenario` must be resolved, and may specify either method. Only the regions and drugs of `changes` are
  /// applied.
  PacingTrialRunner(const v1::Scenario& scenario, const std::vector<v1::Event>& changes,
                    const SimulationOptions& options);
  ~PacingTrialRunner();

  /// With `with_own_beat`, the first beat of the scenario's rhythm and stimuli also fires, and `sites_mm`
  /// fire `delay_ms` after its start. Throws SettingError for a site that is far from the tissue.
  TrialBeat run_trial(const std::vector<v1::Vec3>& sites_mm, bool with_own_beat, double delay_ms);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gheart::simulation
