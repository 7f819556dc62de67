#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "server/render/volume/density_volume.hpp"

namespace gheart::render {

/// Ambient visibility on a coarse grid, occluded by the density channels after clipping.
struct OcclusionVolume {
  io::ImageGeometry geometry;
  /// Four values per voxel: the directional mean of visibility x direction, biased by 0.5; and the mean
  /// visibility.
  std::vector<std::uint16_t> texels;
};

OcclusionVolume compute_ambient_occlusion(
    const RenderPlan& plan,
    const std::vector<std::pair<const TransferFunction*, const CellRanges*>>& density_channels);

}  // namespace gheart::render
