#include "kernels/monodomain/linear_functionals.hpp"

#include <bit>
#include <cmath>

#include "kernels/core/parallel.hpp"

namespace gheart {
namespace {

LinearFunctionalBlock pack_weights(float* weights, std::uint32_t tissue_lanes) {
  double sum = 0;
  float max_magnitude = 0;
  for (int lane = 0; lane < kBrickCells; ++lane) {
    if ((tissue_lanes >> lane & 1U) == 0) weights[lane] = 0;
    sum += weights[lane];
    max_magnitude = std::max(max_magnitude, std::abs(weights[lane]));
  }
  LinearFunctionalBlock block{.scale = max_magnitude / 1024, .mean = static_cast<float>(sum / kBrickCells)};
  for (int lane = 0; block.scale > 0 && lane < kBrickCells; ++lane)
    block.weights[lane] = to_half(weights[lane] / block.scale);
  return block;
}

}  // namespace

std::vector<LinearFunctionalBlock> LinearFunctionals::pack_blocks(const BrickGrid& grid,
                                                                  std::span<const std::int32_t> bricks,
                                                                  int functional_count,
                                                                  const WeightFunction& weights,
                                                                  int thread_count) {
  const std::int64_t brick_count = std::ssize(bricks);
  std::vector<LinearFunctionalBlock> blocks(brick_count * functional_count);
  parallel_for(brick_count, thread_count, [&](std::int64_t i) {
    std::vector<float> values(std::size_t{kBrickCells} * functional_count);
    weights(bricks[i], values);
    for (std::int64_t functional_index = 0; functional_index < functional_count; ++functional_index)
      blocks[functional_index * brick_count + i] =
          pack_weights(&values[functional_index * kBrickCells], grid.get_tissue_lanes()[bricks[i]]);
  });
  return blocks;
}

LinearFunctionals::LinearFunctionals(DeviceContext& context, const BrickGrid& grid, int functional_count)
    : blocks_(context, grid.get_brick_count() * functional_count),
      view_{grid.get_brick_count(), functional_count, blocks_.data()} {
  std::vector<std::uint8_t> anchor_lanes;
  for (const std::uint32_t lanes : grid.get_tissue_lanes())
    anchor_lanes.push_back(static_cast<std::uint8_t>(std::countr_zero(lanes) % kBrickCells));
  view_.anchor_lanes = (anchor_lanes_ = {context, anchor_lanes}).data();
  view_.sums = (sums_ = DeviceBuffer<double>(context, view_.get_group_count() * functional_count)).data();
}

void LinearFunctionals::write_blocks(std::int64_t first_brick,
                                     std::span<const LinearFunctionalBlock> blocks) {
  const std::size_t brick_count = blocks.size() / view_.functional_count;
  for (int functional_index = 0; functional_index < view_.functional_count; ++functional_index)
    blocks_.write(blocks.subspan(functional_index * brick_count, brick_count),
                  functional_index * view_.brick_count + first_brick);
}

std::vector<double> LinearFunctionals::evaluate(Stepper& stepper, const RealBuffer& voltage) const {
  LinearFunctionalView view = view_;
  view.voltage = voltage.data();
  stepper.sum_functional_groups(view);
  const std::vector<double> partial_sums = sums_.read();
  std::vector<double> totals(view.functional_count);
  for (std::size_t i = 0; i < partial_sums.size(); ++i) totals[i % totals.size()] += partial_sums[i];
  return totals;
}

}  // namespace gheart
