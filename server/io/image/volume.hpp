#pragma once

#include <glm/common.hpp>

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/core/thread_budget.hpp"
#include "server/base/box.hpp"
#include "server/io/image/geometry.hpp"

namespace gheart::io {

/// One value for each voxel of a geometry.
template <class T>
struct Volume {
  ImageGeometry geometry;
  std::vector<T> values;

  Volume() = default;
  explicit Volume(const ImageGeometry& volume_geometry, T fill = {})
      : geometry(volume_geometry), values(volume_geometry.get_voxel_count(), fill) {}

  std::int64_t size() const { return static_cast<std::int64_t>(values.size()); }
  T& operator[](std::int64_t index) { return values[index]; }
  const T& operator[](std::int64_t index) const { return values[index]; }
  T& operator[](glm::ivec3 voxel) { return values[geometry.get_linear_index(voxel)]; }
  const T& operator[](glm::ivec3 voxel) const { return values[geometry.get_linear_index(voxel)]; }
  T get_value_or(glm::ivec3 voxel, T fallback) const {
    return geometry.contains(voxel) ? (*this)[voxel] : fallback;
  }

  template <class Function>
  auto map_values(Function function) const {
    Volume<decltype(function(T{}))> result(geometry);
    for (std::int64_t i = 0; i < size(); ++i) result[i] = function(values[i]);
    return result;
  }
};

/// 0 or 1 in each voxel.
using Mask = Volume<std::uint8_t>;

template <class T, class Predicate>
Mask make_mask(const Volume<T>& volume, Predicate predicate) {
  return volume.map_values([&](T value) -> std::uint8_t { return predicate(value) ? 1 : 0; });
}

/// Calls `visit(voxel, index)` for every voxel, in storage order.
template <class Visit>
void for_each_voxel(const ImageGeometry& geometry, Visit visit) {
  std::int64_t index = 0;
  for (int z = 0; z < geometry.dims.z; ++z)
    for (int y = 0; y < geometry.dims.y; ++y)
      for (int x = 0; x < geometry.dims.x; ++x) visit(glm::ivec3(x, y, z), index++);
}

/// Returns the bounding box of the voxels whose value satisfies `predicate`.
template <class T, class Predicate>
VoxelBox compute_voxel_bounds(const Volume<T>& volume, Predicate predicate) {
  VoxelBox bounds;
  for_each_voxel(volume.geometry, [&](glm::ivec3 voxel, std::int64_t index) {
    if (predicate(volume[index])) bounds.include_point(voxel);
  });
  return bounds;
}

/// Like `for_each_voxel`, but parallel over z slices.
template <class Visit>
void for_each_voxel_in_parallel(const ImageGeometry& geometry, Visit visit) {
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic)
  for (int z = 0; z < geometry.dims.z; ++z) {
    std::int64_t index = geometry.get_linear_index({0, 0, z});
    for (int y = 0; y < geometry.dims.y; ++y)
      for (int x = 0; x < geometry.dims.x; ++x) visit(glm::ivec3(x, y, z), index++);
  }
}

inline const std::array<glm::ivec3, 6> kFaceSteps{
    {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}}};

/// kFaceSteps as linear index offsets, valid for voxels that are not on the border.
inline std::array<std::int64_t, 6> get_face_strides(const ImageGeometry& geometry) {
  const std::int64_t row = geometry.dims.x;
  const std::int64_t slice = row * geometry.dims.y;
  return {1, -1, row, -row, slice, -slice};
}

/// Corner 0 to 7 of the unit cube, x fastest.
inline glm::ivec3 get_cube_corner(int corner) { return {corner & 1, (corner >> 1) & 1, corner >> 2}; }

/// The trilinear weights of the corners of the unit cube at `point`.
inline std::array<float, 8> compute_trilinear_weights(glm::vec3 point) {
  const glm::vec3 complement = 1.0F - point;
  const float a = complement.y * complement.z, b = point.y * complement.z, c = complement.y * point.z,
              d = point.y * point.z;
  return {complement.x * a, point.x * a, complement.x * b, point.x * b,
          complement.x * c, point.x * c, complement.x * d, point.x * d};
}

/// Returns an isotropic, LPS-aligned grid that covers `box`, padded by `margin` voxels on each side. Voxel
/// centres are half-way between multiples of `pitch_mm`, so that voxel faces lie on those multiples.
inline ImageGeometry make_covering_grid(const Box& box, double pitch_mm, int margin) {
  const glm::dvec3 first = glm::floor(box.low / pitch_mm) - double(margin);
  const glm::dvec3 end = glm::ceil(box.high / pitch_mm) + double(margin);
  return {glm::ivec3(end - first), (first + 0.5) * pitch_mm, glm::dmat3(pitch_mm)};
}

}  // namespace gheart::io
