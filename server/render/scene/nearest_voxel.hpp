#pragma once

#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <glm/vec3.hpp>

#include <optional>

namespace gheart::render {

/// Returns the voxel nearest to `grid_position` for which `has_value(voxel)` is true, within the distance by
/// which an overlay extends beyond its tissue. Of equidistant voxels, the first in storage order is returned.
template <class Predicate>
std::optional<glm::ivec3> find_nearest_overlay_voxel(glm::dvec3 grid_position, const Predicate& has_value) {
  constexpr int kSearchRadius = 3;
  const glm::ivec3 centre = glm::round(grid_position);
  double min_distance = kSearchRadius;
  std::optional<glm::ivec3> nearest;
  for (int z = -kSearchRadius; z <= kSearchRadius; ++z) {
    for (int y = -kSearchRadius; y <= kSearchRadius; ++y) {
      for (int x = -kSearchRadius; x <= kSearchRadius; ++x) {
        const glm::ivec3 voxel = centre + glm::ivec3(x, y, z);
        const double distance = glm::distance(grid_position, glm::dvec3(voxel));
        if (distance < min_distance && has_value(voxel)) {
          min_distance = distance;
          nearest = voxel;
        }
      }
    }
  }
  return nearest;
}

}  // namespace gheart::render
