#pragma once

#include <cstdint>

#include "kernels/core/portable.hpp"

namespace gheart::meshing {

struct Int3 {
  int x, y, z;

  GHEART_KERNEL Int3 operator+(Int3 other) const { return {x + other.x, y + other.y, z + other.z}; }
  GHEART_KERNEL Int3 operator*(int factor) const { return {x * factor, y * factor, z * factor}; }
  GHEART_KERNEL Int3 operator>>(int bits) const { return {x >> bits, y >> bits, z >> bits}; }

  // These four methods treat the value as the dimensions of an array, x fastest.
  GHEART_KERNEL std::int64_t get_element_count() const { return std::int64_t{x} * y * z; }
  GHEART_KERNEL std::int64_t to_index(Int3 position) const {
    return (std::int64_t{position.z} * y + position.y) * x + position.x;
  }
  GHEART_KERNEL Int3 to_coordinates(std::int64_t index) const {
    const std::int64_t row = index / x;
    return {static_cast<int>(index % x), static_cast<int>(row % y), static_cast<int>(row / y)};
  }
  GHEART_KERNEL bool contains(Int3 position) const {
    return position.x >= 0 && position.y >= 0 && position.z >= 0 && position.x < x && position.y < y &&
           position.z < z;
  }
};

GHEART_KERNEL Int3 splat(int value) { return {value, value, value}; }

/// Convert between the index of one of a cube's eight octants and its offset.
GHEART_KERNEL Int3 get_octant_offset(int octant_index) {
  return {octant_index & 1, octant_index >> 1 & 1, octant_index >> 2};
}
GHEART_KERNEL int get_octant_index(Int3 position) {
  return (position.x & 1) | (position.y & 1) << 1 | (position.z & 1) << 2;
}

/// A 3D histogram pyramid (Ziegler et al. 2006; Smistad, Elster and Lindseth 2012). The base level counts the
/// items that each cell emits, and each higher entry sums its eight children. This gives all items contiguous
/// indices, in an order that is independent of thread scheduling.
struct Pyramid {
  static constexpr int kMaxLevels = 30;
  /// These levels have 16-bit entries, and the others 32-bit entries.
  static constexpr int kNarrowLevelCount = 2;
  static constexpr int kMaxItemsPerCell = 0xffff / 8;

  Int3 base_dims;
  /// The top level has one entry, and is never narrow.
  int top_level;
  /// Offset of each level in `narrow` or `wide`.
  std::int64_t level_starts[kMaxLevels];
  std::uint16_t* narrow;
  std::uint32_t* wide;

  GHEART_KERNEL Int3 get_level_dims(int level) const { return ((base_dims + splat(-1)) >> level) + splat(1); }

  GHEART_KERNEL std::uint32_t get_entry(int level, Int3 position) const {
    if (!get_level_dims(level).contains(position)) return 0;
    const std::int64_t index = level_starts[level] + get_level_dims(level).to_index(position);
    return level < kNarrowLevelCount ? narrow[index] : wide[index];
  }

  /// Computes one entry from the level below. The sum saturates on overflow.
  GHEART_KERNEL void reduce_entry(int level, std::int64_t index) const {
    const Int3 first = get_level_dims(level).to_coordinates(index) * 2;
    std::uint64_t sum = 0;
    GHEART_UNROLL
    for (int child = 0; child < 8; ++child) sum += get_entry(level - 1, first + get_octant_offset(child));
    if (level < kNarrowLevelCount)
      narrow[level_starts[level] + index] = static_cast<std::uint16_t>(sum);
    else
      wide[level_starts[level] + index] = sum > UINT32_MAX ? UINT32_MAX : static_cast<std::uint32_t>(sum);
  }

  /// Descends to the cell that emits item `item_index`.
  GHEART_KERNEL Int3 find_cell(std::uint32_t item_index) const {
    Int3 position{0, 0, 0};
    for (int level = top_level - 1; level >= 0; --level) {
      int child = 0;
      for (; child < 7; ++child) {
        const std::uint32_t child_count = get_entry(level, position * 2 + get_octant_offset(child));
        if (item_index < child_count) break;
        item_index -= child_count;
      }
      position = position * 2 + get_octant_offset(child);
    }
    return position;
  }

  /// Ascends from a cell and returns the index of its first item.
  GHEART_KERNEL std::uint32_t get_first_item_index(Int3 position) const {
    std::uint32_t preceding_count = 0;
    for (int level = 0; level < top_level; ++level, position = position >> 1)
      for (int child = 0; child < get_octant_index(position); ++child)
        preceding_count += get_entry(level, (position >> 1) * 2 + get_octant_offset(child));
    return preceding_count;
  }
};

}  // namespace gheart::meshing
