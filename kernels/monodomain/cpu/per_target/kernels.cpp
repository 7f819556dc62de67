// Compiled once per instruction set, which GHEART_TARGET identifies.
#include "kernels/cells/cell_kernels.hpp"
#include "kernels/cells/reaction_step.hpp"
#include "kernels/monodomain/cpu/per_target/vector_tile.hpp"
#include "kernels/monodomain/cpu/vector_kernels.hpp"
#include "kernels/monodomain/step/lane_step.hpp"

namespace gheart {
namespace {

using Lanes = InterleavedLanes<VectorLanes>;

static_assert(sizeof(BrickLayout) == kBrickCells * sizeof(float),
              "BrickLayout must be one row in size, because prefetch_row loads it");

GHEART_KERNEL void prefetch_row(const void* array, std::int64_t brick) {
  const float* row = static_cast<const float*>(array) + brick * kBrickCells;
  __builtin_prefetch(row);
  __builtin_prefetch(row + 16);
}

/// Prefetches the neighbouring voltages that preceding bricks have not loaded: those ahead along y and z.
GHEART_KERNEL void prefetch_halo(const StepView& view, SubstepIndex substep, std::int64_t brick) {
  const LevelSubstep& phase = view.schedules[substep.tick].levels[substep.tick == 0 ? 0 : view.levels[brick]];
  const float* voltages = get_voltage_buffer<float>(view, substep.macro_step, phase.source);
  const std::int32_t* neighbours = view.layouts[brick].neighbours;
  GHEART_UNROLL
  for (int side = get_neighbour_index(0, 0, 0); side < 27; ++side) {
    const float* row = voltages + std::int64_t{neighbours[side]} * kBrickCells;
    __builtin_prefetch(row);
    if (side < get_neighbour_index(-1, -1, 1)) __builtin_prefetch(row + 16);
  }
}

GHEART_KERNEL void prefetch_brick_data(const StepView& view, SubstepIndex substep, const BrickPlan& plan) {
  const BrickLayout& layout = view.layouts[plan.brick];
  const LevelSubstep& phase = view.schedules[substep.tick].levels[plan.level];
  const Half* weights = view.stencils + std::int64_t{layout.stencil_row} * kBrickCells;
  for (int row = 0; row <= 2 * layout.link_count; ++row) __builtin_prefetch(weights + row * kBrickCells);
  prefetch_row(get_voltage_buffer<float>(view, substep.macro_step, phase.destination), plan.brick);
  if (plan.stores_currents) prefetch_row(view.held_currents, plan.brick);
  if (phase.is_last && !plan.is_resting) {
    prefetch_row(view.rest_mv, plan.brick);
    prefetch_row(view.peak_mv, plan.brick);
  }
  if (plan.dt_index < 0) return;
  __builtin_prefetch(view.cells.membrane_indices + plan.brick * kBrickCells);
  for (int row = 0; row < view.cells.state_row_count; ++row)
    prefetch_row(view.cells.states, plan.brick * view.cells.state_row_count + row);
}

/// Software pipeline over the bricks that are due. Their rows are too short and scattered for the hardware
/// prefetcher. Each tile is filled one brick ahead, because its loads straddle its stores and would otherwise
/// stall.
int step_bricks(const StepView& view, SubstepIndex substep, const std::int32_t* bricks, int brick_count) {
  std::int64_t due_bricks[kMaxBricksPerCall];
  int due_count = 0, max_level = 0;
  for (int i = 0; i < brick_count; ++i) {
    const std::int64_t brick = due_bricks[due_count] = bricks[i];
    due_count += substep.tick == 0 || view.levels[brick] >= view.schedules[substep.tick].lowest_level ? 1 : 0;
  }
  const double start_ms = get_macro_step_start_ms(view, substep.macro_step);
  const auto is_in_range = [due_count](int i)
                               __attribute__((always_inline)) { return i >= 0 && i < due_count; };
  const TickVoltages voltages(view, substep);
  VectorTile tiles[2];
  BrickPlan plans[4];
  for (int i = -8; i < due_count; ++i) {
    if (is_in_range(i + 8)) prefetch_row(view.layouts, due_bricks[i + 8]);
    if (is_in_range(i + 4)) prefetch_halo(view, substep, due_bricks[i + 4]);
    if (is_in_range(i + 2))
      prefetch_brick_data(view, substep,
                          plans[(i + 2) & 3] = plan_brick(view, substep, start_ms, due_bricks[i + 2]));
    if (is_in_range(i + 1)) tiles[(i + 1) & 1].fill(view, voltages, due_bricks[i + 1]);
    if (i < 0) continue;
    BrickPlan& plan = plans[i & 3];
    unsigned activity = 0;
    for (int lane = 0; lane < kBrickCells; lane += Lanes::kWidth)
      activity |= step_lanes<Lanes>(view, substep, plan, tiles[i & 1], lane, BuiltinReaction());
    finish_brick(view, substep, plan, activity);
    if (plan.level > max_level) max_level = plan.level;
  }
  return max_level;
}

}  // namespace

constinit const VectorKernels VectorKernels::GHEART_TARGET{gheart::step_bricks,
                                                           gheart::sum_functional_group<VectorLanes>};
// Defined here so that single cells and tissue share one compiled copy of each model.
constinit const CellKernels CellKernels::GHEART_TARGET{gheart::step_cell_batch<Lanes>};

}  // namespace gheart
