#pragma once

#include "kernels/monodomain/step/step_view.hpp"

namespace gheart {

/// The 6 x 6 x 4 voltages of a brick and its halo, as a GPU warp stores them in shared memory.
template <class Lane>
struct WarpTile {
  using Real = typename Lane::Real;
  static constexpr int kSize = 6 * 6 * 4;
  Real values[kSize];

  GHEART_KERNEL Lane load_at(int lane, int x, int y, int z) const {
    return Lane::broadcast(
        values[((lane & 3) + x + 1) + 6 * ((lane >> 2 & 3) + y + 1) + 36 * ((lane >> 4) + z + 1)]);
  }

  /// Loads the values assigned to `lane`. Bricks that are partway through a longer sub-step are interpolated
  /// in time.
  GHEART_KERNEL void fill(const StepView& view, SubstepIndex substep, std::int64_t brick, int lane) {
    GHEART_UNROLL
    for (int iteration = 0; iteration < (kSize + kBrickCells - 1) / kBrickCells; ++iteration) {
      const int i = iteration * kBrickCells + lane;
      if (i >= kSize) break;
      const int x = i % 6 - 1, y = i / 6 % 6 - 1, z = i / 36 - 1;
      const std::int64_t source_brick =
          view.layouts[brick].neighbours[get_neighbour_index(x >> 2, y >> 2, z >> 1)];
      const std::int64_t slot = source_brick * kBrickCells + ((x & 3) | (y & 3) << 2 | (z & 1) << 4);
      const LevelSubstep& phase =
          view.schedules[substep.tick].levels[substep.tick == 0 ? 0 : view.levels[source_brick]];
      Real value = get_voltage_buffer<Real>(view, substep.macro_step, phase.source)[slot];
      if (phase.elapsed_fraction != 0)
        value += phase.elapsed_fraction *
                 (get_voltage_buffer<Real>(view, substep.macro_step, phase.destination)[slot] - value);
      values[i] = value;
    }
  }
};

}  // namespace gheart
