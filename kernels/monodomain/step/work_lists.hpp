#pragma once

#include "kernels/monodomain/step/brick_plan.hpp"

namespace gheart {

/// A set of bricks, with per-level lists of those that step after the first tick. The lists are filled during
/// the first tick, and their order does not affect results.
struct WorkLists {
  /// Null means the bricks [0, member_count).
  const std::int32_t* members;
  std::int64_t member_count;
  /// [level - 1][member_count]
  std::int32_t* bricks;
  /// Length of each level's list.
  std::int32_t* counts;

  GHEART_KERNEL void append_brick(SubstepIndex substep, const BrickPlan& plan) const {
    if (substep.tick > 0 || plan.level == 0) return;
    bricks[(plan.level - 1) * member_count + atomic_fetch_increment(counts + plan.level)] =
        static_cast<std::int32_t>(plan.brick);
  }

  /// Returns the brick of work item `item_index` at `tick`, or -1 past the end.
  GHEART_KERNEL std::int64_t get_brick(const StepView& view, int tick, std::int64_t item_index) const {
    if (view.schedules[tick].lowest_level == 0)
      return item_index >= member_count ? -1 : members != nullptr ? members[item_index] : item_index;
    for (int level = view.schedules[tick].lowest_level; level < view.level_count; ++level) {
      if (item_index < counts[level]) return bricks[(level - 1) * member_count + item_index];
      item_index -= counts[level];
    }
    return -1;
  }
};

}  // namespace gheart
