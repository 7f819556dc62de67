#include <algorithm>

#include "kernels/cells/reaction_step.hpp"
#include "kernels/monodomain/cuda/launch.hpp"
#include "kernels/monodomain/step/lane_step.hpp"
#include "kernels/monodomain/step/warp_tile.hpp"
#include "kernels/simd/scalar_lane.hpp"

namespace gheart {
namespace {

constexpr int kWarpsPerBlock = 4, kThreadsPerBlock = kWarpsPerBlock * kBrickCells;
constexpr unsigned kFullWarpMask = ~0U;

__device__ std::int64_t get_warp_index() {
  return std::int64_t{blockIdx.x} * kWarpsPerBlock + threadIdx.x / kBrickCells;
}
std::int64_t compute_block_count(std::int64_t warp_count) {
  return (warp_count + kWarpsPerBlock - 1) / kWarpsPerBlock;
}

__device__ unsigned reduce_or_over_warp(unsigned bits) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(kFullWarpMask, bits);
#else
  for (int distance = 16; distance > 0; distance /= 2) bits |= __shfl_xor_sync(kFullWarpMask, bits, distance);
  return bits;
#endif
}

/// Prefetches a brick's states into L2 while the warp loads the neighbouring voltages.
__device__ void prefetch_rows(const float* rows, int row_count, int lane) {
  for (int row = lane; row < row_count; row += kBrickCells)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(rows + row * kBrickCells)));
}

/// Fused kernel with one warp per brick and one thread per cell: reaction, diffusion, stimuli and event
/// detection in one pass over memory.
template <class Reaction, int kResidentBlocks>
__global__ void __launch_bounds__(kThreadsPerBlock, kResidentBlocks)
    step_tick(const __grid_constant__ StepView view, WorkLists lists, const std::int64_t* macro_step_counter,
              int tick) {
  __shared__ WarpTile<FloatLane> tiles[kWarpsPerBlock];
  WarpTile<FloatLane>& tile = tiles[threadIdx.x / kBrickCells];
  const SubstepIndex substep{*macro_step_counter, tick};
  const double start_ms = get_macro_step_start_ms(view, substep.macro_step);
  for (std::int64_t item_index = get_warp_index();; item_index += gridDim.x * kWarpsPerBlock) {
    const std::int64_t brick = lists.get_brick(view, tick, item_index);
    if (brick < 0) return;
    // The empty asm makes `lane` opaque to the optimiser, which would otherwise keep every index derived from
    // it in a register across the loop.
    int lane = threadIdx.x % kBrickCells;
    asm volatile("" : "+r"(lane));
    BrickPlan plan = plan_brick(view, substep, start_ms, brick);
    if (plan.dt_index >= 0)
      prefetch_rows(get_state_view<FloatLane>(view.cells, brick * kBrickCells).rows,
                    view.cells.state_row_count, lane);
    tile.fill(view, substep, brick, lane);
    __syncwarp();
    const unsigned activity =
        reduce_or_over_warp(step_lanes<FloatLane>(view, substep, plan, tile, lane, Reaction()));
    __syncwarp();
    if (lane == 0) {
      finish_brick(view, substep, plan, activity);
      lists.append_brick(substep, plan);
    }
  }
}

/// One warp per exported brick. The order of the records is unspecified.
__global__ void pack_halo(const __grid_constant__ StepView view, HaloView halo, SubstepIndex substep) {
  const auto index = static_cast<int>(get_warp_index());
  const int lane = threadIdx.x % kBrickCells;
  if (index >= halo.export_count || !has_stepped(view, substep.tick, halo.exports[index].brick)) return;
  const int record_index =
      lane == 0 ? atomic_fetch_increment(halo.record_counts + halo.exports[index].neighbour_index) : 0;
  pack_lanes<float, 1>(view, halo, substep, index, __shfl_sync(kFullWarpMask, record_index, 0), lane);
}

__global__ void unpack_halo(const __grid_constant__ StepView view, HaloView halo, SubstepIndex substep) {
  const auto index = static_cast<int>(get_warp_index());
  const int lane = threadIdx.x % kBrickCells;
  if (index >= halo.ghost_count || !halo.incoming[index].is_pending) return;
  unpack_lanes<float, 1>(view, halo, substep, index, lane);
  __syncwarp();
  if (lane == 0) halo.incoming[index].is_pending = false;
}

__global__ void end_macro_step(std::int32_t* counts, std::int64_t* macro_step_counter) {
  counts[threadIdx.x] = 0;
  if (threadIdx.x == 0) ++*macro_step_counter;
}

__global__ void sum_functionals(LinearFunctionalView view) {
  const std::int64_t index = get_warp_index();
  if (index >= view.get_group_count() * view.functional_count) return;
  double sum = sum_functional_lanes<FloatLane>(view, index / view.functional_count,
                                               static_cast<int>(index % view.functional_count),
                                               threadIdx.x % kBrickCells)
                   .value;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(kFullWarpMask, sum, distance);
  if (threadIdx.x % kBrickCells == 0) view.sums[index] = sum;
}

__global__ void gather_slots(const float* array, const std::int64_t* slots, std::int64_t slot_count,
                             float* values) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < slot_count) values[i] = array[slots[i]];
}

/// A single-model tissue uses a kernel specialised for that model, which needs fewer registers.
template <unsigned kBit = 1, class Model, class... Others>
auto select_step_kernel(unsigned model_mask, ModelList<Model, Others...> /*list*/) {
  if (model_mask == kBit) return step_tick<BuiltinReaction<kBit>, (Model::kStateCount > 32 ? 3 : 4)>;
  if constexpr (sizeof...(Others) == 0) {
    return step_tick<BuiltinReaction<>, 2>;
  } else {
    return select_step_kernel<2 * kBit>(model_mask, ModelList<Others...>());
  }
}

}  // namespace

void launch_tick(KernelQueue& queue, const StepView& view, const WorkLists& lists,
                 const std::int64_t* macro_step_counter, int tick, int multiprocessor_count) {
  // Later ticks step few bricks, so they use a grid-stride loop with just enough blocks to fill the GPU.
  const std::int64_t full_block_count = compute_block_count(lists.member_count),
                     block_count = view.multirate && tick > 0
                                       ? std::min(full_block_count, std::int64_t{8} * multiprocessor_count)
                                       : full_block_count;
  launch_kernel(queue, {"step_tick", block_count, kThreadsPerBlock},
                select_step_kernel(view.model_mask, AllModels()), view, lists, macro_step_counter, tick);
}

void launch_macro_step_end(KernelQueue& queue, std::int32_t* counts, int list_count,
                           std::int64_t* macro_step_counter) {
  launch_kernel(queue, {"end_macro_step", 1, list_count}, end_macro_step, counts, macro_step_counter);
}

void launch_pack(KernelQueue& queue, const StepView& view, const HaloView& halo, SubstepIndex substep) {
  launch_kernel(queue, {"pack_halo", compute_block_count(halo.export_count), kThreadsPerBlock}, pack_halo,
                view, halo, substep);
}

void launch_unpack(KernelQueue& queue, const StepView& view, const HaloView& halo, SubstepIndex substep) {
  launch_kernel(queue, {"unpack_halo", compute_block_count(halo.ghost_count), kThreadsPerBlock}, unpack_halo,
                view, halo, substep);
}

void launch_functionals(KernelQueue& queue, const LinearFunctionalView& view) {
  launch_kernel(queue,
                {"sum_functionals", compute_block_count(view.get_group_count() * view.functional_count),
                 kThreadsPerBlock},
                sum_functionals, view);
}

void launch_gather(KernelQueue& queue, const float* array, const std::int64_t* slots, std::int64_t slot_count,
                   float* values) {
  launch_kernel(queue,
                {"gather_slots", (slot_count + kThreadsPerBlock - 1) / kThreadsPerBlock, kThreadsPerBlock},
                gather_slots, array, slots, slot_count, values);
}

}  // namespace gheart
