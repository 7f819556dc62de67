#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "kernels/core/error.hpp"
#include "kernels/device/device.hpp"
#include "kernels/meshing/mesh.hpp"

namespace gheart::meshing {

/// Values on a regular grid, x fastest. NaN marks a missing value, which is never enclosed.
struct Volume {
  std::array<int, 3> dims{};
  std::span<const float> values;
  /// Optional. By default the surface is capped halfway to the first voxel with a missing value. If given, it
  /// is capped where `occupancy` crosses 0.5, so `occupancy` should be below 0.5 exactly where values are
  /// missing.
  std::span<const float> occupancy;
  /// Centre of voxel (0, 0, 0), and the step vector of each axis. Axes may be sheared or mirrored.
  std::array<double, 3> origin_mm{};
  std::array<std::array<double, 3>, 3> steps_mm{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
};

struct Threshold {
  float value = 0;
  /// Encloses values <= `value` instead of values >= `value`.
  bool encloses_below = false;
  /// A mesh takes about 24 bytes per triangle.
  std::uint32_t max_triangle_count = 300'000'000;
};

struct TriangleLimitError : InputError {
  using InputError::InputError;
};

/// Marching cubes with histogram pyramids, for one volume and any number of thresholds. Every mesh is closed,
/// with two triangles per edge, and is independent of the thread count. Not thread-safe.
class IsosurfaceExtractor {
 public:
  /// Scans the volume once. The arrays of `volume` must outlive the extractor and must not change.
  explicit IsosurfaceExtractor(const Volume& volume, Device device = Device::kAuto, int thread_count = 0);
  ~IsosurfaceExtractor();

  /// Run time is proportional to the size of the surface. Returns an empty mesh if the threshold encloses
  /// nothing.
  Mesh extract(const Threshold& threshold);

  /// Returns (minimum, maximum); the minimum exceeds the maximum if all values are missing.
  std::pair<float, float> get_value_range() const;
  /// Returns the allocated memory, excluding GPU copies of the volume and the mesh.
  std::int64_t get_pyramid_bytes() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gheart::meshing
