#pragma once

#include <string>

#include "server/sweep/plan.hpp"

namespace gheart::sweep {

inline constexpr const char* kInducible = "inducible";
inline constexpr const char* kNotInducible = "not inducible";
inline constexpr const char* kNoCapture = "no capture";
inline constexpr const char* kFailed = "failed";
inline constexpr const char* kFinished = "finished";
inline constexpr const char* kPending = "pending";

/// Returns results in which every case is pending.
v1::SweepResults make_pending_results(const SweepPlan& plan);

/// Sets the outcome and measures of case `case_index` from `summary`.
void record_case_summary(v1::SweepResults& results, int case_index, const v1::Summary& summary,
                         double duration_ms);

/// Returns the contents of results.csv.
std::string format_results_csv(const v1::SweepResults& results);

}  // namespace gheart::sweep
