#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gheart/v1/scenario.pb.h"
#include "kernels/cells/pacing.hpp"

/// Single-cell protocols.
namespace gheart::simulation {

/// Returns the membrane defined by a resolved scenario's `[tissue]` and `[[drugs]]`, in its published initial
/// state. Appends to `warnings`.
Membrane make_scenario_membrane(const v1::Scenario& scenario, std::vector<std::string>& warnings);

struct ActionPotential {
  /// Voltage immediately before the stimulus.
  double rest_mv = 0;
  double peak_mv = 0;
  double upstroke_ms = 0;
  /// Measured from the maximum dV/dt. Unset if the cell did not activate or did not repolarise within the
  /// trace.
  std::optional<double> apd90_ms;
};

ActionPotential measure_action_potential(const CellTrace& trace, const Pacing& pacing);

struct RestitutionPoint {
  /// Interval since the previous stimulus.
  double interval_ms;
  /// Time from 90% repolarisation of the previous beat to the upstroke of this one.
  double diastolic_interval_ms;
  double apd90_ms;
};

/// S1-S2 protocol: after the beats of `pacing`, applies one premature stimulus at decreasing intervals until
/// capture fails.
std::vector<RestitutionPoint> measure_s1s2_restitution(Membrane membrane, const Pacing& pacing, double dt_ms);

/// Dynamic protocol: applies the beats of `pacing` at decreasing cycle lengths until a beat is dropped. Each
/// cycle length contributes its last two beats, which differ in alternans.
std::vector<RestitutionPoint> measure_dynamic_restitution(Membrane membrane, Pacing pacing, double dt_ms);

}  // namespace gheart::simulation
