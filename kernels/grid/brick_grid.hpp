#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/core/portable.hpp"

namespace gheart {

/// Tissue is stored in bricks of 4 x 4 x 2 grid points. Brick (a, b, c) starts at grid point (4a, 4b, 2c).
inline constexpr std::array<int, 3> kBrickShape{4, 4, 2};
inline constexpr int kBrickCells = 32;

using Index3 = std::array<int, 3>;

/// Returns the offset of `lane` within its brick; x varies fastest, then y, then z.
constexpr Index3 get_lane_offset(int lane) { return {lane & 3, (lane >> 2) & 3, lane >> 4}; }
constexpr int get_lane_index(const Index3& point) {
  return (point[0] & 3) | (point[1] & 3) << 2 | (point[2] & 1) << 4;
}

/// A neighbourhood is the 3 x 3 x 3 grid points or bricks around a centre, x fastest.
inline constexpr int kNeighbourhoodSize = 27, kCentreIndex = 13;

/// Returns the index in a neighbourhood of the offset (x, y, z), each in [-1, 1].
GHEART_KERNEL constexpr int get_neighbour_index(int x, int y, int z) {
  return kCentreIndex + x + 3 * y + 9 * z;
}
constexpr int get_neighbour_index(const Index3& offset) {
  return get_neighbour_index(offset[0], offset[1], offset[2]);
}

/// The 13 links owned by a grid point. The links to its other 13 neighbours are owned by those neighbours.
inline constexpr int kLinkCount = 13;
inline constexpr std::array<Index3, kLinkCount> kLinkOffsets{{{1, 0, 0},
                                                              {0, 1, 0},
                                                              {0, 0, 1},
                                                              {1, 1, 0},
                                                              {-1, 1, 0},
                                                              {1, 0, 1},
                                                              {-1, 0, 1},
                                                              {0, 1, 1},
                                                              {0, -1, 1},
                                                              {1, 1, 1},
                                                              {-1, 1, 1},
                                                              {1, -1, 1},
                                                              {-1, -1, 1}}};

/// Sparse set of the bricks of a regular grid that contain tissue. The grid axes are those of the patient
/// frame (LPS).
///
/// A per-cell field is a flat array of `get_slot_count()` values: lane l of brick b is slot 32 b + l. Slots
/// without tissue are padding. No storage is proportional to the volume of the bounding box.
class BrickGrid {
 public:
  BrickGrid() = default;
  /// `bricks` are distinct, non-negative brick coordinates, sorted by z, then y, then x. Bit l of
  /// `tissue_lanes[b]` is set if lane l of brick b contains tissue.
  BrickGrid(Index3 dims, double spacing_mm, std::array<double, 3> origin_mm, std::vector<Index3> bricks,
            std::vector<std::uint32_t> tissue_lanes);

  /// Number of grid points along each axis.
  const Index3& get_dims() const { return dims_; }
  double get_spacing_mm() const { return spacing_mm_; }
  /// The position of grid point (0, 0, 0).
  const std::array<double, 3>& get_origin_mm() const { return origin_mm_; }
  const std::vector<Index3>& get_bricks() const { return bricks_; }
  const std::vector<std::uint32_t>& get_tissue_lanes() const { return tissue_lanes_; }

  std::int64_t get_brick_count() const { return static_cast<std::int64_t>(bricks_.size()); }
  std::int64_t get_slot_count() const { return get_brick_count() * kBrickCells; }
  /// Number of grid points that contain tissue.
  std::int64_t get_cell_count() const { return cell_count_; }

  bool is_tissue(std::int64_t slot) const {
    return (tissue_lanes_[slot / kBrickCells] >> slot % kBrickCells) & 1U;
  }
  Index3 get_point(std::int64_t slot) const {
    const Index3& brick = bricks_[slot / kBrickCells];
    const Index3 offset = get_lane_offset(static_cast<int>(slot % kBrickCells));
    return {4 * brick[0] + offset[0], 4 * brick[1] + offset[1], 2 * brick[2] + offset[2]};
  }
  std::array<double, 3> get_position_mm(std::int64_t slot) const {
    const Index3 grid_point = get_point(slot);
    return {origin_mm_[0] + spacing_mm_ * grid_point[0], origin_mm_[1] + spacing_mm_ * grid_point[1],
            origin_mm_[2] + spacing_mm_ * grid_point[2]};
  }

  /// Returns the index of the brick with coordinates `brick`, or -1.
  std::int64_t find_brick(const Index3& brick) const;
  /// Returns the slot of the tissue cell at `point`, or -1.
  std::int64_t find_cell(const Index3& point) const;
  /// Returns the indices of the 3 x 3 x 3 bricks centred on `brick`, x fastest. A missing neighbour is
  /// replaced by `missing_index`, or by `brick` if that is negative.
  std::array<std::int32_t, kNeighbourhoodSize> find_neighbours(std::int64_t brick,
                                                               std::int64_t missing_index = -1) const;

  /// Returns the same grid restricted to `brick_indices`, which must be sorted.
  BrickGrid select_bricks(std::span<const std::int32_t> brick_indices) const;

 private:
  /// Returns the bricks of one row along x, starting at coordinates `brick`.
  std::span<const Index3> get_row_from(const Index3& brick) const;

  Index3 dims_{};
  double spacing_mm_ = 0;
  std::array<double, 3> origin_mm_{};
  std::vector<Index3> bricks_;
  std::vector<std::uint32_t> tissue_lanes_;
  std::int64_t cell_count_ = 0;
  Index3 brick_dims_{};
  /// Index of the first brick of each row along x, followed by the end index of the last row.
  std::vector<std::int64_t> row_starts_;
};

}  // namespace gheart
