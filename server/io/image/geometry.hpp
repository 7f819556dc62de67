#pragma once

#include <glm/geometric.hpp>
#include <glm/mat3x3.hpp>
#include <glm/matrix.hpp>
#include <glm/vec3.hpp>

#include <cstdint>

namespace gheart::io {

/// Dimensions of an image and its affine map to the patient frame (LPS, mm). Voxels are stored with x
/// fastest.
struct ImageGeometry {
  glm::ivec3 dims{0};
  /// The centre of voxel (0, 0, 0).
  glm::dvec3 origin_mm{0};
  /// Column k is the step from one voxel to the next along image axis k.
  glm::dmat3 steps_mm{1};

  std::int64_t get_voxel_count() const { return std::int64_t{dims.x} * dims.y * dims.z; }
  std::int64_t get_linear_index(glm::ivec3 voxel) const {
    return (std::int64_t{voxel.z} * dims.y + voxel.y) * dims.x + voxel.x;
  }
  glm::ivec3 get_voxel_coordinates(std::int64_t linear_index) const {
    return {linear_index % dims.x, linear_index / dims.x % dims.y, linear_index / dims.x / dims.y};
  }
  bool contains(glm::ivec3 voxel) const {
    return voxel.x >= 0 && voxel.y >= 0 && voxel.z >= 0 && voxel.x < dims.x && voxel.y < dims.y &&
           voxel.z < dims.z;
  }
  glm::dvec3 get_position_mm(glm::dvec3 voxel) const { return origin_mm + steps_mm * voxel; }
  /// Returns continuous voxel coordinates. This inverts `steps_mm` on every call; in a loop, invert it once
  /// instead.
  glm::dvec3 to_voxel_space(glm::dvec3 position_mm) const {
    return glm::inverse(steps_mm) * (position_mm - origin_mm);
  }
  glm::dvec3 get_spacing_mm() const {
    return {glm::length(steps_mm[0]), glm::length(steps_mm[1]), glm::length(steps_mm[2])};
  }
  double get_voxel_volume_ml() const { return glm::abs(glm::determinant(steps_mm)) / 1000; }
};

}  // namespace gheart::io
