#pragma once

#include "kernels/meshing/cubes.hpp"
#include "kernels/meshing/vertex.hpp"

/// The marching cubes kernels, in launch order; see `launch_items`.
namespace gheart::meshing {

/// One item per block, once per volume. Each threshold then reads only the blocks that it crosses.
struct MeasureBlock {
  static constexpr const char* kName = "meshing::MeasureBlock";
  static constexpr int kNanosecondsPerItem = 250;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t block) {
    constexpr int kSide = kBlockSide + 1;
    const Int3 origin = get_first_voxel(view.block_dims.to_coordinates(block));
    BlockRange range{INFINITY, -INFINITY, !view.contains_cube(origin, kSide)};
    const Int3 start{clamp_index(origin.x, view.dims.x), clamp_index(origin.y, view.dims.y),
                     clamp_index(origin.z, view.dims.z)};
    const Int3 end{clamp_index(origin.x + kSide, view.dims.x), clamp_index(origin.y + kSide, view.dims.y),
                   clamp_index(origin.z + kSide, view.dims.z)};
    // A full row of 9 values is read as three overlapping groups of 4, the SIMD width.
    float low[4], high[4];
    int gaps[4] = {};
    for (int k = 0; k < 4; ++k) low[k] = INFINITY, high[k] = -INFINITY;
    for (int z = start.z; z < end.z; ++z) {
      for (int y = start.y; y < end.y; ++y) {
        const float* row = view.values + view.dims.to_index({start.x, y, z});
        if (end.x - start.x < kSide) {
          for (int x = 0; x < end.x - start.x; ++x) extend_range(range.low, range.high, row[x]);
          continue;
        }
        GHEART_VECTOR_LOOP
        for (int k = 0; k < 4; ++k) {
          const float a = row[k], b = row[k + 4], c = row[k + 5];
          extend_range(low[k], high[k], a);
          extend_range(low[k], high[k], b);
          extend_range(low[k], high[k], c);
          gaps[k] |= std::isnan(a + b + c);
        }
      }
    }
    for (int k = 0; k < 4; ++k) {
      range.low = low[k] < range.low ? low[k] : range.low;
      range.high = high[k] > range.high ? high[k] : range.high;
      range.has_gaps |= gaps[k] != 0;
    }
    view.ranges[block] = range;
  }

  static GHEART_KERNEL int clamp_index(int index, int size) {
    return index < 0 ? 0 : index > size ? size : index;
  }
  static GHEART_KERNEL void extend_range(float& low, float& high, float value) {
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
};

/// One item per block.
struct FlagBlock {
  static constexpr const char* kName = "meshing::FlagBlock";
  static constexpr int kNanosecondsPerItem = 2;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t block) {
    const BlockRange range = view.ranges[block];
    const bool is_low_inside = view.is_inside(range.low), is_high_inside = view.is_inside(range.high);
    const bool is_any_inside = view.sign > 0 ? is_high_inside : is_low_inside,
               is_all_inside = is_low_inside && is_high_inside && !range.has_gaps;
    view.crossed_counts.narrow[block] = is_any_inside && !is_all_inside;
    view.vertex_counts.narrow[block] = 0;
    view.triangle_counts.narrow[block] = 0;
    view.record_indices[block] = is_all_inside ? kInsideRecord : kOutsideRecord;
  }
};

/// One item per entry of a pyramid level.
struct ReduceFlags {
  static constexpr const char* kName = "meshing::ReduceFlags";
  static constexpr int kNanosecondsPerItem = 15;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t entry) {
    view.crossed_counts.reduce_entry(view.reduced_level, entry);
  }
};

/// One item per crossed block.
struct FindBlock {
  static constexpr const char* kName = "meshing::FindBlock";
  static constexpr int kNanosecondsPerItem = 60;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t crossed_index) {
    const Int3 coordinates = view.crossed_counts.find_cell(static_cast<std::uint32_t>(crossed_index));
    view.get_crossed_block(crossed_index).coordinates = coordinates;
    view.record_indices[view.block_dims.to_index(coordinates)] =
        kFirstCrossedRecord + static_cast<std::uint32_t>(crossed_index);
  }
};

/// Prefetches the values around the brick of a later `item` on a CPU. A GPU hides the latency with other
/// threads.
GHEART_KERNEL void prefetch_brick([[maybe_unused]] const MarchingCubesView& view,
                                  [[maybe_unused]] std::int64_t item) {
#ifndef __CUDA_ARCH__
  if (item >> 3 >= view.crossed_block_count) return;
  const CrossedBlock& block = view.get_crossed_block(item >> 3);
  const VoxelBrick& brick = block.bricks[item & 7];
  const Int3 origin = get_first_voxel(block.coordinates) + get_octant_offset(item & 7) * 4;
  if ((brick.edges[0] | brick.edges[1] | brick.edges[2]) == 0 || !view.contains_cube(origin + splat(-1), 7))
    return;
  const float* corner = view.values + view.dims.to_index(origin);
  for (int z = -1; z < 5; ++z)
    for (int y = -1; y < 5; ++y) __builtin_prefetch(corner + view.dims.to_index({2, y, z}), 0, 2);
#endif
}

/// One item per brick of each crossed block.
struct ClassifyBrick {
  static constexpr const char* kName = "meshing::ClassifyBrick";
  static constexpr int kNanosecondsPerItem = 40;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t item) {
    CrossedBlock& block = view.get_crossed_block(item >> 3);
    const int brick = item & 7;
    block.bricks[brick].inside_bits =
        compute_inside_bits(view, get_first_voxel(block.coordinates) + get_octant_offset(brick) * 4);
  }
};

/// One item per brick of each crossed block.
struct CountBrick {
  static constexpr const char* kName = "meshing::CountBrick";
  static constexpr int kNanosecondsPerItem = 40;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t item) {
    CrossedBlock& block = view.get_crossed_block(item >> 3);
    const BrickCubes cubes(view, block.coordinates, item & 7);
    std::uint32_t triangle_count = 0;
    for (std::uint64_t remaining_cubes = cubes.crossed_cubes; remaining_cubes != 0;
         remaining_cubes &= remaining_cubes - 1)
      triangle_count += view.cases[cubes.get_pattern(count_trailing_zeros(remaining_cubes))].triangle_count;
    VoxelBrick& brick = block.bricks[item & 7];
    brick.triangle_count_or_offset = triangle_count;
    for (int axis = 0; axis < 3; ++axis) brick.edges[axis] = cubes.edges[axis];
  }
};

/// One item per crossed block.
struct CountBlock {
  static constexpr const char* kName = "meshing::CountBlock";
  static constexpr int kNanosecondsPerItem = 30;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t crossed_index) {
    const CrossedBlock& block = view.get_crossed_block(crossed_index);
    std::uint32_t vertex_count = 0, triangle_count = 0;
    for (const VoxelBrick& brick : block.bricks) {
      for (const std::uint64_t edges : brick.edges) vertex_count += count_bits(edges);
      triangle_count += brick.triangle_count_or_offset;
    }
    view.vertex_counts.narrow[view.block_dims.to_index(block.coordinates)] =
        static_cast<std::uint16_t>(vertex_count);
    view.triangle_counts.narrow[view.block_dims.to_index(block.coordinates)] =
        static_cast<std::uint16_t>(triangle_count);
  }
};

/// One item per entry of a pyramid level.
struct ReduceCounts {
  static constexpr const char* kName = "meshing::ReduceCounts";
  static constexpr int kNanosecondsPerItem = 30;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t entry) {
    view.vertex_counts.reduce_entry(view.reduced_level, entry);
    view.triangle_counts.reduce_entry(view.reduced_level, entry);
  }
};

/// One item per crossed block.
struct AssignOffsets {
  static constexpr const char* kName = "meshing::AssignOffsets";
  static constexpr int kNanosecondsPerItem = 130;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t crossed_index) {
    CrossedBlock& block = view.get_crossed_block(crossed_index);
    std::uint32_t next_vertex = view.vertex_counts.get_first_item_index(block.coordinates);
    std::uint32_t next_triangle = view.triangle_counts.get_first_item_index(block.coordinates);
    for (VoxelBrick& brick : block.bricks) {
      for (int axis = 0; axis < 3; ++axis) {
        brick.first_vertices[axis] = next_vertex;
        next_vertex += count_bits(brick.edges[axis]);
      }
      const std::uint32_t count = brick.triangle_count_or_offset;
      brick.triangle_count_or_offset = next_triangle;
      next_triangle += count;
    }
  }
};

/// One item per brick of each crossed block.
struct WriteVertices {
  static constexpr const char* kName = "meshing::WriteVertices";
  static constexpr int kNanosecondsPerItem = 150;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t item) {
    const CrossedBlock& block = view.get_crossed_block(item >> 3);
    const VoxelBrick& brick = block.bricks[item & 7];
    const Int3 origin = get_first_voxel(block.coordinates) + get_octant_offset(item & 7) * 4;
    prefetch_brick(view, item + 8);
    write_vertices<0>(view, brick, origin);
    write_vertices<1>(view, brick, origin);
    write_vertices<2>(view, brick, origin);
  }
};

/// One item per brick of each crossed block.
struct WriteTriangles {
  static constexpr const char* kName = "meshing::WriteTriangles";
  static constexpr int kNanosecondsPerItem = 120;
  static GHEART_KERNEL void run(const MarchingCubesView& view, std::int64_t item) {
    const CrossedBlock& block = view.get_crossed_block(item >> 3);
    const BrickCubes cubes(view, block.coordinates, item & 7);
    const int second_corner = view.is_mirrored ? 2 : 1;
    std::uint32_t* corners =
        view.triangles + 3 * std::int64_t{block.bricks[item & 7].triangle_count_or_offset};
    for (std::uint64_t remaining_cubes = cubes.crossed_cubes; remaining_cubes != 0;
         remaining_cubes &= remaining_cubes - 1) {
      const int cube = count_trailing_zeros(remaining_cubes);
      const CubeCase& cube_case = view.cases[cubes.get_pattern(cube)];
      for (int k = 0, count = cube_case.triangle_count; k < count; ++k, corners += 3) {
        corners[0] = cubes.get_vertex_index(cube, cube_case.edges[k][0]);
        corners[second_corner] = cubes.get_vertex_index(cube, cube_case.edges[k][1]);
        corners[3 - second_corner] = cubes.get_vertex_index(cube, cube_case.edges[k][2]);
      }
    }
  }
};

}  // namespace gheart::meshing
