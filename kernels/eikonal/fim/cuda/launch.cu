#include <cooperative_groups.h>

#include "kernels/eikonal/fim/brick_patches.hpp"
#include "kernels/eikonal/fim/launch.hpp"
#include "kernels/eikonal/fim/surface_patches.hpp"
#include "kernels/simd/scalar_lane.hpp"

namespace gheart::eikonal {
namespace {

constexpr int kWarpsPerBlock = 8, kThreadsPerBlock = kWarpsPerBlock * kPatchPoints;
constexpr unsigned kFullWarpMask = ~0U;

/// A warp with one thread per lane. See HostTeam.
struct WarpTeam {
  using Lanes = FloatLane;
  int lane;

  __device__ static Lanes gather_at_offset(const float* base, Lanes offset) {
    return Lanes::load(base + static_cast<int>(offset.value));
  }
  __device__ bool is_leader() const { return lane == 0; }
  template <class Body>
  __device__ void for_each_lane(const Body& body) const {
    body(lane);
    __syncwarp();
  }
  template <class Body>
  __device__ void for_each_index(int count, const Body& body) const {
    for (int index = lane; index < count; index += kPatchPoints) body(index);
    __syncwarp();
  }
  template <class Body>
  __device__ float reduce_min(const Body& body) const {
    float minimum = body(lane).value;
    __syncwarp();
    for (int distance = 16; distance > 0; distance /= 2)
      minimum = fminf(minimum, __shfl_xor_sync(kFullWarpMask, minimum, distance));
    return minimum;
  }
  template <class Body>
  __device__ std::uint32_t ballot(const Body& body) const {
    const bool predicate = body(lane);
    __syncwarp();
    return __ballot_sync(kFullWarpMask, predicate);
  }
};

/// Runs all iterations in one cooperative launch, because an iteration takes about as long as a kernel
/// launch.
template <class Patches>
__global__ void __launch_bounds__(kThreadsPerBlock, 2)
    solve_arrival_times_kernel(const __grid_constant__ FastIterativeView view,
                               const __grid_constant__ Patches patches) {
  __shared__ typename Patches::Scratch scratches[kWarpsPerBlock];
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const WarpTeam team{static_cast<int>(threadIdx.x % kPatchPoints)};
  const int warp = threadIdx.x / kPatchPoints;
  // Interleaves warps across blocks, so that a short active list uses all multiprocessors.
  const int first = warp * gridDim.x + blockIdx.x, stride = kWarpsPerBlock * gridDim.x;
  for (int iteration = 0, active_count = 0; (active_count = view.get_active_count(iteration)) > 0;
       ++iteration) {
    for (int item_index = first; iteration > 0 && item_index < active_count; item_index += stride)
      relax_active_patch(team, view, patches, iteration, item_index, scratches[warp]);
    grid.sync();
    if (grid.thread_rank() == 0) view.reset_counters_after_next(iteration);
    for (int item_index = first; item_index < active_count; item_index += stride)
      publish_active_patch(team, view, patches, iteration, item_index);
    grid.sync();
  }
}

}  // namespace

template <class Patches>
void solve_on_gpu(KernelQueue& queue, const FastIterativeView& view, const Patches& patches) {
  launch_kernel(queue, {"solve_arrival_times", kCooperativeGrid, kThreadsPerBlock},
                solve_arrival_times_kernel<Patches>, view, patches);
}

template void solve_on_gpu(KernelQueue&, const FastIterativeView&, const BrickPatches&);
template void solve_on_gpu(KernelQueue&, const FastIterativeView&, const SurfacePatches&);

}  // namespace gheart::eikonal
