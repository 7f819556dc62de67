#pragma once

#include <vector>

#include "kernels/eikonal/fim/surface_patches.hpp"
#include "kernels/tissue/links.hpp"

namespace gheart::eikonal {

struct Surface {
  std::vector<Vector3> points_mm;
  /// The winding order is irrelevant.
  std::vector<std::array<std::int32_t, 3>> triangles;
  /// One per triangle, or empty. The vectors need not be normalised; only the in-plane component is used.
  std::vector<Vector3> fibres;
  /// Without fibres, `along_m_per_s` applies in all directions.
  double along_m_per_s = 1, across_m_per_s = 1;
};

/// Throws InputError that describes the first defect.
void validate_surface(const Surface& surface);

/// Returns the wedges of each vertex, with vertex indices instead of slots. An obtuse angle is split at a
/// vertex that falls inside it when the adjacent triangles are unfolded into its plane (Kimmel and Sethian
/// 1998).
std::vector<std::vector<Wedge>> find_wedges(const Surface& surface, int thread_count);

}  // namespace gheart::eikonal
