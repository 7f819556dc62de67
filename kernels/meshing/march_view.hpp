#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/core/bits.hpp"
#include "kernels/meshing/cases.hpp"
#include "kernels/meshing/pyramid.hpp"

// Requests vectorisation of a short loop from the host compiler.
#ifdef __CUDACC__
#define GHEART_VECTOR_LOOP GHEART_UNROLL
#else
#define GHEART_VECTOR_LOOP _Pragma("omp simd")
#endif

/// Marching cubes operates on blocks of 8 x 8 x 8 voxels, each made of eight bricks of 4 x 4 x 4. Bit x + 4 y
/// + 16 z of a word represents one voxel of a brick, or the edges or the cube that start at that voxel. A
/// layer of blocks with missing values surrounds the volume, which closes the surface.
namespace gheart::meshing {

inline constexpr int kBlockSide = 8;
static_assert(kBlockSide * kBlockSide * kBlockSide * kMaxTrianglesPerCube <= Pyramid::kMaxItemsPerCell);

/// Value range over the corners of all cubes of a block.
struct BlockRange {
  float low, high;
  bool has_gaps;
};

struct VoxelBrick {
  std::uint64_t inside_bits;
  /// Per axis: the bit mask of crossed edges, and the index of the first of their vertices.
  std::uint64_t edges[3];
  std::uint32_t first_vertices[3];
  /// The brick's triangle count, which AssignOffsets replaces with the index of its first triangle.
  std::uint32_t triangle_count_or_offset;
};

/// A block that the surface passes through.
struct CrossedBlock {
  Int3 coordinates;
  VoxelBrick bricks[8];
};

/// Records 0 and 1 represent all blocks that are entirely outside and entirely inside.
inline constexpr std::uint32_t kOutsideRecord = 0, kInsideRecord = 1, kFirstCrossedRecord = 2;

/// Non-owning view of all kernel inputs and outputs, in device memory.
struct MarchingCubesView {
  Int3 dims;
  const float* values;
  /// May be null.
  const float* occupancy;
  /// Row k maps (x, y, z, 1) to coordinate k of the position, and the per-voxel differences to component k of
  /// the gradient.
  float to_position[3][4];
  float to_gradient[3][3];
  bool is_mirrored;

  /// A voxel is inside if sign * value >= level.
  float sign, level;

  const CubeCase* cases;
  Int3 block_dims;
  /// Both arrays have one entry per block.
  BlockRange* ranges;
  std::uint32_t* record_indices;
  CrossedBlock* records;
  std::int64_t crossed_block_count;
  Pyramid crossed_counts, vertex_counts, triangle_counts;
  /// The pyramid level that the next reduction writes.
  int reduced_level;

  /// Three values per vertex or triangle.
  float* positions;
  float* normals;
  std::uint32_t* triangles;

  /// Returns whether the cube of `side_length` voxels at `origin` is within the volume.
  GHEART_KERNEL bool contains_cube(Int3 origin, int side_length) const {
    return dims.contains(origin) && dims.contains(origin + splat(side_length - 1));
  }
  GHEART_KERNEL float get_value(Int3 voxel) const {
    return dims.contains(voxel) ? values[dims.to_index(voxel)] : NAN;
  }
  GHEART_KERNEL bool is_inside(float sample) const { return sign * sample >= level; }

  GHEART_KERNEL CrossedBlock& get_crossed_block(std::int64_t index) const {
    return records[kFirstCrossedRecord + index];
  }
};

GHEART_KERNEL Int3 get_first_voxel(Int3 block) { return (block + splat(-1)) * kBlockSide; }
GHEART_KERNEL Int3 get_voxel_offset(int bit) { return {bit & 3, bit >> 2 & 3, bit >> 4}; }

}  // namespace gheart::meshing
