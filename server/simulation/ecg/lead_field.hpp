#pragma once

#include "kernels/solver/solver.hpp"
#include "server/simulation/scenario_setup.hpp"
#include "server/simulation/tissue/physiology.hpp"

namespace gheart::simulation {

/// Sets the solver's linear functionals to the independent ECG leads (if `setup` has electrodes) followed by
/// the electrograms, all in mV.
///
/// In an unbounded conductor of conductivity s_b, tissue with conductivity tensor s produces at an electrode
///     potential = -1 / (4 pi s_b)  integral of  phi (s grad V) . grad (1 / r).
/// Discretised over the links of the grid, this is linear in V, with weights that sum to zero.
void set_lead_fields(Solver& solver, const ScenarioSetup& setup, const Physiology& physiology,
                     const v1::Scenario& scenario);

}  // namespace gheart::simulation
