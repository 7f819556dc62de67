#pragma once

#include "kernels/eikonal/fim/active_list.hpp"

namespace gheart::eikonal {

/// A team of one thread that processes a patch's lanes sequentially. `Ops` provides the lane type and the
/// operations specific to this solver: `gather_at_offset`, `get_min_lane` and `get_mask_bits`.
template <class Ops>
struct HostTeam : Ops {
  using Lanes = typename Ops::Lanes;

  GHEART_KERNEL static bool is_leader() { return true; }

  template <class Body>
  GHEART_KERNEL static void for_each_lane(const Body& body) {
    for (int lane = 0; lane < kPatchPoints; lane += Lanes::kWidth) body(lane);
  }
  /// Calls `body(index)` for each index in [0, count).
  template <class Body>
  GHEART_KERNEL static void for_each_index(int count, const Body& body) {
    GHEART_UNROLL
    for (int index = 0; index < count; ++index) body(index);
  }
  template <class Body>
  GHEART_KERNEL static float reduce_min(const Body& body) {
    Lanes minimum = Lanes::broadcast(kInfiniteTime);
    for (int lane = 0; lane < kPatchPoints; lane += Lanes::kWidth) minimum = min(minimum, body(lane));
    return Ops::get_min_lane(minimum);
  }
  template <class Body>
  GHEART_KERNEL static std::uint32_t ballot(const Body& body) {
    std::uint32_t mask_bits = 0;
    for (int lane = 0; lane < kPatchPoints; lane += Lanes::kWidth)
      mask_bits |= Ops::get_mask_bits(body(lane)) << lane;
    return mask_bits;
  }
};

/// Runs all iterations. Must be called by every thread of an OpenMP parallel region.
template <class Team, class Patches>
void solve_on_host(const FastIterativeView& view, const Patches& patches) {
  constexpr std::int32_t kBatchSize = 32;
  const Team team;
  typename Patches::Scratch scratch;
  for (int iteration = 0, active_count = 0; (active_count = view.get_active_count(iteration)) > 0;
       ++iteration) {
    if (iteration > 0) {
#pragma omp for schedule(dynamic)
      for (std::int32_t first = 0; first < active_count; first += kBatchSize) {
        const std::int32_t end = first + kBatchSize < active_count ? first + kBatchSize : active_count;
        for (std::int32_t item_index = first; item_index < end; ++item_index) {
          if (item_index + 2 < end) patches.prefetch_index(view.get_active_patch(iteration, item_index + 2));
          if (item_index + 1 < end &&
              !view.is_deferred(iteration, view.get_active_patch(iteration, item_index + 1)))
            patches.prefetch_patch(view, view.get_active_patch(iteration, item_index + 1));
          relax_active_patch(team, view, patches, iteration, item_index, scratch);
        }
      }
    }
#pragma omp masked
    view.reset_counters_after_next(iteration);
#pragma omp for schedule(static)
    for (std::int32_t item_index = 0; item_index < active_count; ++item_index)
      publish_active_patch(team, view, patches, iteration, item_index);
  }
}

}  // namespace gheart::eikonal
