#include "kernels/grid/brick_grid.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <numeric>

namespace gheart {

BrickGrid::BrickGrid(Index3 dims, double spacing_mm, std::array<double, 3> origin_mm,
                     std::vector<Index3> bricks, std::vector<std::uint32_t> tissue_lanes)
    : dims_(dims),
      spacing_mm_(spacing_mm),
      origin_mm_(origin_mm),
      bricks_(std::move(bricks)),
      tissue_lanes_(std::move(tissue_lanes)) {
  assert(bricks_.size() == tissue_lanes_.size());
  for (int axis = 0; axis < 3; ++axis)
    brick_dims_[axis] = (dims[axis] + kBrickShape[axis] - 1) / kBrickShape[axis];
  row_starts_.assign(std::int64_t{brick_dims_[1]} * brick_dims_[2] + 1, 0);
  for (const Index3& brick : bricks_) ++row_starts_[std::int64_t{brick[2]} * brick_dims_[1] + brick[1] + 1];
  std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
  for (const std::uint32_t lanes : tissue_lanes_) cell_count_ += std::popcount(lanes);
}

std::span<const Index3> BrickGrid::get_row_from(const Index3& brick) const {
  if (brick[1] < 0 || brick[1] >= brick_dims_[1] || brick[2] < 0 || brick[2] >= brick_dims_[2]) return {};
  const std::int64_t row = std::int64_t{brick[2]} * brick_dims_[1] + brick[1];
  const auto row_end = bricks_.begin() + row_starts_[row + 1];
  return {std::partition_point(bricks_.begin() + row_starts_[row], row_end,
                               [&](const Index3& other) { return other[0] < brick[0]; }),
          row_end};
}

std::int64_t BrickGrid::find_brick(const Index3& brick) const {
  const std::span<const Index3> row = get_row_from(brick);
  return !row.empty() && row[0][0] == brick[0] ? row.data() - bricks_.data() : -1;
}

std::int64_t BrickGrid::find_cell(const Index3& point) const {
  const std::int64_t brick = find_brick({point[0] >> 2, point[1] >> 2, point[2] >> 1});
  if (brick < 0) return -1;
  const std::int64_t slot = brick * kBrickCells + get_lane_index(point);
  return is_tissue(slot) ? slot : -1;
}

std::array<std::int32_t, kNeighbourhoodSize> BrickGrid::find_neighbours(std::int64_t brick,
                                                                        std::int64_t missing_index) const {
  std::array<std::int32_t, kNeighbourhoodSize> neighbours{};
  neighbours.fill(static_cast<std::int32_t>(missing_index < 0 ? brick : missing_index));
  const Index3& coordinates = bricks_[brick];
  for (int row = 0; row < 9; ++row) {
    for (const Index3& other :
         get_row_from({coordinates[0] - 1, coordinates[1] + row % 3 - 1, coordinates[2] + row / 3 - 1})) {
      if (other[0] > coordinates[0] + 1) break;
      neighbours[3 * row + other[0] - coordinates[0] + 1] =
          static_cast<std::int32_t>(&other - bricks_.data());
    }
  }
  return neighbours;
}

BrickGrid BrickGrid::select_bricks(std::span<const std::int32_t> brick_indices) const {
  std::vector<Index3> bricks;
  std::vector<std::uint32_t> lanes;
  for (const std::int32_t brick : brick_indices) {
    bricks.push_back(bricks_[brick]);
    lanes.push_back(tissue_lanes_[brick]);
  }
  return {dims_, spacing_mm_, origin_mm_, std::move(bricks), std::move(lanes)};
}

}  // namespace gheart
