#pragma once

#include <span>
#include <vector>

#include "kernels/eikonal/fim/fast_iterative_solver.hpp"
#include "kernels/eikonal/fim/wedges.hpp"

namespace gheart::eikonal {

/// Solves the eikonal equation on a triangulated surface, open or closed.
class SurfaceEikonal {
 public:
  /// Throws InputError if `surface` is invalid.
  SurfaceEikonal(const Surface& surface, Device device, int thread_count);

  /// Returns the arrival time at each vertex for waves that start at `source_vertices` at time 0;
  /// kInfiniteTime for unreached vertices.
  std::vector<float> solve_arrival_times(std::span<const std::int32_t> source_vertices);

 private:
  std::vector<std::int32_t> slot_by_vertex_;
  std::int32_t patch_count_;
  FastIterativeSolver solver_;
  float window_ms_ = 0;
  DeviceBuffer<std::int32_t> wedge_starts_, dependent_starts_;
  DeviceBuffer<Wedge> wedges_;
  DeviceBuffer<DependentPatch> dependents_;
};

}  // namespace gheart::eikonal
