#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gheart/v1/run.pb.h"

namespace gheart::sweep {

inline constexpr int kMaxSweepCases = 10000;
/// In hexadecimal digits.
inline constexpr std::size_t kCaseIdLength = 12;

/// One run of a sweep: a case, or a prefix (initial time interval) shared by several cases.
struct SweepRun {
  /// The directory name. A case's id is a digest of its values, so it is stable when the sweep is extended.
  std::string id;
  v1::Scenario scenario;
  /// A case's value in each column, with file names redacted.
  std::vector<std::string> values;
  /// The index of the shared prefix that this run continues from, or -1.
  int prefix_index = -1;
};

struct SweepPlan {
  std::vector<std::string> columns;
  std::vector<SweepRun> cases;
  /// Topologically ordered: each prefix follows the one that it continues from.
  std::vector<SweepRun> shared_prefixes;
  bool end_when_quiescent = true;
  /// The measure that ranks the cases, or empty.
  std::string rank_by;

  /// Returns the time from which `run` must be simulated.
  double get_start_time_ms(const SweepRun& run) const;
};

/// Reads a sweep file and resolves every case. `overrides` change the scenario. Throws InputError naming
/// file, line and key.
SweepPlan plan_sweep(const std::filesystem::path& file, const std::vector<std::string>& overrides = {});

/// Finds the initial time intervals that cases have in common, and stores them in `plan.shared_prefixes`.
void find_shared_prefixes(SweepPlan& plan);

}  // namespace gheart::sweep
