#pragma once

#include <glm/vec3.hpp>

#include <cstdint>

#include "kernels/grid/brick_grid.hpp"

// Positions on a BrickGrid as GLM vectors, in mm (LPS).
namespace gheart {

inline glm::dvec3 get_grid_origin(const BrickGrid& grid) {
  const auto [x, y, z] = grid.get_origin_mm();
  return {x, y, z};
}

inline glm::dvec3 get_cell_position(const BrickGrid& grid, std::int64_t slot) {
  const auto [x, y, z] = grid.get_position_mm(slot);
  return {x, y, z};
}

}  // namespace gheart
