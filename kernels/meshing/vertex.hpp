#pragma once

#include "kernels/meshing/march_view.hpp"

namespace gheart::meshing {

/// Minimum distance of a vertex from the ends of its edge, as a fraction of the edge. Otherwise vertices
/// would coincide where a value equals the threshold, and non-indexed formats would contain degenerate
/// triangles.
inline constexpr float kMinEdgeFraction = 1.0F / 256;

/// The position of the surface on an edge, and the field gradient there. `sign` * field increases inwards.
struct Crossing {
  float edge_fraction;
  float gradient[3];
  float sign;
};

GHEART_KERNEL Int3 make_unit_step(int axis) { return {axis == 0, axis == 1, axis == 2}; }
GHEART_KERNEL bool is_finite(float value) { return std::fabs(value) < INFINITY; }

/// `field(step, fallback)` returns the value at offset `step` from the edge's start, or `fallback` if it is
/// missing.
template <int kAxis, class Field>
GHEART_KERNEL Crossing compute_crossing(const Field& field, float level, float sign) {
  const Int3 end = make_unit_step(kAxis);
  const float from = field(splat(0), 0), to = field(end, 0);
  const float exact_fraction = (sign * level - from) / (to - from);
  const float bounded_fraction = exact_fraction > kMinEdgeFraction ? exact_fraction : kMinEdgeFraction;
  const float edge_fraction =
      bounded_fraction < 1 - kMinEdgeFraction ? bounded_fraction : 1 - kMinEdgeFraction;
  Crossing crossing{edge_fraction, {}, sign};
  GHEART_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Int3 ahead = make_unit_step(axis), behind = ahead * -1;
    const float start_difference = field(ahead, from) - field(behind, from);
    crossing.gradient[axis] = start_difference + edge_fraction * (field(end + ahead, to) -
                                                                  field(end + behind, to) - start_difference);
  }
  // Central differences can miss a wall that is one voxel thin.
  float* gradient = crossing.gradient;
  const float transverse_magnitude =
      std::fabs(gradient[(kAxis + 1) % 3]) + std::fabs(gradient[(kAxis + 2) % 3]);
  if (gradient[kAxis] * (to - from) <= 0 && transverse_magnitude < 8 * std::fabs(to - from))
    gradient[kAxis] = 2 * (to - from);
  return crossing;
}

/// Unchecked access to the values around a voxel in the interior of the volume.
struct InnerField {
  const float* centre;
  Int3 dims;
  GHEART_KERNEL float operator()(Int3 step, float) const { return centre[dims.to_index(step)]; }
};

struct FieldWithGaps {
  const MarchingCubesView& view;
  Int3 voxel;
  GHEART_KERNEL float operator()(Int3 step, float fallback) const {
    const float value = view.get_value(voxel + step);
    return is_finite(value) ? value : fallback;
  }
};

/// Substitute field for an edge with a missing value at one end, where the surface is capped. Its isovalue is
/// 0.5.
struct CapField {
  const MarchingCubesView& view;
  Int3 voxel;
  bool uses_occupancy;
  GHEART_KERNEL float operator()(Int3 step, float) const {
    const Int3 grid_position = voxel + step;
    if (!uses_occupancy) return view.is_inside(view.get_value(grid_position));
    return view.dims.contains(grid_position) ? view.occupancy[view.dims.to_index(grid_position)] : 0;
  }
};

template <int kAxis>
GHEART_LARGE_KERNEL Crossing compute_crossing_near_gaps(const MarchingCubesView& view, Int3 voxel) {
  const Int3 end = make_unit_step(kAxis);
  if (is_finite(view.get_value(voxel)) && is_finite(view.get_value(voxel + end)))
    return compute_crossing<kAxis>(FieldWithGaps{view, voxel}, view.level, view.sign);
  CapField cap{view, voxel, view.occupancy != nullptr};
  cap.uses_occupancy = cap.uses_occupancy &&
                       (cap(splat(0), 0) >= 0.5F) == view.is_inside(view.get_value(voxel)) &&
                       (cap(end, 0) >= 0.5F) == view.is_inside(view.get_value(voxel + end));
  return compute_crossing<kAxis>(cap, 0.5F, 1);
}

GHEART_KERNEL float dot(const float* row, const float* vector) {
  return row[0] * vector[0] + row[1] * vector[1] + row[2] * vector[2];
}

/// Writes the vertices on the brick's crossed edges along `kAxis`.
template <int kAxis>
GHEART_KERNEL void write_vertices(const MarchingCubesView& view, const VoxelBrick& brick, Int3 origin) {
  const bool is_inner = view.contains_cube(origin + splat(-1), 7);
  float* position = view.positions + 3 * std::int64_t{brick.first_vertices[kAxis]};
  float* normal = view.normals + 3 * std::int64_t{brick.first_vertices[kAxis]};
  for (std::uint64_t edges = brick.edges[kAxis]; edges != 0; edges &= edges - 1, position += 3, normal += 3) {
    const Int3 voxel = origin + get_voxel_offset(count_trailing_zeros(edges));
    Crossing crossing{0, {NAN, NAN, NAN}, 0};
    if (is_inner)
      crossing = compute_crossing<kAxis>(InnerField{view.values + view.dims.to_index(voxel), view.dims},
                                         view.level, view.sign);
    if (!is_finite(crossing.gradient[0] + crossing.gradient[1] + crossing.gradient[2]))
      crossing = compute_crossing_near_gaps<kAxis>(view, voxel);

    float grid_position[3] = {static_cast<float>(voxel.x), static_cast<float>(voxel.y),
                              static_cast<float>(voxel.z)};
    grid_position[kAxis] += crossing.edge_fraction;
    float world_position[3], gradient[3];
    GHEART_UNROLL
    for (int k = 0; k < 3; ++k) {
      world_position[k] = dot(view.to_position[k], grid_position) + view.to_position[k][3];
      gradient[k] = dot(view.to_gradient[k], crossing.gradient);
    }
    const float length_squared = dot(gradient, gradient), scale = -crossing.sign / std::sqrt(length_squared);
    GHEART_UNROLL
    for (int k = 0; k < 3; ++k) {
      position[k] = world_position[k];
      normal[k] = length_squared > 1e-36F && is_finite(length_squared) ? scale * gradient[k]
                                                                       : static_cast<float>(k == kAxis);
    }
  }
}

}  // namespace gheart::meshing
