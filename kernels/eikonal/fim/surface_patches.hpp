#pragma once

#include "kernels/eikonal/fim/active_list.hpp"

namespace gheart::eikonal {

/// An edge from a to a + e that subtends an acute angle at a vertex, which is the origin.
struct Wedge {
  /// Slots of the end points.
  std::int32_t from, to;
  /// Dot products, in ms^2.
  float aa, ae, ee;
};

/// Patch policy for a surface: groups of 32 neighbouring vertices. Their wedges are too irregular to
/// vectorise, so the lane type must be scalar.
struct SurfacePatches {
  static constexpr int kMaxSweeps = 8;

  struct Scratch {
    float times_ms[kPatchPoints], next_ms[kPatchPoints];
  };

  /// CSR offsets, indexed by slot and by patch respectively, each with a final end offset.
  const std::int32_t *wedge_starts, *dependent_starts;
  const Wedge* wedges;
  const DependentPatch* dependents;

  GHEART_KERNEL int get_dependent_count(std::int32_t patch) const {
    return dependent_starts[patch + 1] - dependent_starts[patch];
  }
  GHEART_KERNEL DependentPatch get_dependent(std::int32_t patch, int index) const {
    return dependents[dependent_starts[patch] + index];
  }

  GHEART_KERNEL void prefetch_index(std::int32_t patch) const {
    prefetch_bytes(wedge_starts + std::int64_t{patch} * kPatchPoints, 1);
  }
  GHEART_KERNEL void prefetch_patch(const FastIterativeView& /*view*/, std::int32_t patch) const {
    prefetch_bytes(wedges + wedge_starts[std::int64_t{patch} * kPatchPoints], 256);
  }

  template <class Team>
  GHEART_KERNEL PatchStatus relax_patch(const Team& team, const FastIterativeView& view, std::int32_t patch,
                                        float earliest_change_ms, Scratch& scratch) const {
    using T = typename Team::Lanes;
    const std::int32_t first_slot = patch * kPatchPoints;
    team.for_each_lane([&](int lane) { scratch.times_ms[lane] = view.times_ms[first_slot + lane]; });
    const auto get_time = [&](std::int32_t slot) {
      return slot / kPatchPoints == patch ? scratch.times_ms[slot - first_slot] : view.times_ms[slot];
    };
    for (int sweep = 0; sweep < kMaxSweeps && earliest_change_ms < kInfiniteTime; ++sweep) {
      const float min_affected_ms = earliest_change_ms;
      earliest_change_ms = team.reduce_min([&](int lane) {
        const float before = scratch.times_ms[lane];
        const float after =
            compute_arrival<T>(first_slot + lane, before, min_affected_ms, view.focus_ms, get_time);
        scratch.next_ms[lane] = after;
        return T::broadcast(after < before ? after : kInfiniteTime);
      });
      team.for_each_lane([&](int lane) { scratch.times_ms[lane] = scratch.next_ms[lane]; });
    }
    const std::uint32_t changed_lanes = team.ballot([&](int lane) {
      view.relaxed_ms[first_slot + lane] = scratch.times_ms[lane];
      return scratch.times_ms[lane] < view.times_ms[first_slot + lane];
    });
    // A wedge at the surface boundary can remain obtuse, so there is no update cutoff.
    return {changed_lanes, earliest_change_ms, kInfiniteTime};
  }

 private:
  template <class T, class TimeGetter>
  GHEART_KERNEL float compute_arrival(std::int32_t slot, float time_ms, float min_affected_ms, float focus_ms,
                                      const TimeGetter& get_time) const {
    for (std::int32_t index = wedge_starts[slot]; index < wedge_starts[slot + 1]; ++index) {
      const Wedge wedge = wedges[index];
      const T from_ms = T::broadcast(get_time(wedge.from)), to_ms = T::broadcast(get_time(wedge.to));
      if (min(from_ms, to_ms).value >= time_ms || max(from_ms, to_ms).value < min_affected_ms) continue;
      const T aa = T::broadcast(wedge.aa), ae = T::broadcast(wedge.ae), ee = T::broadcast(wedge.ee),
              bb = aa + ee + 2.0 * ae;
      const CurvedFront<T> front(min(from_ms + sqrt(aa), to_ms + sqrt(bb)), T::broadcast(focus_ms));
      T level = 0.0;
      front.minimise_over_edge(level, front.compute_level(from_ms, aa), front.compute_level(to_ms, bb), aa,
                               ae, ee);
      const T candidate_ms = front.compute_time_ms(level);
      if ((candidate_ms + kTolerance * sqrt(min(aa, bb))).value < time_ms) time_ms = candidate_ms.value;
    }
    return time_ms;
  }
};

}  // namespace gheart::eikonal
