#include "kernels/distributed/partition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cells/model_data.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/monodomain/schedule.hpp"

namespace gheart {
namespace {

class Bisector {
 public:
  Bisector(const BrickGrid& grid, std::span<const float> work, int rank_count)
      : grid_(grid), work_(work), rank_count_(rank_count), owners_(work.size()) {}

  /// Approximate: counts the bricks on both sides of every cut.
  std::int64_t get_ghost_count() const { return ghost_count_; }

  std::vector<std::int32_t> assign_tiles(int tile_count) {
    std::vector<std::int32_t> bricks(work_.size());
    std::ranges::iota(bricks, 0);
    bisect_bricks(bricks, 0, tile_count);
    return std::move(owners_);
  }

 private:
  /// The layer of bricks normal to `axis` at which the cumulative work reaches the requested fraction.
  struct Cut {
    int axis, layer;
    std::int64_t brick_count;
    /// Work that this layer must contribute to the lower side.
    double remaining_work;
  };

  Cut find_cut(int axis, std::span<const std::int32_t> bricks, double work_fraction) const {
    std::vector<double> work(grid_.get_dims()[axis] / kBrickShape[axis] + 1);
    std::vector<std::int64_t> counts(work.size());
    for (const std::int32_t brick : bricks) {
      work[grid_.get_bricks()[brick][axis]] += work_[brick];
      ++counts[grid_.get_bricks()[brick][axis]];
    }
    double remaining_work = work_fraction * std::accumulate(work.begin(), work.end(), 0.0);
    int layer = 0;
    while (layer + 1 < std::ssize(work) && remaining_work > work[layer]) remaining_work -= work[layer++];
    return {axis, layer, counts[layer], remaining_work};
  }

  /// `bricks` are in grid order, which is preserved on each side.
  void bisect_bricks(std::span<std::int32_t> bricks, int first_tile, int tile_count) {
    if (tile_count == 1) {
      for (const std::int32_t brick : bricks) owners_[brick] = first_tile % rank_count_;
      return;
    }
    const int lower_tile_count = tile_count / 2;
    const double work_fraction = static_cast<double>(lower_tile_count) / tile_count;
    // Ties prefer the cut normal to z, which leaves the longest contiguous ranges of bricks.
    Cut cut = std::min({find_cut(2, bricks, work_fraction), find_cut(1, bricks, work_fraction),
                        find_cut(0, bricks, work_fraction)},
                       [](const Cut& a, const Cut& b) { return a.brick_count < b.brick_count; });
    ghost_count_ += 2 * cut.brick_count;
    std::vector<std::int32_t> upper_bricks;
    std::int64_t lower_count = 0;
    for (const std::int32_t brick : bricks) {
      const int layer = grid_.get_bricks()[brick][cut.axis];
      const bool is_lower = layer == cut.layer ? cut.remaining_work > work_[brick] / 2 : layer < cut.layer;
      if (is_lower && layer == cut.layer) cut.remaining_work -= work_[brick];
      (is_lower ? bricks[lower_count++] : upper_bricks.emplace_back()) = brick;
    }
    std::ranges::copy(upper_bricks, bricks.begin() + lower_count);
    upper_bricks = {};
    lower_count = std::clamp<std::int64_t>(lower_count, lower_tile_count,
                                           std::ssize(bricks) - (tile_count - lower_tile_count));
    bisect_bricks(bricks.first(lower_count), first_tile, lower_tile_count);
    bisect_bricks(bricks.subspan(lower_count), first_tile + lower_tile_count, tile_count - lower_tile_count);
  }

  const BrickGrid& grid_;
  std::span<const float> work_;
  int rank_count_;
  std::vector<std::int32_t> owners_;
  std::int64_t ghost_count_ = 0;
};

}  // namespace

WorkEstimate estimate_work(const Tissue& tissue, const SolverOptions& options) {
  const BrickGrid& grid = *tissue.grid;
  const StepSizes sizes(options.dt_ms, grid.get_spacing_mm(), options.correct_velocity);
  // A reaction step costs about one diffusion sub-step per 12 states. With multirate stepping, cells average
  // one reaction step per two macro steps over a beat.
  constexpr double kStatesPerSubstep = 12;
  const double cell_steps = options.multirate ? 0.5 : sizes.steps_per_macro_step;
  const double min_substeps = options.multirate ? 1 : sizes.steps_per_macro_step;
  // The stable step is approximately h^2 / (2 trace D).
  const double substeps_per_trace = 2 / std::pow(grid.get_spacing_mm(), 2) / sizes.get_macro_steps_per_ms();
  std::vector<float> work(grid.get_brick_count());
  parallel_for(grid.get_brick_count(), options.thread_count, [&](std::int64_t brick) {
    std::array<TissueCell, kBrickCells> cells;
    tissue.fill_brick_cells(brick, cells);
    float trace = 0;
    int state_count = 0;
    for (int lane = 0; lane < kBrickCells; ++lane) {
      if (!grid.is_tissue(brick * kBrickCells + lane)) continue;
      const auto [along, in_sheet, normal] = cells[lane].diffusivity_mm2_per_ms;
      trace = std::max(trace, along + in_sheet + normal);
      if (cells[lane].membrane < tissue.membranes.size())
        state_count = std::max<int>(state_count, std::ssize(tissue.membranes[cells[lane].membrane].states));
    }
    const double substeps = std::exp2(std::ceil(std::log2(std::clamp(trace * substeps_per_trace, 1.0, 1e4))));
    work[brick] =
        static_cast<float>(std::max(min_substeps, substeps) + cell_steps * state_count / kStatesPerSubstep);
  });
  const double mean_work = std::accumulate(work.begin(), work.end(), 0.0) / static_cast<double>(work.size());
  return {std::move(work), options.multirate && mean_work < 4 * sizes.steps_per_macro_step};
}

Partition partition_grid(const BrickGrid& grid, const WorkEstimate& work, int rank_count) {
  // More tiles improve the load balance, but on CPUs their scattered boundaries cost more than that saves.
  constexpr int kMaxTilesPerRank = 4;
  // Exchanging a ghost brick costs about 1/6 of a sub-step.
  constexpr double kMaxGhostFraction = 0.3;
  for (int tile_count = work.is_wavefront_dominated ? kMaxTilesPerRank : 1;; tile_count /= 2) {
    if (tile_count > 1 && std::int64_t{tile_count} * rank_count > grid.get_brick_count()) continue;
    Bisector bisector(grid, work.brick_costs, rank_count);
    Partition candidate{bisector.assign_tiles(rank_count * tile_count), tile_count};
    if (tile_count == 1 || static_cast<double>(bisector.get_ghost_count()) <=
                               kMaxGhostFraction * static_cast<double>(grid.get_brick_count()))
      return candidate;
  }
}

std::vector<std::vector<std::int32_t>> list_bricks_with_ghosts(const BrickGrid& grid,
                                                               std::span<const std::int32_t> owners,
                                                               int rank_count, int thread_count) {
  std::vector<std::vector<std::int32_t>> lists(rank_count);
  for (std::int32_t brick = 0; brick < grid.get_brick_count(); ++brick) lists[owners[brick]].push_back(brick);
  parallel_for(rank_count, thread_count, [&](std::int64_t rank) {
    std::vector<std::int32_t>& list = lists[rank];
    std::vector<bool> is_listed(owners.size());
    for (std::size_t i = 0, owned_count = list.size(); i < owned_count; ++i) {
      for (const std::int32_t neighbour : grid.find_neighbours(list[i])) {
        if (owners[neighbour] == rank || is_listed[neighbour]) continue;
        is_listed[neighbour] = true;
        list.push_back(neighbour);
      }
    }
    std::ranges::sort(list);
  });
  return lists;
}

}  // namespace gheart
