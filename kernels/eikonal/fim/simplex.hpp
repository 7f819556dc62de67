#pragma once

#include "kernels/eikonal/arrival.hpp"
#include "kernels/grid/brick_grid.hpp"

// The 26 neighbours of a grid point are the corners of 48 triangles that enclose it. The triangle through
// which the ray arrives is found by an initial estimate and a short walk, instead of an exhaustive search.
namespace gheart::eikonal {

template <class T>
struct Direction {
  T a, b, c;
};

/// The triangle with corners a, a + b and a + b + c, where a, b and c are steps along the three axes.
template <class T>
struct Simplex {
  /// Dot products of the steps, in ms^2.
  T aa, bb, cc, ab, ac, bc;
  /// Stride of each step in the array of times.
  T stride_a, stride_b, stride_c;

  /// Changes to the triangle that `direction` points at. `direction` is expressed in the current basis a, b,
  /// c.
  GHEART_KERNEL void orient_towards(Direction<T> direction) {
    const T sign_a = sign(direction.a), sign_b = sign(direction.b), sign_c = sign(direction.c);
    ab = ab * sign_a * sign_b;
    ac = ac * sign_a * sign_c;
    bc = bc * sign_b * sign_c;
    stride_a = stride_a * sign_a;
    stride_b = stride_b * sign_b;
    stride_c = stride_c * sign_c;
    direction = {abs(direction.a), abs(direction.b), abs(direction.c)};
    order_steps(direction.a, direction.b, aa, bb, ac, bc, stride_a, stride_b);
    order_steps(direction.b, direction.c, bb, cc, ab, ac, stride_b, stride_c);
    order_steps(direction.a, direction.b, aa, bb, ac, bc, stride_a, stride_b);
  }

  /// Squared distances to the second and third corners.
  GHEART_KERNEL T get_second_distance_squared() const { return aa + bb + 2.0 * ab; }
  GHEART_KERNEL T get_third_distance_squared() const {
    return get_second_distance_squared() + cc + 2.0 * (ac + bc);
  }

  /// Returns the level at the point of the front through the three corners, and sets `ray_direction` to the
  /// direction from which the ray arrives.
  GHEART_KERNEL T intersect_plane(const CurvedFront<T>& front, const T (&levels)[3],
                                  Direction<T>& ray_direction) const {
    const T inverse = 1.0 / (bb * cc - bc * bc);
    const T foot_b = (bc * ac - cc * ab) * inverse, foot_c = (bc * ab - bb * ac) * inverse;
    const T change_b = levels[1] - levels[0], change_c = levels[2] - levels[1];
    const T slope_b = (cc * change_b - bc * change_c) * inverse;
    const T slope_c = (bb * change_c - bc * change_b) * inverse;
    const T height_squared = aa + foot_b * ab + foot_c * ac;
    const T foot_level = levels[0] + foot_b * change_b + foot_c * change_c;
    const T level_rise =
        front.compute_level_rise(foot_level, height_squared, slope_b * change_b + slope_c * change_c);
    ray_direction = {level_rise, foot_b * level_rise - slope_b * height_squared,
                     foot_c * level_rise - slope_c * height_squared};
    return foot_level + level_rise;
  }

  GHEART_KERNEL void minimise_over_edges(const CurvedFront<T>& front, const T (&levels)[3], T& level) const {
    front.minimise_over_edge(level, levels[0], levels[1], aa, ab, bb);
    front.minimise_over_edge(level, levels[1], levels[2], get_second_distance_squared(), ac + bc, cc);
    front.minimise_over_edge(level, levels[0], levels[2], aa, ab + ac, bb + cc + 2.0 * bc);
  }

 private:
  GHEART_KERNEL static T sign(T value) { return T::select(value < 0.0, -1.0, 1.0); }
  GHEART_KERNEL static void swap_if(typename T::Mask mask, T& a, T& b) {
    const T first = T::select(mask, b, a);
    b = T::select(mask, a, b);
    a = first;
  }
  /// Swaps two steps if the second has the larger direction component.
  GHEART_KERNEL static void order_steps(T& component, T& next_component, T& length_squared,
                                        T& next_length_squared, T& dot_third, T& next_dot_third, T& stride,
                                        T& next_stride) {
    const auto mask = component < next_component;
    swap_if(mask, component, next_component);
    swap_if(mask, length_squared, next_length_squared);
    swap_if(mask, dot_third, next_dot_third);
    swap_if(mask, stride, next_stride);
  }
};

/// Returns a direction (x, y, z) into the triangle with the minimum sum of straight-link arrival times at its
/// corners. Times are capped at `latest_ms`, so that a triangle with a missing corner can still be selected
/// for its edge.
template <class T>
GHEART_KERNEL Direction<T> estimate_direction(const T (&links_ms)[kNeighbourhoodSize], T latest_ms) {
  // The sum of a triangle's corner offsets, with components in [-3, 3], is encoded as one base-8 number.
  T best_ms = T::broadcast(kInfiniteTime), best_code = 0.0;
  GHEART_UNROLL
  for (int edge_index = 0; edge_index < 12; ++edge_index) {
    // Four triangles share each neighbour that is offset along two axes, i and j.
    const int k = edge_index / 4, i = (k + 1) % 3, j = (k + 2) % 3;
    const int sign_i = edge_index % 2 * 2 - 1, sign_j = (edge_index & 2) - 1;
    const int step_i = sign_i * (1 + 2 * i * i), step_j = sign_j * (1 + 2 * j * j), step_k = 1 + 2 * k * k;
    const int code_i = sign_i * (1 << 3 * i), code_j = sign_j * (1 << 3 * j), code_k = 1 << 3 * k;
    const int edge_neighbour = kCentreIndex + step_i + step_j;
    const T &along_i = links_ms[kCentreIndex + step_i], &along_j = links_ms[kCentreIndex + step_j];
    const T &above = links_ms[edge_neighbour + step_k], &below = links_ms[edge_neighbour - step_k];
    const T sum_ms = min(min(along_i, along_j), latest_ms) + min(links_ms[edge_neighbour], latest_ms) +
                     min(min(above, below), latest_ms);
    const T code = T::select(along_i < along_j, 3 * code_i + 2 * code_j, 2 * code_i + 3 * code_j) +
                   T::select(above < below, code_k, -code_k);
    best_code = T::select(sum_ms < best_ms, code, best_code);
    best_ms = min(sum_ms, best_ms);
  }
  const T z = floor(best_code * (1.0 / 64) + 0.5), remainder = best_code - 64.0 * z;
  const T y = floor(remainder * (1.0 / 8) + 0.5);
  return {remainder - 8.0 * y, y, z};
}

/// Returns the earliest arrival time through the triangles. `get_time(stride)` returns the time at that array
/// offset, or kInfiniteTime. The result is valid only for the lanes in `update_mask`.
template <class T, class TimeGetter>
GHEART_KERNEL T compute_simplex_arrival(Simplex<T> simplex, Direction<T> ray_direction,
                                        const CurvedFront<T>& front, typename T::Mask update_mask,
                                        const TimeGetter& get_time) {
  // For a planar front one move reaches the correct triangle. If a curved front points back, the ray crosses
  // the shared edge.
  constexpr int kMaxAttemptCount = 2;
  // The level is 0 at the initial guess, which is the earliest straight link.
  T level = 0.0, levels[3];
  T unresolved = T::select(update_mask, 1.0, 0.0);
  for (int attempt = 0; attempt < kMaxAttemptCount; ++attempt) {
    simplex.orient_towards(ray_direction);
    const T second_stride = simplex.stride_a + simplex.stride_b;
    levels[0] = front.compute_level(get_time(simplex.stride_a), simplex.aa);
    levels[1] = front.compute_level(get_time(second_stride), simplex.get_second_distance_squared());
    levels[2] =
        front.compute_level(get_time(second_stride + simplex.stride_c), simplex.get_third_distance_squared());
    const T crossing = simplex.intersect_plane(front, levels, ray_direction);
    const auto is_inside =
        T::mask_and(T::mask_and(ray_direction.c >= 0.0, ray_direction.b >= ray_direction.c),
                    ray_direction.a >= ray_direction.b);
    level = T::select(is_inside, min(level, crossing), level);
    unresolved = T::select(is_inside, 0.0, unresolved);
    // If no front passes through the triangle, keep the triangle so that its edges are tested.
    const auto should_move = T::mask_and(unresolved > 0.0, ray_direction.a > 0.0);
    if (!T::any_of(should_move)) break;
    ray_direction = {T::select(should_move, ray_direction.a, 3.0),
                     T::select(should_move, ray_direction.b, 2.0),
                     T::select(should_move, ray_direction.c, 1.0)};
  }
  if (T::any_of(unresolved > 0.0)) {
    T edge_level = level;
    simplex.minimise_over_edges(front, levels, edge_level);
    level = T::select(unresolved > 0.0, edge_level, level);
  }
  return front.compute_time_ms(level);
}

}  // namespace gheart::eikonal
