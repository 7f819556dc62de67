#pragma once

#include "kernels/monodomain/step/linear_functional_view.hpp"
#include "kernels/monodomain/step/step_view.hpp"

namespace gheart {

inline constexpr int kMaxBricksPerCall = 128;

/// Function table of the kernels compiled for one instruction set; see `select_target_kernels`.
struct VectorKernels {
  static const VectorKernels kBaseline, kAvx2, kAvx512;

  /// Steps the entries of `bricks` that are due, and returns their maximum level.
  int (*step_bricks)(const StepView& view, SubstepIndex substep, const std::int32_t* bricks, int brick_count);
  void (*sum_functional_group)(const LinearFunctionalView& view, std::int64_t group);
};

}  // namespace gheart
