#include "kernels/meshing/cases.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <vector>

namespace gheart::meshing {
namespace {

CubeEdge make_cube_edge(unsigned corner, unsigned other_corner) {
  const unsigned start_corner = corner & other_corner;
  return (start_corner & 1) | (start_corner & 2) << 1 | (start_corner & 4) << 2 |
         std::countr_zero(corner ^ other_corner) << 6;
}

/// Returns the midpoint coordinate in half edge lengths: 0, 1 or 2.
int get_edge_midpoint(CubeEdge edge, int axis) { return edge >> 6 == axis ? 1 : 2 * (edge >> 2 * axis & 1); }

/// Infinite for a diagonal in a face of the cube, which the adjacent cube could duplicate.
double compute_diagonal_length(CubeEdge from, CubeEdge to) {
  double length_squared = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int step = get_edge_midpoint(to, axis) - get_edge_midpoint(from, axis);
    if (step == 0 && get_edge_midpoint(to, axis) != 1) return INFINITY;
    length_squared += step * step;
  }
  return std::sqrt(length_squared);
}

/// Maps each crossed edge to the next one along the surface's outline on the cube faces.
std::map<CubeEdge, CubeEdge> trace_outline(unsigned pattern) {
  std::map<CubeEdge, CubeEdge> next_edge;
  for (unsigned face = 0; face < 6; ++face) {
    const unsigned axis = face / 2, base = face % 2 << axis;
    const unsigned u = 1U << (axis + 1) % 3, v = 1U << (axis + 2) % 3;
    // Anticlockwise as seen from outside the cube.
    std::array<unsigned, 4> corners{base, base | u, base | u | v, base | v};
    if (base == 0) std::ranges::reverse(corners);
    const auto is_inside = [&](int k) { return (pattern >> corners[k % 4] & 1) != 0; };
    const auto get_edge_after = [&](int k) { return make_cube_edge(corners[k % 4], corners[(k + 1) % 4]); };
    for (int entry = 0; entry < 4; ++entry) {
      if (is_inside(entry) || !is_inside(entry + 1)) continue;
      int last_inside = entry + 1;
      while (is_inside(last_inside + 1)) ++last_inside;
      next_edge[get_edge_after(entry)] = get_edge_after(last_inside);
    }
  }
  return next_edge;
}

/// Appends the triangle fan with the minimum total diagonal length.
void triangulate_loop(std::vector<CubeEdge> loop, CubeCase& cube) {
  std::vector<CubeEdge> best_loop;
  double min_length = INFINITY;
  for (std::size_t rotation = 0; rotation < loop.size(); ++rotation) {
    double length = 0;
    for (std::size_t k = 2; k + 1 < loop.size(); ++k) length += compute_diagonal_length(loop[0], loop[k]);
    if (length < min_length) best_loop = loop;
    min_length = std::min(min_length, length);
    std::ranges::rotate(loop, loop.begin() + 1);
  }
  for (std::size_t k = 2; k < loop.size(); ++k)
    std::ranges::copy(std::array{best_loop.at(0), best_loop.at(k - 1), best_loop.at(k)},
                      cube.edges[cube.triangle_count++]);
}

}  // namespace

const std::array<CubeCase, 256>& get_cube_cases() {
  static const auto table = [] {
    std::array<CubeCase, 256> cases{};
    for (unsigned pattern = 0; pattern < cases.size(); ++pattern) {
      for (std::map<CubeEdge, CubeEdge> next_edge = trace_outline(pattern); !next_edge.empty();) {
        std::vector<CubeEdge> loop;
        for (CubeEdge edge = next_edge.begin()->first; next_edge.contains(edge);
             edge = next_edge.extract(edge).mapped())
          loop.push_back(edge);
        triangulate_loop(std::move(loop), cases[pattern]);
      }
    }
    return cases;
  }();
  return table;
}

}  // namespace gheart::meshing
