#pragma once

#include <array>

#include "kernels/grid/brick_grid.hpp"

// Geometry of the links between grid points.
namespace gheart {

using Vector3 = std::array<double, 3>;

template <class A, class B>
constexpr double dot3(const A& a, const B& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline Vector3 cross3(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// Direction 2 k is along link k, and direction 2 k + 1 is opposite to it.
inline constexpr int kDirectionCount = 2 * kLinkCount;

constexpr Index3 get_direction_offset(int direction) {
  const Index3& link = kLinkOffsets[direction / 2];
  return direction % 2 == 0 ? link : Index3{-link[0], -link[1], -link[2]};
}

/// Returns the direction of an offset with components in {-1, 0, 1}; -1 for the zero offset.
inline int get_direction_index(const Index3& offset) {
  static constexpr auto kTable = [] {
    std::array<int, kNeighbourhoodSize> table{};
    table[kCentreIndex] = -1;
    for (int direction = 0; direction < kDirectionCount; ++direction) {
      const Index3 link_offset = get_direction_offset(direction);
      table[get_neighbour_index(link_offset)] = direction;
    }
    return table;
  }();
  return kTable[get_neighbour_index(offset)];
}

/// The stencil of the tensor a a^T. The energy (a . grad V)^2 is evaluated on the grid tetrahedron that `a`
/// points into, whose vertices are the cell and `corners`. This gives three links with positive weights from
/// the cell, and three with negative weights between the corners. The energy is a sum of squares, so the
/// stencil is stable for any variation of `a`.
struct RayStencil {
  explicit RayStencil(const Vector3& a);

  std::array<Index3, 3> corners;
  std::array<double, 3> outward_weights;
  /// Magnitude of the negative weight between corner i and corner i + 1 (mod 3).
  std::array<double, 3> corner_weights;

  /// Returns the direction from corner i to corner i + 1.
  int get_corner_direction(int i) const {
    const Index3 &from = corners[i], &to = corners[(i + 1) % 3];
    return get_direction_index({to[0] - from[0], to[1] - from[1], to[2] - from[2]});
  }
};

/// The target coupling of one cell to its neighbours, in 1/ms: non-negative link weights, and rays.
struct Coupling {
  std::array<double, kLinkCount> links{};
  std::array<Vector3, 3> rays{};
};

}  // namespace gheart
