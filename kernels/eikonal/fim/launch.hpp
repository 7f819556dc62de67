#pragma once

#include "kernels/device/kernel_queue.hpp"
#include "kernels/eikonal/fim/active_list.hpp"

namespace gheart::eikonal {

struct BrickPatches;

/// Function table of the kernels compiled for one instruction set; see `select_target_kernels`.
struct FastIterativeKernels {
  static const FastIterativeKernels kBaseline, kAvx2, kAvx512;

  /// `solve_on_host` with SIMD lanes.
  void (*solve_bricks)(const FastIterativeView& view, const BrickPatches& patches);
};

/// Enqueues the complete solve. Instantiated in cuda/launch.cu.
template <class Patches>
void solve_on_gpu(KernelQueue& queue, const FastIterativeView& view, const Patches& patches);

}  // namespace gheart::eikonal
