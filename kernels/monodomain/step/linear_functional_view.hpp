#pragma once

#include <cstdint>

#include "kernels/core/half.hpp"
#include "kernels/grid/brick_grid.hpp"

namespace gheart {

/// Functionals are summed within groups of this many bricks, then over the groups in order.
inline constexpr int kFunctionalGroupSize = 64;

/// One brick's weights in one functional. The weights apply to each voltage minus that of the anchor lane,
/// and their exact mean to the anchor voltage. Rounding the weights to half precision therefore causes no
/// error where the voltage is uniform.
struct LinearFunctionalBlock {
  Half weights[kBrickCells];
  float scale, mean;
};

struct LinearFunctionalView {
  std::int64_t brick_count;
  int functional_count;
  /// [functional][brick]
  const LinearFunctionalBlock* blocks;
  /// For each brick, a lane that contains tissue.
  const std::uint8_t* anchor_lanes;
  const void* voltage;
  /// [group][functional]
  double* sums;

  GHEART_KERNEL std::int64_t get_group_count() const {
    return (brick_count + kFunctionalGroupSize - 1) / kFunctionalGroupSize;
  }
};

/// Returns the contribution of `T::kWidth` lanes to one group's sum.
template <class T>
GHEART_KERNEL T sum_functional_lanes(const LinearFunctionalView& view, std::int64_t group,
                                     int functional_index, int lane) {
  const std::int64_t first_brick = group * kFunctionalGroupSize,
                     end_brick = first_brick + kFunctionalGroupSize < view.brick_count
                                     ? first_brick + kFunctionalGroupSize
                                     : view.brick_count;
  T sum = 0.0;
  for (std::int64_t brick = first_brick; brick < end_brick; ++brick) {
    const LinearFunctionalBlock& block = view.blocks[functional_index * view.brick_count + brick];
    const auto* voltage = static_cast<const typename T::Real*>(view.voltage) + brick * kBrickCells;
    const T anchor_mv = T::broadcast(voltage[view.anchor_lanes[brick]]);
    sum = sum + (T::broadcast(block.scale) * T::load_half(block.weights + lane) *
                     (T::load(voltage + lane) - anchor_mv) +
                 T::broadcast(block.mean) * anchor_mv);
  }
  return sum;
}

template <class T>
GHEART_KERNEL void sum_functional_group(const LinearFunctionalView& view, std::int64_t group) {
  for (int functional_index = 0; functional_index < view.functional_count; ++functional_index) {
    double sum = 0;
    for (int lane = 0; lane < kBrickCells; lane += T::kWidth)
      sum += sum_functional_lanes<T>(view, group, functional_index, lane).reduce_sum();
    view.sums[group * view.functional_count + functional_index] = sum;
  }
}

}  // namespace gheart
