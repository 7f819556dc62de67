#pragma once

#include <cstdint>
#include <vector>

#include "server/render/view/render_plan.hpp"

namespace gheart::render {

/// Minimum and maximum interpolated value, quantised to 256 levels, in each macrocell of a few voxels.
struct CellRanges {
  /// The voxel grid, and the number of voxels along the side of a macrocell.
  io::ImageGeometry voxels;
  int side = 2;
  /// The macrocell grid.
  io::ImageGeometry cells;
  std::vector<std::uint8_t> low;
  std::vector<std::uint8_t> high;
};

/// A density channel prepared for rendering: smoothed, equalised and with its gradient.
struct DensityVolume {
  /// Four values per voxel: the gradient in LPS (biased by 32768, magnitude 1 at a sharp edge), and the value
  /// normalised to the channel's range.
  std::vector<std::uint16_t> texels;
  CellRanges ranges;
};

DensityVolume prepare_density_volume(const TransferFunction& transfer_function);

}  // namespace gheart::render
