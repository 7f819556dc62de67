#pragma once

#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <glm/vec3.hpp>

#include <limits>

namespace gheart {

/// An axis-aligned box that includes its boundary. It starts empty.
template <class Scalar>
struct BasicBox {
  using Point = glm::vec<3, Scalar>;
  using Limits = std::numeric_limits<Scalar>;
  static constexpr Scalar kUnbounded = Limits::has_infinity ? Limits::infinity() : Limits::max();

  Point low{kUnbounded};
  Point high{-kUnbounded};

  void include_point(Point point) {
    low = glm::min(low, point);
    high = glm::max(high, point);
  }
  void include_ball(Point centre, Scalar radius) {
    low = glm::min(low, centre - radius);
    high = glm::max(high, centre + radius);
  }
  bool empty() const { return !(low.x <= high.x); }
  Point size() const { return high - low; }
  Point get_centre() const { return (low + high) / Scalar{2}; }
  Scalar get_longest_side() const { return glm::max(size().x, glm::max(size().y, size().z)); }
  /// Returns 0 for a point inside.
  Scalar compute_distance(Point point) const { return glm::distance(point, glm::clamp(point, low, high)); }
};

using Box = BasicBox<double>;
/// A range of voxel indices. `high` is inclusive, so each side has `size() + 1` voxels.
using VoxelBox = BasicBox<int>;

}  // namespace gheart
