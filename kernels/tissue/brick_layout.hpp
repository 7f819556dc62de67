#pragma once

#include <cstdint>

#include "kernels/grid/brick_grid.hpp"

namespace gheart {

/// Per-brick data that is constant until the tissue is updated.
struct alignas(64) BrickLayout {
  /// A missing neighbour is replaced by the brick itself; no link leads to it.
  std::int32_t neighbours[kNeighbourhoodSize];
  std::uint32_t tissue_lanes;
  /// Index of the brick's first row of 32 values in `Stencils::rows`. The rows are 1 / phase, then the
  /// forward and backward weights of each link.
  std::uint32_t stencil_row;
  /// Number of `kLinkOffsets` in use: 3, 5, 9 or 13.
  std::uint8_t link_count;
  /// The lowest level at which the brick's diffusion step is stable.
  std::uint8_t stable_level;
  /// Bit i is set if the brick contains model i.
  std::uint32_t model_mask;
};

}  // namespace gheart
