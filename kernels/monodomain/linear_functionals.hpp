#pragma once

#include <functional>

#include "kernels/monodomain/real_buffer.hpp"
#include "kernels/monodomain/step/stepper.hpp"

namespace gheart {

/// Weighted sums of the voltage; see `Solver::set_linear_functionals`.
class LinearFunctionals {
 public:
  /// Fills `weights[functional * 32 + lane]` for one brick.
  using WeightFunction = std::function<void(std::int64_t brick, std::span<float> weights)>;
  /// Bricks per call to `pack_blocks`, which bounds the temporary memory.
  static constexpr std::int64_t kBatchSize = 4096;

  /// Returns the weight blocks of `bricks`, as [functional][brick].
  static std::vector<LinearFunctionalBlock> pack_blocks(const BrickGrid& grid,
                                                        std::span<const std::int32_t> bricks,
                                                        int functional_count, const WeightFunction& weights,
                                                        int thread_count);

  /// All weights are initially zero.
  LinearFunctionals(DeviceContext& context, const BrickGrid& grid, int functional_count);

  /// Uploads the output of `pack_blocks` for the bricks starting at `first_brick`.
  void write_blocks(std::int64_t first_brick, std::span<const LinearFunctionalBlock> blocks);
  std::vector<double> evaluate(Stepper& stepper, const RealBuffer& voltage) const;

 private:
  DeviceBuffer<LinearFunctionalBlock> blocks_;
  DeviceBuffer<std::uint8_t> anchor_lanes_;
  DeviceBuffer<double> sums_;
  LinearFunctionalView view_;
};

}  // namespace gheart
