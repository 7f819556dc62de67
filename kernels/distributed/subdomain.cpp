#include "kernels/distributed/subdomain.hpp"

#include <algorithm>
#include <map>

namespace gheart {

Subdomain::Subdomain(BrickGrid grid, std::span<const std::int32_t> owners, int rank)
    : grid_(std::make_shared<BrickGrid>(std::move(grid))), local_indices_(owners.size()) {
  std::vector<std::int32_t> owned_bricks;
  std::map<int, std::vector<std::int32_t>> ghosts_by_rank;
  for (std::int32_t brick = 0; brick < std::ssize(owners); ++brick) {
    is_ghost_.push_back(owners[brick] != rank);
    (is_ghost_.back() ? ghosts_by_rank[owners[brick]] : owned_bricks).push_back(brick);
  }
  owned_grid_ = std::make_shared<BrickGrid>(grid_->select_bricks(owned_bricks));
  std::int32_t next_index = 0;
  for (const std::int32_t brick : owned_bricks) local_indices_[brick] = next_index++;
  // Adjacency is symmetric and both ranks list bricks in grid order, so their halo lists match.
  for (const auto& [other_rank, ghosts] : ghosts_by_rank) {
    std::vector<std::int32_t> adjacent_bricks;
    for (const std::int32_t ghost : ghosts) {
      local_indices_[ghost] = next_index++;
      for (const std::int32_t neighbour : grid_->find_neighbours(ghost))
        if (!is_ghost_[neighbour]) adjacent_bricks.push_back(local_indices_[neighbour]);
    }
    std::ranges::sort(adjacent_bricks);
    halo_neighbours_.push_back({other_rank,
                                {adjacent_bricks.begin(), std::ranges::unique(adjacent_bricks).begin()},
                                static_cast<std::int32_t>(ghosts.size())});
  }
}

AssembledTissue Subdomain::assemble_tissue(const Tissue& tissue, const SolverOptions& options) const {
  AssembledTissue assembled(tissue, options, is_ghost_);
  assembled.grid = owned_grid_;
  Stencils& stencils = assembled.stencils;
  std::vector<BrickLayout> layouts(local_indices_.size());
  for (std::size_t brick = 0; brick < local_indices_.size(); ++brick) {
    const std::size_t local_index = local_indices_[brick];
    layouts[local_index] = stencils.layouts[brick];
    for (std::int32_t& neighbour : layouts[local_index].neighbours) neighbour = local_indices_[neighbour];
    if (is_ghost_[brick] || local_index == brick) continue;
    stencils.max_stable_dt_ms[local_index] = stencils.max_stable_dt_ms[brick];
    std::copy_n(&stencils.membrane_indices[brick * kBrickCells], kBrickCells,
                &stencils.membrane_indices[local_index * kBrickCells]);
  }
  stencils.layouts = std::move(layouts);
  stencils.max_stable_dt_ms.resize(owned_grid_->get_brick_count());
  stencils.membrane_indices.resize(owned_grid_->get_slot_count());
  return assembled;
}

}  // namespace gheart
