#pragma once

#include "kernels/meshing/march_view.hpp"

namespace gheart::meshing {

/// Returns the inside bits of the brick whose first voxel is `origin`.
GHEART_KERNEL std::uint64_t compute_inside_bits(const MarchingCubesView& view, Int3 origin) {
  std::uint64_t bits = 0;
  if (!view.contains_cube(origin, 4)) {
    for (int bit = 0; bit < 64; ++bit)
      bits |= std::uint64_t{view.is_inside(view.get_value(origin + get_voxel_offset(bit)))} << bit;
    return bits;
  }
  for (int z = 0; z < 4; ++z) {
    const float* slice = view.values + view.dims.to_index(origin + Int3{0, 0, z});
    std::uint32_t columns[4];
    GHEART_VECTOR_LOOP
    for (int x = 0; x < 4; ++x) {
      columns[x] = 0;
      GHEART_UNROLL
      for (int y = 0; y < 4; ++y) columns[x] |= view.is_inside(slice[y * view.dims.x + x]) ? 1U << 4 * y : 0;
    }
    bits |= std::uint64_t{columns[0] | columns[1] << 1 | columns[2] << 2 | columns[3] << 3} << 16 * z;
  }
  return bits;
}

/// The 64 cubes that start in one brick of a crossed block, processed bit-parallel.
class BrickCubes {
 public:
  GHEART_KERNEL BrickCubes(const MarchingCubesView& view, Int3 block, int brick) {
    const std::uint32_t* record_indices = view.record_indices + view.block_dims.to_index(block);
    GHEART_UNROLL
    for (int side = 0; side < 8; ++side) {
      const VoxelBrick& adjacent =
          view.records[record_indices[view.block_dims.to_index(get_octant_offset(brick & side))]]
              .bricks[brick ^ side];
      bricks_[splat(4).to_index(get_octant_offset(side))] = &adjacent;
      words_[side] = adjacent.inside_bits;
    }
    // After the shifts, word k has one bit per cube, set if corner k of that cube is inside.
    shift_corners<0>(0x8888888888888888);
    shift_corners<1>(0xf000f000f000f000);
    shift_corners<2>(0xffff000000000000);
    GHEART_UNROLL
    for (int axis = 0; axis < 3; ++axis) edges[axis] = words_[0] ^ words_[1 << axis];
    GHEART_UNROLL
    for (int corner = 1; corner < 8; ++corner) crossed_cubes |= words_[0] ^ words_[corner];
    // Transposing the eight 8 x 8 bit matrices packs each cube's corners into one byte.
    swap_bit_groups<1>(0x5555555555555555);
    swap_bit_groups<2>(0x3333333333333333);
    swap_bit_groups<4>(0x0f0f0f0f0f0f0f0f);
  }

  /// Returns the cube's index in the case table.
  GHEART_KERNEL unsigned get_pattern(int cube) const { return words_[cube & 7] >> (cube & 56) & 255; }

  /// Returns the index of the vertex on a crossed edge. The vertex belongs to the brick in which the edge
  /// starts.
  GHEART_KERNEL std::uint32_t get_vertex_index(int cube, CubeEdge edge) const {
    // Adds the corner offset to the cube's three 2-bit coordinates; the carries select the owning brick.
    const unsigned step = edge & 0b010101, low_carry = cube & step, carry = low_carry & cube >> 1;
    const unsigned bit = cube ^ step ^ low_carry << 1;
    const VoxelBrick& owner = *bricks_[carry];
    return owner.first_vertices[edge >> 6] + count_bits(owner.edges[edge >> 6] & ~(~std::uint64_t{0} << bit));
  }

  std::uint64_t edges[3];
  std::uint64_t crossed_cubes = 0;

 private:
  /// Shifts the words of the far corners along `kAxis` by one voxel. `last_layer_mask` selects a brick's last
  /// layer along that axis.
  template <int kAxis>
  GHEART_KERNEL void shift_corners(std::uint64_t last_layer_mask) {
    constexpr int kFarCornerBit = 1 << kAxis, kStride = 1 << 2 * kAxis;
    GHEART_UNROLL
    for (int k = 0; k < 8; ++k)
      if (k & kFarCornerBit)
        words_[k] = (words_[k - kFarCornerBit] >> kStride & ~last_layer_mask) |
                    (words_[k] << 3 * kStride & last_layer_mask);
  }

  template <int kDistance>
  GHEART_KERNEL void swap_bit_groups(std::uint64_t mask) {
    GHEART_UNROLL
    for (int k = 0; k < 8; ++k) {
      if (k & kDistance) continue;
      const std::uint64_t difference = (words_[k] >> kDistance ^ words_[k + kDistance]) & mask;
      words_[k + kDistance] ^= difference;
      words_[k] ^= difference << kDistance;
    }
  }

  /// This brick and its 7 upper neighbours, indexed by offset bits as in CubeEdge.
  const VoxelBrick* bricks_[0b010101 + 1];
  std::uint64_t words_[8];
};

}  // namespace gheart::meshing
