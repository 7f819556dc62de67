#pragma once

#include <filesystem>

#include "server/simulation/simulation.hpp"
#include "server/sweep/plan.hpp"

namespace gheart::sweep {

/// Checks, without writing, that `plan` may start or continue in `directory`. Throws InputError if that would
/// overwrite a user's file or drop another sweep's results, and ChangedInputsError if a stored case, of any
/// part, was computed from other inputs than the plan's.
void validate_sweep_directory(const SweepPlan& plan, const std::filesystem::path& directory,
                              const simulation::SimulationOptions& options);

/// Stores the inputs of `sweep_case` that its run's manifest lacks, unless `case_directory` has them.
void write_case_inputs(const SweepPlan& plan, const SweepRun& sweep_case,
                       const std::filesystem::path& case_directory);

}  // namespace gheart::sweep
