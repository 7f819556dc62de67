#pragma once

#include <cstdint>
#include <functional>

#include "kernels/device/context.hpp"
#include "kernels/device/kernel_queue.hpp"

namespace gheart {

/// Calls `run_range(first, end)` on disjoint ranges that cover [0, item_count). Emulated CUDA runs single
/// items in reverse order, which exposes dependencies between items.
void run_item_ranges(const DeviceContext& context, std::int64_t item_count, int nanoseconds_per_item,
                     const std::function<void(std::int64_t first, std::int64_t end)>& run_range);

/// Calls `Kernel::run(view, index)` for each index in [0, item_count), in any order. `Kernel` provides:
///
///     static constexpr const char* kName;       // for error messages
///     static constexpr int kNanosecondsPerItem; // approximate CPU cost, which determines the thread count
///     static GHEART_KERNEL void run(const View& view, std::int64_t index);
///
/// A .cu file must contain `GHEART_CUDA_ITEM_KERNEL(Kernel, View);`; see cuda/launch_items.cuh. A GPU launch
/// is asynchronous.
template <class Kernel, class View>
void launch_items(DeviceContext& context, const View& view, std::int64_t item_count) {
  if constexpr (kHasCuda) {
    if (KernelQueue* const queue = context.get_gpu_queue())
      return launch_items_on_gpu<Kernel>(*queue, view, item_count);
  }
  run_item_ranges(context, item_count, Kernel::kNanosecondsPerItem,
                  [&view](std::int64_t first, std::int64_t end) {
                    // With a local copy, the compiler can prove that no store aliases the view.
                    const View local_view = view;
                    for (std::int64_t index = first; index < end; ++index) Kernel::run(local_view, index);
                  });
}

}  // namespace gheart
