#pragma once

#include <cstring>

#include "kernels/eikonal/fim/active_list.hpp"
#include "kernels/eikonal/fim/simplex.hpp"

namespace gheart::eikonal {

/// Metric tensor that gives the squared travel time of a grid step, in ms^2: components xx, yy, zz, xy, xz
/// and yz for each lane. Zero for non-conducting cells.
struct BrickMetric {
  float components[6][kPatchPoints];
};

struct BrickAdjacency {
  /// Indexed as described at kNeighbourhoodSize. A missing brick has the sentinel index (the brick count),
  /// whose times remain kInfiniteTime.
  std::int32_t neighbours[kNeighbourhoodSize];
  /// Index of the brick's BrickCuts, or -1.
  std::int32_t cuts_index;
  /// Maximum time by which a neighbour can follow a cell and still affect its arrival. It is 0 unless
  /// anisotropy makes stencil triangles obtuse.
  float lag_ms;
};

/// The arrival times of a brick and a one-cell halo. There is one copy per x shift, so that the neighbours of
/// consecutive lanes are contiguous.
struct TimeTile {
  static constexpr int kStrideY = 4, kStrideZ = 24, kStrideX = 96, kRowCount = 24;
  static constexpr int kMaxOffset = kStrideX + kStrideY + kStrideZ;

  GHEART_KERNEL static constexpr int get_stride(int neighbour) {
    return (neighbour % 3 - 1) * kStrideX + (neighbour / 3 % 3 - 1) * kStrideY +
           (neighbour / 9 - 1) * kStrideZ;
  }
  GHEART_KERNEL static constexpr int get_tile_index(int lane) {
    return kMaxOffset + lane % 16 + lane / 16 * kStrideZ;
  }

  GHEART_KERNEL void set_row(int row, float before, const float* row_values, float after) {
    float* const start = values + row * kStrideY;
    start[0] = before;
    std::memcpy(start + 1, row_values, 3 * sizeof(float));
    std::memcpy(start + kStrideX, row_values, 4 * sizeof(float));
    std::memcpy(start + 2 * kStrideX, row_values + 1, 3 * sizeof(float));
    start[2 * kStrideX + 3] = after;
  }

  float values[3 * kStrideX];
};

/// For each neighbour offset, the bit mask of the lanes whose link to that neighbour is cut.
struct BrickCuts {
  GHEART_KERNEL static constexpr int get_index(int stride) { return (stride + TimeTile::kMaxOffset) / 4; }
  std::uint32_t lanes[TimeTile::kMaxOffset / 2 + 1];
};

/// Patch policy for a brick grid: one patch per brick.
struct BrickPatches {
  /// Further sweeps would use halo times that the neighbouring patches are about to change.
  static constexpr int kMaxSweeps = 2;

  struct Scratch {
    alignas(64) TimeTile tile;
    /// Travel times of the first 13 links; the other 13 are symmetric.
    alignas(64) float links_ms[kCentreIndex][kPatchPoints];
    alignas(64) float times_ms[kPatchPoints];
  };

  const BrickMetric* metrics;
  const BrickAdjacency* adjacencies;
  const BrickCuts* cuts;

  GHEART_KERNEL int get_dependent_count(std::int32_t /*brick*/) const { return kNeighbourhoodSize; }
  GHEART_KERNEL DependentPatch get_dependent(std::int32_t brick, int side) const {
    const int x = side % 3, y = side / 3 % 3, z = side / 9;
    const std::uint32_t lanes = (x == 1 ? ~0U : 0x11111111U << 3 * (x / 2)) &
                                (y == 1 ? ~0U : 0x000f000fU << 6 * y) & (z == 1 ? ~0U : 0xffffU << 8 * z);
    return {adjacencies[brick].neighbours[side], side == kCentreIndex ? 0 : lanes};
  }

  /// The active list has poor locality, so the CPU calls `prefetch_index` two patches ahead and
  /// `prefetch_patch` one ahead.
  GHEART_KERNEL void prefetch_index(std::int32_t brick) const {
    prefetch_bytes(adjacencies + brick, sizeof(BrickAdjacency));
  }
  GHEART_KERNEL void prefetch_patch(const FastIterativeView& view, std::int32_t brick) const {
    constexpr int kTimesBytes = kPatchPoints * sizeof(float);
    prefetch_bytes(metrics + brick, sizeof(BrickMetric));
    prefetch_bytes(view.relaxed_ms + std::int64_t{brick} * kPatchPoints, kTimesBytes);
    for (const std::int64_t neighbour : adjacencies[brick].neighbours)
      prefetch_bytes(view.times_ms + neighbour * kPatchPoints, kTimesBytes);
  }

  /// Runs Jacobi sweeps over a brick whose halo has changed at times >= `earliest_change_ms`.
  template <class Team>
  GHEART_KERNEL PatchStatus relax_patch(const Team& team, const FastIterativeView& view, std::int32_t brick,
                                        float earliest_change_ms, Scratch& scratch) const {
    using T = typename Team::Lanes;
    const BrickMetric& metric = metrics[brick];
    const BrickAdjacency& adjacency = adjacencies[brick];
    const BrickCuts* const brick_cuts = adjacency.cuts_index < 0 ? nullptr : cuts + adjacency.cuts_index;
    const std::int64_t first_slot = std::int64_t{brick} * kPatchPoints;
    team.for_each_index(TimeTile::kRowCount, [&](int row) { fill_row(scratch.tile, view, adjacency, row); });
    team.for_each_lane(
        [&](int lane) { T::load(view.times_ms + first_slot + lane).store(scratch.times_ms + lane); });
    std::uint32_t computed_lanes = 0;
    for (int sweep = 0; sweep < kMaxSweeps && earliest_change_ms < kInfiniteTime; ++sweep) {
      const T min_affected_ms = T::broadcast(earliest_change_ms - adjacency.lag_ms);
      earliest_change_ms = team.reduce_min([&](int lane) {
        const T before = T::load(scratch.times_ms + lane);
        const auto update_mask =
            T::mask_and(before > min_affected_ms, T::load(metric.components[0] + lane) > 0.0);
        if (!T::any_of(update_mask)) return T::broadcast(kInfiniteTime);
        if ((computed_lanes >> lane & 1U) == 0) compute_link_times<T>(metric, lane, scratch);
        computed_lanes |= 1U << lane;
        const T after = compute_arrival<Team>(metric, brick_cuts, scratch, view.focus_ms, lane, update_mask);
        const auto is_improved =
            T::mask_and(update_mask, after + kTolerance * get_min_step_ms<T>(scratch, lane) < before);
        T::select(is_improved, after, before).store(scratch.times_ms + lane);
        return T::select(is_improved, after, T::broadcast(kInfiniteTime));
      });
      if (earliest_change_ms < kInfiniteTime)
        team.for_each_index(8, [&](int row) { refresh_row(scratch, row); });
    }
    const std::uint32_t changed_lanes = team.ballot([&](int lane) {
      const T after = T::load(scratch.times_ms + lane);
      after.store(view.relaxed_ms + first_slot + lane);
      return after < T::load(view.times_ms + first_slot + lane);
    });
    const float latest_ms = -team.reduce_min([&](int lane) {
      return T::select(T::load(metric.components[0] + lane) > 0.0, -T::load(scratch.times_ms + lane), 0.0);
    });
    return {changed_lanes, earliest_change_ms, latest_ms + adjacency.lag_ms};
  }

 private:
  GHEART_KERNEL static void fill_row(TimeTile& tile, const FastIterativeView& view,
                                     const BrickAdjacency& adjacency, int row) {
    const int y = row % 6 - 1, z = row / 6 - 1;
    const std::int32_t* const bricks = adjacency.neighbours + get_neighbour_index(0, y >> 2, z >> 1);
    const float* const times = view.times_ms + 4 * (y & 3) + 16 * (z & 1);
    tile.set_row(row, times[std::int64_t{bricks[-1]} * kPatchPoints + 3],
                 times + std::int64_t{bricks[0]} * kPatchPoints,
                 times[std::int64_t{bricks[1]} * kPatchPoints]);
  }

  GHEART_KERNEL static void refresh_row(Scratch& scratch, int brick_row) {
    const int row = 7 + brick_row % 4 + brick_row / 4 * 6;
    const float* const start = scratch.tile.values + row * TimeTile::kStrideY;
    scratch.tile.set_row(row, start[0], scratch.times_ms + 4 * brick_row, start[2 * TimeTile::kStrideX + 3]);
  }

  template <class T>
  GHEART_KERNEL static Simplex<T> make_initial_simplex(const BrickMetric& metric, int lane) {
    const auto& components = metric.components;
    return {T::load(components[0] + lane),
            T::load(components[1] + lane),
            T::load(components[2] + lane),
            T::load(components[3] + lane),
            T::load(components[4] + lane),
            T::load(components[5] + lane),
            TimeTile::kStrideX,
            TimeTile::kStrideY,
            TimeTile::kStrideZ};
  }

  template <class T>
  GHEART_KERNEL static void compute_link_times(const BrickMetric& metric, int lane, Scratch& scratch) {
    const Simplex<T> m = make_initial_simplex<T>(metric, lane);
    GHEART_UNROLL
    for (int link = 0; link < kCentreIndex; ++link) {
      const int x = link % 3 - 1, y = link / 3 % 3 - 1, z = link / 9 - 1;
      T squared = z != 0 ? m.cc : y != 0 ? m.bb : m.aa;
      if (z != 0 && y != 0) squared = squared + (m.bb + 2.0 * y * z * m.bc);
      if (z != 0 && x != 0) squared = squared + (m.aa + 2.0 * x * z * m.ac);
      if (y != 0 && x != 0) squared = squared + (z != 0 ? 2.0 * x * y * m.ab : m.aa + 2.0 * x * y * m.ab);
      sqrt(squared).store(scratch.links_ms[link] + lane);
    }
  }

  /// Returns the minimum travel time of a step along a grid axis.
  template <class T>
  GHEART_KERNEL static T get_min_step_ms(const Scratch& scratch, int lane) {
    return min(T::load(scratch.links_ms[kCentreIndex - 1] + lane),
               min(T::load(scratch.links_ms[kCentreIndex - 3] + lane),
                   T::load(scratch.links_ms[kCentreIndex - 9] + lane)));
  }

  template <class Team, class T = typename Team::Lanes>
  GHEART_KERNEL static T compute_arrival(const BrickMetric& metric, const BrickCuts* cuts,
                                         const Scratch& scratch, float focus_ms, int lane,
                                         typename T::Mask update_mask) {
    // A link that arrives later than the best by this fraction of a step is treated as missing.
    constexpr double kLateLinkMargin = 0.5;
    const float* const centre = scratch.tile.values + TimeTile::get_tile_index(lane);
    const T infinite_time = T::broadcast(kInfiniteTime);
    T links_ms[kNeighbourhoodSize];
    GHEART_UNROLL
    for (int neighbour = 0; neighbour < kNeighbourhoodSize; ++neighbour) {
      links_ms[neighbour] =
          neighbour == kCentreIndex
              ? infinite_time
              : T::load(centre + TimeTile::get_stride(neighbour)) +
                    T::load(scratch.links_ms[neighbour < kCentreIndex ? neighbour
                                                                      : kNeighbourhoodSize - 1 - neighbour] +
                            lane);
    }
    if (cuts != nullptr) {
      GHEART_UNROLL
      for (int neighbour = 0; neighbour < kNeighbourhoodSize; ++neighbour) {
        const std::uint32_t cut_lanes = cuts->lanes[BrickCuts::get_index(TimeTile::get_stride(neighbour))];
        links_ms[neighbour] = T::select(T::make_mask(cut_lanes >> lane), infinite_time, links_ms[neighbour]);
      }
    }
    T best_ms = infinite_time;
    GHEART_UNROLL
    for (int neighbour = 0; neighbour < kNeighbourhoodSize; neighbour += 3)
      best_ms = min(best_ms, min(links_ms[neighbour], min(links_ms[neighbour + 1], links_ms[neighbour + 2])));
    update_mask = T::mask_and(update_mask, best_ms < infinite_time);
    if (!T::any_of(update_mask)) return infinite_time;
    const Direction<T> guess =
        estimate_direction(links_ms, best_ms + kLateLinkMargin * get_min_step_ms<T>(scratch, lane));
    const T arrival_ms = compute_simplex_arrival(
        make_initial_simplex<T>(metric, lane), guess, CurvedFront<T>(best_ms, T::broadcast(focus_ms)),
        update_mask, [&](T stride) {
          const T time_ms = Team::gather_at_offset(centre, stride);
          return cuts == nullptr ? time_ms : T::select(is_cut(*cuts, stride, lane), infinite_time, time_ms);
        });
    return T::select(update_mask, arrival_ms, infinite_time);
  }

  template <class T>
  GHEART_KERNEL static typename T::Mask is_cut(const BrickCuts& cuts, T stride, int lane) {
    float strides[T::kWidth];
    stride.store(strides);
    std::uint32_t bits = 0;
    for (int i = 0; i < T::kWidth; ++i)
      bits |= (cuts.lanes[BrickCuts::get_index(static_cast<int>(strides[i]))] >> (lane + i) & 1U) << i;
    return T::make_mask(bits);
  }
};

}  // namespace gheart::eikonal
