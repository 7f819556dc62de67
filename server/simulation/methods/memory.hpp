#pragma once

#include "server/simulation/simulation.hpp"

namespace gheart::simulation {

/// Throws SettingError, with the required bytes and a spacing that would fit, if simulating `grid` exceeds
/// the available memory.
void validate_memory_requirement(const v1::Scenario& scenario, const BrickGrid& grid,
                                 const SimulationOptions& options);

}  // namespace gheart::simulation
