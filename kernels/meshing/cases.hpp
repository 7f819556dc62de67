#pragma once

#include <array>
#include <cstdint>

namespace gheart::meshing {

inline constexpr int kMaxTrianglesPerCube = 5;

/// A cube edge: bits 0, 2 and 4 hold the x, y and z offset of its start corner, and the top two bits its
/// axis.
using CubeEdge = std::uint8_t;

/// The triangles for one pattern of inside corners, wound anticlockwise as seen from outside.
struct CubeCase {
  std::uint8_t triangle_count;
  CubeEdge edges[kMaxTrianglesPerCube][3];
};

/// Returns the case table, indexed by a pattern in which bit x + 2 y + 4 z is set if corner (x, y, z) is
/// inside.
///
/// The intersection of the surface with a face depends only on that face's corners, so adjacent cubes are
/// consistent and every mesh is closed. Inside corners that are only diagonally adjacent are separated.
const std::array<CubeCase, 256>& get_cube_cases();

}  // namespace gheart::meshing
