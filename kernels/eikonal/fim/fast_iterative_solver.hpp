#pragma once

#include <memory>
#include <span>

#include "kernels/device/buffer.hpp"
#include "kernels/eikonal/fim/active_list.hpp"
#include "kernels/solver/solver.hpp"

namespace gheart::eikonal {

struct BrickPatches;
struct SurfacePatches;

/// The fast iterative method on one device: owns the working memory and launches the kernels.
class FastIterativeSolver {
 public:
  FastIterativeSolver(std::int64_t patch_count, Device device, int thread_count);

  DeviceContext& get_context() const { return *context_; }

  /// On input `times_ms` holds a non-negative time at each source and kInfiniteTime elsewhere; on output it
  /// holds all arrival times. See FastIterativeView for `focus_ms` and `window_ms`.
  void solve_arrival_times(const BrickPatches& patches, std::span<float> times_ms, float focus_ms,
                           float window_ms);
  void solve_arrival_times(const SurfacePatches& patches, std::span<float> times_ms, float focus_ms,
                           float window_ms);

 private:
  FastIterativeView initialise_view(std::span<const float> times_ms, float focus_ms, float window_ms);
  /// `solve_on_cpu` is used for `Device::kCpu`; the other host devices use scalar lanes.
  template <class Patches>
  void launch_solve(const FastIterativeView& view, const Patches& patches,
                    void (*solve_on_cpu)(const FastIterativeView&, const Patches&));

  std::int32_t patch_count_;
  int thread_count_;
  std::unique_ptr<DeviceContext> context_;
  DeviceBuffer<float> times_ms_, relaxed_ms_, pending_change_ms_;
  DeviceBuffer<PatchStatus> statuses_;
  DeviceBuffer<std::int32_t> active_lists_;
  DeviceBuffer<IterationCounters> counters_;
};

}  // namespace gheart::eikonal
