#pragma once

#include <span>
#include <vector>

#include "kernels/eikonal/fim/brick_patches.hpp"
#include "kernels/eikonal/fim/fast_iterative_solver.hpp"

namespace gheart::eikonal {

/// Solves  grad T . V grad T = 1  on a tissue's grid, where the eigenvalues of V are the squared velocities.
///
/// A cell's arrival time is the minimum over the rays through the surface formed by its 26 neighbours.
/// Non-conducting neighbours and cut links are excluded, so no front crosses scar or a gap.
class VolumeEikonal {
 public:
  /// A cell's conduction velocity is `speed_factors[membrane]` * sqrt(diffusivity).
  VolumeEikonal(const Tissue& tissue, std::span<const double> speed_factors, Device device, int thread_count);

  /// Returns the device memory required.
  static std::int64_t estimate_memory_bytes(std::int64_t brick_count);

  DeviceContext& get_context() const { return solver_.get_context(); }
  bool is_conducting(std::int64_t slot) const {
    return (conducting_lanes_[slot / kBrickCells] >> slot % kBrickCells & 1U) != 0;
  }
  const std::vector<std::uint16_t>& get_membrane_indices() const { return membrane_indices_; }
  /// Returns a checksum of the conduction metric and the cut links.
  double get_checksum() const { return checksum_; }

  /// Estimates the time that a front from the centre of `slots` takes to leave them.
  float estimate_head_start_ms(std::span<const std::int64_t> slots) const;

  /// On input `times_ms` holds a non-negative time at each source, which must conduct, and kInfiniteTime
  /// elsewhere; on output it holds all arrival times. `focus_ms` is the minimum over the sources of start
  /// time minus head start.
  void solve_arrival_times(std::span<float> times_ms, float focus_ms);

 private:
  std::vector<std::uint16_t> build_metrics(const Tissue& tissue, std::span<const double> speed_factors,
                                           std::span<BrickAdjacency> adjacencies, int thread_count);
  void build_cuts(std::span<const std::uint16_t> cut_links, std::span<BrickAdjacency> adjacencies);

  std::shared_ptr<const BrickGrid> grid_;
  FastIterativeSolver solver_;
  std::vector<std::uint16_t> membrane_indices_;
  /// Per brick: the bit mask of conducting lanes, and the maximum travel time of a step along an axis.
  std::vector<std::uint32_t> conducting_lanes_;
  std::vector<float> max_step_ms_;
  float window_ms_ = 0;
  double checksum_ = 0;
  DeviceBuffer<BrickMetric> metrics_;
  DeviceBuffer<BrickAdjacency> adjacencies_;
  DeviceBuffer<BrickCuts> cuts_;
};

}  // namespace gheart::eikonal
