#pragma once

#include "kernels/device/kernel_queue.hpp"

namespace gheart {

inline constexpr int kItemThreadsPerBlock = 128;

template <class Kernel, class View>
__global__ void __launch_bounds__(kItemThreadsPerBlock, 4)
    run_items(const __grid_constant__ View view, std::int64_t item_count) {
  const std::int64_t item_index = std::int64_t{blockIdx.x} * kItemThreadsPerBlock + threadIdx.x;
  if (item_index < item_count) Kernel::run(view, item_index);
}

template <class Kernel, class View>
void launch_items_on_gpu(KernelQueue& queue, const View& view, std::int64_t item_count) {
  const std::int64_t block_count = (item_count + kItemThreadsPerBlock - 1) / kItemThreadsPerBlock;
  launch_kernel(queue, {Kernel::kName, block_count, kItemThreadsPerBlock}, run_items<Kernel, View>, view,
                item_count);
}

}  // namespace gheart

/// Compiles `Kernel` for `launch_items` on a GPU. Use in namespace gheart.
#define GHEART_CUDA_ITEM_KERNEL(Kernel, View) \
  template void launch_items_on_gpu<Kernel, View>(KernelQueue&, const View&, std::int64_t)
