#pragma once

#include "kernels/device/device.hpp"

namespace gheart::meshing {

struct SelfCheckResult {
  /// Relative to the exact volume of the sphere.
  double volume_error = 0;
  /// Time for one threshold, including the transfer of the mesh to host memory.
  double seconds = 0;
  bool has_passed = false;
};

/// Extracts a sphere from `side_length`^3 voxels, and compares its triangles with those from the CPU.
SelfCheckResult check_marching_cubes(Device device, int side_length = 256);

/// The side length for `resolve_meshing_device`, whose check delays the first mesh.
inline constexpr int kSelectionCheckSideLength = 128;

/// `resolve_device` with `check_marching_cubes` as the self-check.
Device resolve_meshing_device(Device requested);

}  // namespace gheart::meshing
