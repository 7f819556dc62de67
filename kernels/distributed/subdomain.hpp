#pragma once

#include "kernels/monodomain/device_tissue.hpp"
#include "kernels/monodomain/step/halo_exchange.hpp"

namespace gheart {

/// One rank's bricks and their ghosts. It has no information about the remaining tissue.
class Subdomain {
 public:
  /// `grid` contains the rank's bricks and all adjacent bricks; `owners` holds the rank of each.
  Subdomain(BrickGrid grid, std::span<const std::int32_t> owners, int rank);

  /// Includes the ghost bricks.
  const std::shared_ptr<const BrickGrid>& get_grid() const { return grid_; }
  const std::vector<HaloNeighbour>& get_halo_neighbours() const { return halo_neighbours_; }

  /// Assembles a tissue defined on `get_grid()`. In the result the owned bricks come first, followed by the
  /// ghosts.
  AssembledTissue assemble_tissue(const Tissue& tissue, const SolverOptions& options) const;

 private:
  std::shared_ptr<const BrickGrid> grid_, owned_grid_;
  std::vector<bool> is_ghost_;
  /// The solver's local index of each brick of `grid_`.
  std::vector<std::int32_t> local_indices_;
  std::vector<HaloNeighbour> halo_neighbours_;
};

}  // namespace gheart
