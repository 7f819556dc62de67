#pragma once

#include <cstdint>

#include "kernels/core/bits.hpp"
#include "kernels/eikonal/arrival.hpp"

// The fast iterative method with an active list of patches (Fu, Jeong, Pan, Kirby and Whitaker 2011).
//
// An iteration has two phases. First, each active patch is relaxed using the published arrival times. Second,
// each publishes its changes and activates the patches that they can affect. The result is therefore
// independent of the patch order and the thread count.
//
// A team processes one patch: a warp on a GPU, or one CPU thread with SIMD vectors. `for_each_lane` calls a
// function for every lane (or vector of lanes) and synchronises; `reduce_min` and `ballot` also combine the
// results.
namespace gheart::eikonal {

inline constexpr int kPatchPoints = 32;

/// Result of a patch's last relaxation.
struct PatchStatus {
  /// Bit mask of the lanes with unpublished changes.
  std::uint32_t changed_lanes;
  /// The earliest time changed by the last sweep, if relaxation stopped before convergence.
  float earliest_unconverged_ms;
  /// A neighbour's new arrival time at or after this cutoff cannot affect the patch.
  float update_cutoff_ms;
};

/// A patch whose stencil reads `lanes` of another patch.
struct DependentPatch {
  std::int32_t patch;
  std::uint32_t lanes;
};

struct IterationCounters {
  std::int32_t active_count;
  /// Minimum of `pending_change_ms` over the active patches.
  float earliest_ms;
};

/// Non-owning view of the solver's arrays. All times are non-negative.
struct FastIterativeView {
  std::int32_t patch_count;
  /// [patch][lane]: the published arrival times, and the results of the last relaxation.
  float *times_ms, *relaxed_ms;
  PatchStatus* statuses;
  /// The earliest unprocessed change of each active patch; kInfiniteTime for inactive patches.
  float* pending_change_ms;
  /// [iteration % 2][patch_count]
  std::int32_t* active_lists;
  /// [iteration % 3]: counters of the current iteration, of the next, and the set being reset.
  IterationCounters* counters;
  /// A patch is deferred while its pending change is more than this after the earliest one, because its times
  /// would be overwritten.
  float window_ms;
  /// Time of the virtual point source; see CurvedFront. Not later than any source time.
  float focus_ms;

  GHEART_KERNEL std::int32_t get_active_count(int iteration) const {
    return counters[iteration % 3].active_count;
  }
  GHEART_KERNEL std::int32_t& get_active_patch(int iteration, std::int32_t item_index) const {
    return active_lists[std::int64_t{iteration % 2} * patch_count + item_index];
  }
  GHEART_KERNEL bool is_deferred(int iteration, std::int32_t patch) const {
    return pending_change_ms[patch] > counters[iteration % 3].earliest_ms + window_ms;
  }
  /// Called by exactly one thread per iteration.
  GHEART_KERNEL void reset_counters_after_next(int iteration) const {
    counters[(iteration + 2) % 3] = {0, kInfiniteTime};
  }
};

/// Atomically sets `*time_ms` to min(`*time_ms`, `candidate_ms`) and returns the previous value.
GHEART_KERNEL float atomic_fetch_min(float* time_ms, float candidate_ms) {
#ifdef __CUDA_ARCH__
  return __int_as_float(atomicMin(reinterpret_cast<int*>(time_ms), __float_as_int(candidate_ms)));
#else
  float previous_ms = 0;
  __atomic_load(time_ms, &previous_ms, __ATOMIC_RELAXED);
  while (candidate_ms < previous_ms && !__atomic_compare_exchange(time_ms, &previous_ms, &candidate_ms, true,
                                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  return previous_ms;
#endif
}

/// Prefetches `byte_count` bytes into the CPU cache. No-op on a GPU.
GHEART_KERNEL void prefetch_bytes([[maybe_unused]] const void* start, [[maybe_unused]] int byte_count) {
#ifndef __CUDA_ARCH__
  for (int offset = 0; offset < byte_count; offset += 64)
    __builtin_prefetch(static_cast<const char*>(start) + offset);
#endif
}

GHEART_KERNEL void append_to_next_list(const FastIterativeView& view, int iteration, std::int32_t patch) {
  view.get_active_patch(iteration + 1,
                        atomic_fetch_increment(&view.counters[(iteration + 1) % 3].active_count)) = patch;
}

GHEART_KERNEL void activate_patch(const FastIterativeView& view, int iteration, std::int32_t patch,
                                  float time_ms) {
  if (atomic_fetch_min(view.pending_change_ms + patch, time_ms) == kInfiniteTime)
    append_to_next_list(view, iteration, patch);
  atomic_fetch_min(&view.counters[(iteration + 1) % 3].earliest_ms, time_ms);
}

/// Phase 1 of an iteration, for entry `item_index` of the active list.
template <class Team, class Patches>
GHEART_KERNEL void relax_active_patch(const Team& team, const FastIterativeView& view, const Patches& patches,
                                      int iteration, std::int32_t item_index,
                                      typename Patches::Scratch& scratch) {
  const std::int32_t patch = view.get_active_patch(iteration, item_index);
  const float earliest_change_ms = view.pending_change_ms[patch];
  if (view.is_deferred(iteration, patch)) {
    if (!team.is_leader()) return;
    view.statuses[patch].changed_lanes = 0;
    append_to_next_list(view, iteration, patch);
    atomic_fetch_min(&view.counters[(iteration + 1) % 3].earliest_ms, earliest_change_ms);
    return;
  }
  const PatchStatus status = patches.relax_patch(team, view, patch, earliest_change_ms, scratch);
  if (!team.is_leader()) return;
  view.statuses[patch] = status;
  view.pending_change_ms[patch] = kInfiniteTime;
}

/// Phase 2 of an iteration, for entry `item_index` of the active list.
template <class Team, class Patches>
GHEART_KERNEL void publish_active_patch(const Team& team, const FastIterativeView& view,
                                        const Patches& patches, int iteration, std::int32_t item_index) {
  using T = typename Team::Lanes;
  const std::int32_t patch = view.get_active_patch(iteration, item_index);
  const PatchStatus status = view.statuses[patch];
  if (status.changed_lanes == 0) return;
  const std::int64_t first_slot = std::int64_t{patch} * kPatchPoints;
  // Iteration 0 has only phase 2, which publishes the sources.
  const float* relaxed_ms = (iteration == 0 ? view.times_ms : view.relaxed_ms) + first_slot;
  team.for_each_lane([&](int lane) { T::load(relaxed_ms + lane).store(view.times_ms + first_slot + lane); });
  if (team.is_leader() && status.earliest_unconverged_ms < kInfiniteTime)
    activate_patch(view, iteration, patch, status.earliest_unconverged_ms);
  team.for_each_index(patches.get_dependent_count(patch), [&](int index) {
    const DependentPatch dependent = patches.get_dependent(patch, index);
    float earliest_ms = kInfiniteTime;
    for (std::uint32_t lanes = dependent.lanes & status.changed_lanes; lanes != 0; lanes &= lanes - 1) {
      const float time_ms = relaxed_ms[count_trailing_zeros(lanes)];
      earliest_ms = time_ms < earliest_ms ? time_ms : earliest_ms;
    }
    if (earliest_ms < kInfiniteTime && earliest_ms < view.statuses[dependent.patch].update_cutoff_ms)
      activate_patch(view, iteration, dependent.patch, earliest_ms);
  });
}

}  // namespace gheart::eikonal
