#pragma once

#include "kernels/grid/brick_grid.hpp"

namespace gheart {

/// Calls `visit(side, lane, slot)` for each existing face neighbour `slot` of each lane of `brick`. Side 2a
/// is the -a direction and side 2a + 1 the +a direction.
template <class Visit>
void for_each_side(const BrickGrid& grid, std::int64_t brick, const Visit& visit) {
  for (int side = 0; side < 6; ++side) {
    const int axis = side / 2;
    const int step = side % 2 * 2 - 1;
    Index3 adjacent_coordinates = grid.get_bricks()[brick];
    adjacent_coordinates[axis] += step;
    const std::int64_t adjacent_brick = grid.find_brick(adjacent_coordinates);
    for (int lane = 0; lane < kBrickCells; ++lane) {
      Index3 point = get_lane_offset(lane);
      point[axis] += step;
      const std::int64_t target_brick =
          point[axis] >= 0 && point[axis] < kBrickShape[axis] ? brick : adjacent_brick;
      if (target_brick >= 0) visit(side, lane, target_brick * kBrickCells + get_lane_index(point));
    }
  }
}

}  // namespace gheart
