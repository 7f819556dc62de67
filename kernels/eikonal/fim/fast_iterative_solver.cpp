#include "kernels/eikonal/fim/fast_iterative_solver.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"
#include "kernels/eikonal/fim/brick_patches.hpp"
#include "kernels/eikonal/fim/host_team.hpp"
#include "kernels/eikonal/fim/launch.hpp"
#include "kernels/eikonal/fim/surface_patches.hpp"
#include "kernels/eikonal/self_check.hpp"
#include "kernels/simd/instruction_set.hpp"
#include "kernels/simd/scalar_lane.hpp"

namespace gheart::eikonal {

namespace {

/// Scalar lane operations, as on a GPU.
struct ScalarOps {
  using Lanes = FloatLane;

  static Lanes gather_at_offset(const float* base, Lanes offset) {
    return Lanes::load(base + static_cast<int>(offset.value));
  }
  static float get_min_lane(Lanes lane) { return lane.value; }
  static std::uint32_t get_mask_bits(bool mask) { return mask ? 1 : 0; }
};

/// Each iteration has two barriers, so use at most one thread per 2048 patches.
int choose_thread_count(std::int64_t patch_count, int requested_count) {
  constexpr std::int64_t kPatchesPerThread = 2048;
  return static_cast<int>(
      std::clamp<std::int64_t>(patch_count / kPatchesPerThread, 1, resolve_thread_count(requested_count)));
}

}  // namespace

FastIterativeSolver::FastIterativeSolver(std::int64_t patch_count, Device device, int thread_count)
    : patch_count_(static_cast<std::int32_t>(patch_count)),
      thread_count_(choose_thread_count(patch_count, thread_count)),
      context_(make_device_context(resolve_eikonal_device(device), thread_count)),
      times_ms_(*context_, (patch_count + 1) * kPatchPoints),
      relaxed_ms_(*context_, patch_count * kPatchPoints),
      pending_change_ms_(*context_, patch_count),
      statuses_(*context_, patch_count + 1),
      active_lists_(*context_, 2 * patch_count),
      counters_(*context_, 3) {
  times_ms_.write(std::vector<float>(kPatchPoints, kInfiniteTime), patch_count * kPatchPoints);
}

FastIterativeView FastIterativeSolver::initialise_view(std::span<const float> times_ms, float focus_ms,
                                                       float window_ms) {
  std::vector<PatchStatus> statuses(patch_count_, {0, kInfiniteTime, kInfiniteTime});
  std::vector<std::int32_t> sources;
  for (std::int32_t patch = 0; patch < patch_count_; ++patch) {
    const std::span<const float> patch_times =
        times_ms.subspan(std::int64_t{patch} * kPatchPoints, kPatchPoints);
    int source_count = 0;
    for (int lane = 0; lane < kPatchPoints; ++lane) source_count += patch_times[lane] < kInfiniteTime ? 1 : 0;
    if (source_count == 0) continue;
    statuses[patch] = {~0U, std::ranges::min(patch_times), kInfiniteTime};
    sources.push_back(patch);
  }
  // The sentinel patch (index `patch_count_`) replaces missing neighbours. Its cutoff of 0 ms keeps it off
  // the active list.
  statuses.push_back({0, kInfiniteTime, 0});
  statuses_.write(statuses);
  active_lists_.write(sources);
  counters_.write(
      std::vector<IterationCounters>{{static_cast<std::int32_t>(sources.size()), 0}, {0, kInfiniteTime}});
  pending_change_ms_.write(std::vector<float>(patch_count_, kInfiniteTime));
  times_ms_.write(times_ms);
  return {
      patch_count_,         times_ms_.data(), relaxed_ms_.data(), statuses_.data(), pending_change_ms_.data(),
      active_lists_.data(), counters_.data(), window_ms,          focus_ms};
}

template <class Patches>
void FastIterativeSolver::launch_solve(const FastIterativeView& view, const Patches& patches,
                                       void (*solve_on_cpu)(const FastIterativeView&, const Patches&)) {
  if constexpr (kHasCuda) {
    if (KernelQueue* const queue = context_->get_gpu_queue()) return solve_on_gpu(*queue, view, patches);
  }
  auto* const solve =
      context_->get_device() == Device::kCpu ? solve_on_cpu : &solve_on_host<HostTeam<ScalarOps>, Patches>;
#pragma omp parallel num_threads(thread_count_)
  solve(view, patches);
}

void FastIterativeSolver::solve_arrival_times(const BrickPatches& patches, std::span<float> times_ms,
                                              float focus_ms, float window_ms) {
  launch_solve(initialise_view(times_ms, focus_ms, window_ms), patches,
               select_target_kernels<FastIterativeKernels>().solve_bricks);
  times_ms_.read(times_ms);
}

void FastIterativeSolver::solve_arrival_times(const SurfacePatches& patches, std::span<float> times_ms,
                                              float focus_ms, float window_ms) {
  launch_solve(initialise_view(times_ms, focus_ms, window_ms), patches,
               &solve_on_host<HostTeam<ScalarOps>, SurfacePatches>);
  times_ms_.read(times_ms);
}

}  // namespace gheart::eikonal
