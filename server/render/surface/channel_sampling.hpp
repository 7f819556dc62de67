#pragma once

#include <span>
#include <vector>

#include "kernels/meshing/mesh.hpp"
#include "server/render/scene/scene.hpp"

namespace gheart::render {

struct SamplingOptions {
  /// Number of interleaved components in the channel's values and in the result.
  int component_count = 1;
  /// Nearest-neighbour sampling, for values that cannot be averaged. Always used for labels.
  bool use_nearest = false;
};

/// Samples `channel` at `points_mm` (LPS), interpolating among the voxels or cells that have a value. A point
/// just outside the tissue of an overlay channel takes the nearest cell's value; other outside points get
/// NaN.
std::vector<float> sample_channel(const Channel& channel, std::span<const meshing::Float3> points_mm,
                                  SamplingOptions options = {});

}  // namespace gheart::render
