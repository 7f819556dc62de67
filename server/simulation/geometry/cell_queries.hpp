#pragma once

#include <glm/glm.hpp>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/grid/brick_grid.hpp"
#include "server/base/grid_position.hpp"
#include "server/settings/vec3.hpp"

/// Positions and neighbourhoods of the cells of a grid.
namespace gheart::simulation {

using Slots = std::vector<std::int64_t>;
/// Predicate on the link between two cells that are adjacent along `axis`.
using LinkPredicate = std::function<bool(std::int64_t first_slot, std::int64_t second_slot, int axis)>;

/// Returns the slot of the cell `offset` grid points along `axis`, or -1.
inline std::int64_t find_neighbour(const BrickGrid& grid, std::int64_t slot, int axis, int offset) {
  Index3 point = grid.get_point(slot);
  const int brick_coordinate = (point[axis] & (kBrickShape[axis] - 1)) + offset;
  point[axis] += offset;
  if (brick_coordinate < 0 || brick_coordinate >= kBrickShape[axis]) return grid.find_cell(point);
  const std::int64_t neighbour_slot = slot - slot % kBrickCells + get_lane_index(point);
  return grid.is_tissue(neighbour_slot) ? neighbour_slot : -1;
}

/// Returns the slot of the cell whose voxel contains `position_mm`, or -1.
std::int64_t find_containing_cell(const BrickGrid& grid, glm::dvec3 position_mm);

struct CellAtDistance {
  std::int64_t slot;
  double distance_mm;
};

/// Returns the cells outside `core` that are within `radius_mm` of it and connected to it by links that
/// satisfy `is_passable`, nearest first.
std::vector<CellAtDistance> find_surrounding_cells(const BrickGrid& grid, std::span<const std::int64_t> core,
                                                   double radius_mm, const LinkPredicate& is_passable);

/// Returns at most `count` evenly spaced elements of `slots`.
Slots subsample_slots(const Slots& slots, std::size_t count);

/// Returns about `count` evenly distributed cells, or all cells of a smaller grid.
Slots sample_tissue_cells(const BrickGrid& grid, std::int64_t count);

}  // namespace gheart::simulation
