#pragma once

#include "gheart/v1/results.pb.h"
#include "kernels/solver/solver.hpp"
#include "server/simulation/tissue/tissue_map.hpp"

namespace gheart::simulation {

/// Finds the filaments (lines of phase singularities) from the voltage and activation times at one instant.
///
/// Each cell has one of three phases: resting, newly excited, or excited for longer. A filament pierces a
/// square of four neighbouring cells if the phase completes a full cycle around the square. A wave that
/// circles an obstacle has no filament.
v1::FilamentSet find_filaments(const anatomy::Model& model, const TissueMap& tissue, double time_ms,
                               std::span<const float> voltage_mv, std::span<const float> activation_ms);

}  // namespace gheart::simulation
