#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "server/recording/estimate.hpp"
#include "server/sweep/plan.hpp"

namespace gheart::sweep {

struct SweepHooks {
  /// Called about every 50 ms with the completed fraction and the current case index. Returning false stops
  /// the sweep.
  std::function<bool(double share, int index)> should_continue;
  /// Called when a case's outcome is known.
  std::function<void(const v1::SweepCase&)> on_case;
};

/// One of several processes that run a sweep concurrently. Each takes a contiguous range of cases, which tend
/// to share their anatomy and prefixes.
struct SweepPart {
  int index = 0;
  int count = 1;

  bool contains_case(int case_index, std::size_t case_count) const {
    return std::int64_t{case_index} * count / static_cast<std::int64_t>(case_count) == index;
  }
};

/// Runs the cases of `part` that are not yet complete in `directory`, and writes results.csv. A case that
/// cannot be built or diverges is marked "failed", and the others continue. Throws ChangedInputsError and
/// DiskFullError.
v1::SweepResults run_sweep(const SweepPlan& plan, const std::filesystem::path& directory,
                           const simulation::SimulationOptions& options, const SweepHooks& hooks = {},
                           SweepPart part = {});

/// Reads the stored results of all parts from `directory`.
v1::SweepResults read_sweep(const SweepPlan& plan, const std::filesystem::path& directory);

/// Atomically replaces a sweep file that other parts may be replacing concurrently.
void write_sweep_file(const std::filesystem::path& path, std::string_view text, SweepPart part);

struct SweepEstimate {
  /// Memory is the maximum over the cases. Assumes that no case ends early.
  recording::ResourceEstimate total;
  double simulated_ms = 0;
  /// The simulated time without shared prefixes.
  double unshared_ms = 0;
  /// One error message per case that will fail.
  std::vector<std::string> problems;
};
SweepEstimate estimate_sweep(const SweepPlan& plan, const simulation::SimulationOptions& options);

}  // namespace gheart::sweep
