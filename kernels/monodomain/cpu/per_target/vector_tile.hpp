#pragma once

#include "kernels/core/bits.hpp"
#include "kernels/monodomain/step/step_view.hpp"
#include "kernels/simd/interleaved_lanes.hpp"
#include "kernels/simd/vector_lanes.hpp"

namespace gheart {
namespace {

/// Source and destination voltage buffers of each level at one tick.
struct TickVoltages {
  GHEART_KERNEL TickVoltages(const StepView& view, SubstepIndex substep)
      : tick(view.schedules[substep.tick]), is_first_tick(substep.tick == 0) {
    for (int level = 0; level < view.level_count; ++level) {
      from[level] = get_voltage_buffer<float>(view, substep.macro_step, tick.levels[level].source);
      to[level] = get_voltage_buffer<float>(view, substep.macro_step, tick.levels[level].destination);
    }
  }

  const SubstepSchedule& tick;
  bool is_first_tick;
  const float *from[kMaxLevels], *to[kMaxLevels];
};

/// The voltages of a brick and its halo, stored once per x shift so that each stencil offset is one vector
/// load.
class VectorTile {
 public:
  GHEART_KERNEL InterleavedLanes<VectorLanes> load_at(int lane, int x, int y, int z) const {
    return {load_vector_at(lane, x, y, z), load_vector_at(lane + VectorLanes::kWidth, x, y, z)};
  }

  GHEART_KERNEL void fill(const StepView& view, const TickVoltages& tick_voltages, std::int64_t brick) {
    if (view.layouts[brick].link_count == 3) {
      fill_for_stencil<true>(view, tick_voltages, brick);
    } else {
      fill_for_stencil<false>(view, tick_voltages, brick);
    }
  }

 private:
  GHEART_KERNEL VectorLanes load_vector_at(int lane, int x, int y, int z) const {
    return VectorLanes::load(values_[x + 1][(lane >> 4) + z + 1] + (lane & 15) + 4 * (y + 1));
  }

  template <bool kAxesOnly>
  GHEART_KERNEL void fill_for_stencil(const StepView& view, const TickVoltages& tick_voltages,
                                      std::int64_t brick) {
    const float* sources[27];
    const std::int32_t* neighbours = view.layouts[brick].neighbours;
    if (tick_voltages.is_first_tick) {
      GHEART_UNROLL
      for (int i = 0; i < 27; ++i)
        sources[i] = tick_voltages.from[0] + std::int64_t{neighbours[i]} * kBrickCells;
    } else {
      // Which neighbours have a lower level is unpredictable, so they are collected in a bit mask without
      // branching.
      std::uint32_t interpolation_mask = 0;
      find_sources<0, kAxesOnly ? 1 : 2>(view, tick_voltages, neighbours, sources, interpolation_mask);
      if (view.layouts[brick].link_count > 9)
        find_sources<3, 3>(view, tick_voltages, neighbours, sources, interpolation_mask);
      for (; interpolation_mask != 0; interpolation_mask &= interpolation_mask - 1) {
        const int i = count_trailing_zeros(interpolation_mask);
        sources[i] =
            interpolate_brick(tick_voltages, view.levels[neighbours[i]], neighbours[i], interpolated_[i]);
      }
    }
    GHEART_UNROLL
    for (int z = -1; z <= 2; ++z) {
      const bool is_own_layer = z >> 1 == 0;
      const float* const* layer = sources + get_neighbour_index(0, 0, z >> 1);
      const int plane = 16 * (z & 1);
      GHEART_UNROLL
      for (int lane = 0; lane < 16; lane += VectorLanes::kWidth)
        copy_rows<VectorLanes::Tag>(layer, plane + lane, z, 4 + lane, is_own_layer || !kAxesOnly);
      if (is_own_layer || !kAxesOnly) {
        copy_rows<hn::Full128<float>>(layer - 3, plane + 12, z, 0, !kAxesOnly);
        copy_rows<hn::Full128<float>>(layer + 3, plane, z, 20, !kAxesOnly);
      }
    }
  }

  /// Finds the voltages of the neighbours that are offset along `kMinAxisCount` to `kMaxAxisCount` axes. No
  /// link reaches the neighbours offset along more axes, so their sources are zeros.
  template <int kMinAxisCount, int kMaxAxisCount>
  GHEART_KERNEL static void find_sources(const StepView& view, const TickVoltages& tick_voltages,
                                         const std::int32_t* neighbours, const float** sources,
                                         std::uint32_t& interpolation_mask) {
    GHEART_UNROLL
    for (int i = 0; i < 27; ++i) {
      const int axis_count = (i % 3 != 1) + (i / 3 % 3 != 1) + (i / 9 != 1);
      if (axis_count > kMaxAxisCount) sources[i] = kZeroVoltages;
      if (axis_count < kMinAxisCount || axis_count > kMaxAxisCount) continue;
      const int level = view.levels[neighbours[i]];
      sources[i] = tick_voltages.from[level] + std::int64_t{neighbours[i]} * kBrickCells;
      interpolation_mask |= std::uint32_t{level < tick_voltages.tick.lowest_level} << i;
    }
  }

  /// Interpolates in time the voltages of a brick that is partway through a longer sub-step.
  GHEART_KERNEL static const float* interpolate_brick(const TickVoltages& tick_voltages, int level,
                                                      std::int64_t brick, float* interpolated) {
    const float *from = tick_voltages.from[level] + brick * kBrickCells,
                *to = tick_voltages.to[level] + brick * kBrickCells;
    const VectorLanes elapsed_fraction =
        VectorLanes::broadcast(tick_voltages.tick.levels[level].elapsed_fraction);
    GHEART_UNROLL
    for (int lane = 0; lane < kBrickCells; lane += VectorLanes::kWidth) {
      const VectorLanes before = VectorLanes::load(from + lane);
      (before + elapsed_fraction * (VectorLanes::load(to + lane) - before)).store(interpolated + lane);
    }
    return interpolated;
  }

  /// Copies rows of 4 voltages from a brick and, if `copy_shifted` is set, the same rows shifted by -1 and +1
  /// along x.
  template <class Tag>
  GHEART_KERNEL void copy_rows(const float* const* brick, int lane, int z, int offset, bool copy_shifted) {
    const auto unshifted = hn::LoadU(Tag(), brick[0] + lane);
    hn::StoreU(unshifted, Tag(), values_[1][z + 1] + offset);
    if (!copy_shifted) return;
    hn::StoreU(hn::CombineShiftRightBytes<12>(Tag(), unshifted, hn::LoadU(Tag(), brick[-1] + lane)), Tag(),
               values_[0][z + 1] + offset);
    hn::StoreU(hn::CombineShiftRightBytes<4>(Tag(), hn::LoadU(Tag(), brick[1] + lane), unshifted), Tag(),
               values_[2][z + 1] + offset);
  }

  static constexpr float kZeroVoltages[kBrickCells] = {};
  alignas(64) float interpolated_[27][kBrickCells];
  /// [shift along x][z][4 y + x]
  float values_[3][4][24];
};

}  // namespace
}  // namespace gheart
