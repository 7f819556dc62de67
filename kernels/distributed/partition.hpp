#pragma once

#include "kernels/solver/solver.hpp"

namespace gheart {

/// Cost of each brick over a beat, in diffusion sub-steps per macro step, estimated from its cells before
/// stencil assembly.
struct WorkEstimate {
  std::vector<float> brick_costs;
  /// With multirate stepping on a coarse grid, bricks at a wavefront cost several times as much as the
  /// others.
  bool is_wavefront_dominated = false;
};
WorkEstimate estimate_work(const Tissue& tissue, const SolverOptions& options);

struct Partition {
  /// Owning rank of each brick.
  std::vector<std::int32_t> owners;
  int tiles_per_rank;
};

/// Splits the grid into tiles of equal work by recursive bisection, each time along the axis whose cut
/// crosses the fewest bricks, and assigns the tiles round-robin. If the work is wavefront-dominated, each
/// rank gets up to 4 scattered tiles, as many as keep the halo small. Requires at least `rank_count` bricks;
/// no rank is left empty.
Partition partition_grid(const BrickGrid& grid, const WorkEstimate& work, int rank_count);

/// Returns, for each rank, the sorted indices of its bricks and of all adjacent bricks.
std::vector<std::vector<std::int32_t>> list_bricks_with_ghosts(const BrickGrid& grid,
                                                               std::span<const std::int32_t> owners,
                                                               int rank_count, int thread_count);

}  // namespace gheart
