#pragma once

#include <cmath>

#include "kernels/core/portable.hpp"

// Local solver: the arrival time at a point, given the times at the corners of an opposite edge or triangle.
// Lengths are measured as travel times, so anisotropy enters only through the dot product and the front has
// unit speed.
namespace gheart::eikonal {

inline constexpr float kInfiniteTime = INFINITY;
/// An improvement smaller than this fraction of a grid step's travel time is discarded, and activates no
/// neighbour.
inline constexpr double kTolerance = 1e-3;

/// Models the front as a sphere emitted from a point at `focus_ms`. This is exact for a point source, where a
/// planar front has its largest error, and tends to the planar front with distance.
///
/// With t = time - guess_ms and curvature k, define the level z = t + k (t^2 - l^2) / 2 for a corner at
/// distance l. For such a sphere z is linear in space, and its gradient g satisfies |g|^2 = 1 + 2 k z at the
/// point.
template <class T>
struct CurvedFront {
  T guess_ms, curvature;

  GHEART_KERNEL CurvedFront(T guess, T focus_ms) : guess_ms(guess), curvature(1.0 / (guess - focus_ms)) {}

  GHEART_KERNEL T compute_level(T arrival_ms, T length_squared) const {
    const T t = arrival_ms - guess_ms;
    return t + 0.5 * curvature * (t * t - length_squared);
  }
  GHEART_KERNEL T compute_time_ms(T front_level) const {
    return guess_ms + 2.0 * front_level / (1.0 + sqrt(max(1.0 + 2.0 * curvature * front_level, 0.0)));
  }

  /// Returns the increase in level from the foot of the perpendicular on a line or plane to the point.
  /// `slope_squared` is the squared gradient within that line or plane. Returns NaN if there is no solution.
  GHEART_KERNEL T compute_level_rise(T foot_level, T height_squared, T slope_squared) const {
    const T curvature_term = curvature * height_squared;
    return curvature_term + sqrt(curvature_term * curvature_term +
                                 height_squared * (1.0 + 2.0 * curvature * foot_level - slope_squared));
  }

  /// Reduces `min_level` to the level of the ray through the edge from a to a + e, if that ray passes between
  /// the end points. The point is the origin; `aa`, `ae` and `ee` are dot products.
  GHEART_KERNEL void minimise_over_edge(T& min_level, T from_level, T to_level, T aa, T ae, T ee) const {
    const T inverse_ee = 1.0 / ee, level_change = to_level - from_level;
    const T foot = -ae * inverse_ee, slope = level_change * inverse_ee;
    const T height_squared = aa + foot * ae, foot_level = from_level + foot * level_change;
    const T level_rise = compute_level_rise(foot_level, height_squared, slope * level_change);
    // The ray crosses the edge at parameter edge_position / level_rise.
    const T edge_position = foot * level_rise - slope * height_squared;
    min_level = T::select(T::mask_and(edge_position > 0.0, level_rise > edge_position),
                          min(min_level, foot_level + level_rise), min_level);
  }
};

}  // namespace gheart::eikonal
