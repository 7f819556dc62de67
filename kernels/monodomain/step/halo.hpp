#pragma once

#include "kernels/monodomain/step/brick_plan.hpp"

// A subdomain solver stores ghost copies of the adjacent bricks of other subdomains. Ghosts follow the owned
// bricks, and have only voltages, a level and neighbours. After each tick, the ghosts of the bricks that
// stepped are updated.
namespace gheart {

/// Value of `SubstepIndex::tick` for the initial exchange, which updates every ghost.
inline constexpr int kBeforeTicks = -1;

/// The data that a neighbouring rank needs from one sub-step of one brick.
struct HaloRecord {
  float voltages[kBrickCells];
  /// The brick's index in its neighbour's export list, minus this record's index in the message.
  std::int32_t index_shift;
  std::uint8_t level;
  bool requests_base_step;
  /// Cleared on unpacking, so that a partial message needs no record count.
  bool is_pending;
};

/// A brick that is exported to one neighbouring rank.
struct HaloExport {
  std::int32_t brick;
  std::int32_t neighbour_index;
  /// Index of that neighbour's first export, which is also the offset of its message in `HaloView::outgoing`.
  std::int32_t first_export;
};

struct HaloView {
  std::int32_t export_count, ghost_count;
  const HaloExport* exports;
  /// Send buffer with capacity for every export, and the record count of each neighbour's message.
  HaloRecord* outgoing;
  std::int32_t* record_counts;
  /// Receive buffer with capacity for every ghost.
  HaloRecord* incoming;
};

GHEART_KERNEL bool has_stepped(const StepView& view, int tick, std::int64_t brick) {
  return tick == kBeforeTicks || view.levels[brick] >= view.schedules[tick].lowest_level;
}

template <class Real>
GHEART_KERNEL Real* get_latest_voltages(const StepView& view, SubstepIndex substep, std::int64_t brick,
                                        int level) {
  const VoltageBuffer buffer =
      substep.tick == kBeforeTicks ? kStartBuffer : view.schedules[substep.tick].levels[level].destination;
  return get_voltage_buffer<Real>(view, substep.macro_step, buffer) + brick * kBrickCells;
}

/// Writes `kLaneCount` lanes of an exported brick to record `record_index` of its message.
template <class Real, int kLaneCount>
GHEART_KERNEL void pack_lanes(const StepView& view, const HaloView& halo, SubstepIndex substep,
                              int export_index, int record_index, int lane) {
  const HaloExport source = halo.exports[export_index];
  const std::uint8_t level = view.levels[source.brick];
  HaloRecord& record = halo.outgoing[source.first_export + record_index];
  const Real* __restrict__ voltages = get_latest_voltages<Real>(view, substep, source.brick, level);
  float* __restrict__ packed = record.voltages;
  for (int i = lane; i < lane + kLaneCount; ++i) packed[i] = static_cast<float>(voltages[i]);
  if (lane != 0) return;
  record.index_shift = export_index - source.first_export - record_index;
  record.level = level;
  record.requests_base_step = substep.tick != kBeforeTicks && view.multirate &&
                              view.schedules[substep.tick].levels[level].is_last &&
                              (view.statuses[source.brick].activity & kNeighboursNeedBaseStep) != 0;
  record.is_pending = true;
}

/// Copies `kLaneCount` lanes of a pending incoming record to its ghost brick.
template <class Real, int kLaneCount>
GHEART_KERNEL void unpack_lanes(const StepView& view, const HaloView& halo, SubstepIndex substep,
                                int record_index, int lane) {
  const HaloRecord& record = halo.incoming[record_index];
  const std::int64_t ghost = view.brick_count + record_index + record.index_shift;
  Real* __restrict__ voltages = get_latest_voltages<Real>(view, substep, ghost, record.level);
  const float* __restrict__ packed = record.voltages;
  for (int i = lane; i < lane + kLaneCount; ++i) voltages[i] = packed[i];
  if (lane != 0) return;
  view.levels[ghost] = record.level;
  if (record.requests_base_step) request_neighbour_base_steps(view, substep, ghost);
}

}  // namespace gheart
