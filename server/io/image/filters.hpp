#pragma once

#include <vector>

#include "kernels/core/disjoint_sets.hpp"
#include "server/io/image/volume.hpp"

namespace gheart::io {

/// For every voxel, the index of and distance to the nearest set voxel of a mask. If the mask is empty, the
/// index is -1 and the distance infinite.
struct DistanceTransform {
  Volume<std::int32_t> index;
  Volume<float> distance_mm;
};

/// The exact Euclidean distance transform, in linear time (Felzenszwalb and Huttenlocher 2012). Voxels may be
/// anisotropic, and are assumed to be rectangular.
DistanceTransform compute_distance_transform(const Mask& mask);

/// Returns the distance to the mask's surface, negative inside, clamped to [-limit_mm, limit_mm].
Volume<float> compute_signed_distance_mm(const Mask& mask, float limit_mm);

/// Applies the kernel [1 2 1] / 4 `pass_count` times along each axis: a variance of pass_count / 2 voxels^2.
void blur_volume(Volume<float>& volume, int pass_count);

/// The face-connected components of a mask, numbered from 0; the ID is -1 outside the mask.
struct ConnectedComponents {
  Volume<std::int32_t> component_ids;
  std::vector<std::int64_t> sizes;

  /// Returns the ID of the largest component, or -1 if there is none.
  int find_largest() const;
};
ConnectedComponents find_connected_components(const Mask& mask);

/// Returns the value below which `fraction` of the values lie; 0 if `values` is empty.
float compute_quantile(std::vector<float> values, double fraction);

}  // namespace gheart::io
