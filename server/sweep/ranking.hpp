#pragma once

#include "server/sweep/plan.hpp"

namespace gheart::sweep {

/// In a ranked sweep, sets each case's site to that of the first stimulus whose wall site varies between
/// cases.
void record_varied_wall_site(v1::SweepResults& results, const SweepPlan& plan);

/// Ranks the finished and non-inducible cases by `rank_by` in ascending order. Total activation time breaks
/// ties.
void rank_cases(v1::SweepResults& results);

}  // namespace gheart::sweep
