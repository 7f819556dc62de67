#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "kernels/tissue/brick_layout.hpp"
#include "kernels/tissue/links.hpp"

namespace gheart {

/// One cell's contribution to the stencil. A slot without tissue has phase 0.
struct CellLinks {
  /// Link weights of the cell's coupling plus the positive links of its rays, in 1/ms.
  std::array<float, kLinkCount> weights{};
  float phase = 0;
  /// Sum of the three diffusivities; 0 means insulating.
  float diffusivity_trace = 0;
  /// Compensates for the links lost at the tissue boundary.
  float edge_factor = 1;
  std::uint16_t cut_links = 0;
  bool has_rays = false;
  std::array<std::array<float, 3>, 3> rays{};
};

using BrickLinks = std::array<CellLinks, kBrickCells>;

/// The cells of a brick and its one-cell halo, indexed as a 6 x 6 x 4 array.
class Neighbourhood {
 public:
  static constexpr int kSize = 6 * 6 * 4;

  Neighbourhood(const std::vector<std::unique_ptr<BrickLinks>>& bricks, std::int64_t brick,
                const BrickLayout& layout) {
    static constexpr CellLinks kEmptyCell;
    for (int cell_index = 0; cell_index < kSize; ++cell_index) {
      const Index3 point = to_point(cell_index);
      const int side = get_neighbour_index(point[0] >> 2, point[1] >> 2, point[2] >> 1);
      const std::int64_t source_brick = layout.neighbours[side];
      cells_[cell_index] = source_brick == brick && side != get_neighbour_index(0, 0, 0)
                               ? &kEmptyCell
                               : &(*bricks[source_brick])[get_lane_index(point)];
    }
  }

  const CellLinks& operator[](int cell_index) const { return *cells_[cell_index]; }

  /// Points are relative to the brick's first grid point.
  static constexpr Index3 to_point(int cell_index) {
    return {cell_index % 6 - 1, cell_index / 6 % 6 - 1, cell_index / 36 - 1};
  }
  static constexpr int get_stride(const Index3& offset) { return offset[0] + 6 * offset[1] + 36 * offset[2]; }
  static constexpr int to_cell_index(const Index3& point) {
    return get_stride(point) + get_stride({1, 1, 1});
  }
  /// Returns whether `point` is in the brick or within `margin` steps of it.
  static constexpr bool is_within(const Index3& point, int margin) {
    return point[0] >= -margin && point[0] < 4 + margin && point[1] >= -margin && point[1] < 4 + margin &&
           point[2] >= -margin && point[2] < 2 + margin;
  }

 private:
  std::array<const CellLinks*, kSize> cells_{};
};

/// Returns the fraction of a link that is in tissue. The mean of the two phases would let a sliver of tissue
/// force very small time steps; this formula is exact for a face that passes through grid points.
inline float compute_link_fraction(float phase, float other_phase) {
  return std::min(std::max(phase, other_phase), 2 * std::min(phase, other_phase));
}

}  // namespace gheart
