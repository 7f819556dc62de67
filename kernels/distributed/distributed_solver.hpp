#pragma once

#include "kernels/solver/solver.hpp"

namespace gheart {

class RankGroup;

/// Creates a monodomain solver whose bricks are partitioned over `rank_group`, which must outlive it. Cell
/// values are bit-identical to a single-rank run; linear functionals are summed in a different order.
/// `options.thread_count` applies to each rank.
std::unique_ptr<Solver> make_distributed_solver(const Tissue& tissue, const SolverOptions& options,
                                                RankGroup& rank_group);

}  // namespace gheart
