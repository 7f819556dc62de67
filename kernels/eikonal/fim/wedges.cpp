#include "kernels/eikonal/fim/wedges.hpp"

#include <algorithm>
#include <complex>
#include <format>
#include <string>

#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace gheart::eikonal {
namespace {

using PlanePoint = std::complex<double>;

Vector3 compute_displacement(const Vector3& from, const Vector3& to) {
  return {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
}
double cross2(PlanePoint line, PlanePoint point) { return (std::conj(line) * point).imag(); }

/// A vertex in the plane of a triangle, in mm relative to the vertex whose wedges are computed.
struct UnfoldedCorner {
  std::int32_t vertex;
  PlanePoint position;
};

/// Travel-time metric in the plane of one triangle.
struct PlaneMetric {
  /// A unit vector.
  PlanePoint fibre;
  double along_m_per_s, across_m_per_s;

  double dot(PlanePoint a, PlanePoint b) const {
    a *= std::conj(fibre);
    b *= std::conj(fibre);
    return a.real() * b.real() / (along_m_per_s * along_m_per_s) +
           a.imag() * b.imag() / (across_m_per_s * across_m_per_s);
  }
};

class Undirectory {
 public:
  explicit Undirectory(const Surface& surface)
      : surface_(surface), triangles_by_vertex_(surface.points_mm.size()) {
    for (std::int32_t index = 0; index < std::ssize(surface.triangles); ++index) {
      const auto [a, b, c] = surface.triangles[index];
      if (a == b || b == c || c == a) continue;
      for (const std::int32_t vertex : {a, b, c}) triangles_by_vertex_[vertex].push_back(index);
    }
  }

  std::vector<Wedge> find_vertex_wedges(std::int32_t vertex) const {
    std::vector<Wedge> wedges;
    for (const std::int32_t triangle : triangles_by_vertex_[vertex]) {
      const auto& corners = surface_.triangles[triangle];
      const auto corner_index = std::ranges::find(corners, vertex) - corners.begin();
      const std::int32_t from = corners[(corner_index + 1) % 3], to = corners[(corner_index + 2) % 3];
      const Vector3 first = compute_displacement(get_point(vertex), get_point(from)),
                    second = compute_displacement(get_point(vertex), get_point(to));
      // The plane's x axis is along the first edge.
      const Vector3 normal = cross3(first, second), up = cross3(normal, first);
      const double length = std::sqrt(dot3(first, first)), up_length = std::sqrt(dot3(up, up));
      const auto project_to_plane = [&](const Vector3& v) {
        return PlanePoint(dot3(v, first) / length, up_length > 0 ? dot3(v, up) / up_length : 0);
      };
      PlaneMetric metric{1, surface_.along_m_per_s, surface_.along_m_per_s};
      if (const PlanePoint fibre = surface_.fibres.empty() ? 0 : project_to_plane(surface_.fibres[triangle]);
          std::abs(fibre) > 0)
        metric = {fibre / std::abs(fibre), surface_.along_m_per_s, surface_.across_m_per_s};
      const UnfoldedCorner a{from, length},
          b{to, length > 0 ? project_to_plane(second) : std::sqrt(dot3(second, second))};
      add_wedges(metric, vertex, triangle, a, b, wedges);
    }
    return wedges;
  }

 private:
  /// Sliver triangles can require many unfoldings; a vertex further away than this does not improve accuracy.
  static constexpr int kMaxUnfoldings = 24;

  const Vector3& get_point(std::int32_t vertex) const { return surface_.points_mm[vertex]; }

  void add_wedges(const PlaneMetric& metric, std::int32_t vertex, std::int32_t triangle, UnfoldedCorner a,
                  UnfoldedCorner b, std::vector<Wedge>& wedges) const {
    const auto add_wedge = [&](const UnfoldedCorner& from, const UnfoldedCorner& to) {
      const PlanePoint edge = to.position - from.position;
      wedges.push_back({from.vertex, to.vertex, static_cast<float>(metric.dot(from.position, from.position)),
                        static_cast<float>(metric.dot(from.position, edge)),
                        static_cast<float>(metric.dot(edge, edge))});
    };
    UnfoldedCorner left = a, right = b;
    for (int unfold_count = 0; unfold_count < kMaxUnfoldings && metric.dot(a.position, b.position) < 0 &&
                               cross2(a.position, b.position) > 0;
         ++unfold_count) {
      UnfoldedCorner next{};
      if (!unfold_triangle(triangle, left, right, next) || next.vertex == vertex) break;
      if (metric.dot(next.position, a.position) < 0) {
        right = next;
      } else if (metric.dot(next.position, b.position) < 0) {
        left = next;
      } else {
        add_wedge(a, next);
        return add_wedge(next, b);
      }
    }
    add_wedge(a, b);
  }

  /// Moves `triangle` across the edge (`left`, `right`), and unfolds the opposite corner into `next`. Returns
  /// false at the surface boundary.
  bool unfold_triangle(std::int32_t& triangle, const UnfoldedCorner& left, const UnfoldedCorner& right,
                       UnfoldedCorner& next) const {
    const Vector3 edge = compute_displacement(get_point(left.vertex), get_point(right.vertex));
    const double edge_squared = dot3(edge, edge);
    for (const std::int32_t adjacent_triangle : triangles_by_vertex_[left.vertex]) {
      const auto& corners = surface_.triangles[adjacent_triangle];
      if (adjacent_triangle == triangle || std::ranges::count(corners, right.vertex) == 0 ||
          edge_squared == 0)
        continue;
      next.vertex = corners[0] ^ corners[1] ^ corners[2] ^ left.vertex ^ right.vertex;
      const Vector3 side = compute_displacement(get_point(left.vertex), get_point(next.vertex)),
                    normal = cross3(edge, side);
      next.position = left.position + (right.position - left.position) *
                                          PlanePoint(dot3(edge, side), -std::sqrt(dot3(normal, normal))) /
                                          edge_squared;
      triangle = adjacent_triangle;
      return true;
    }
    return false;
  }

  const Surface& surface_;
  std::vector<std::vector<std::int32_t>> triangles_by_vertex_;
};

}  // namespace

void validate_surface(const Surface& surface) {
  constexpr std::size_t kMaxTriangles = 100'000'000;
  const auto throw_invalid = [](const std::string& element, std::size_t index, const std::string& problem) {
    throw InputError("invalid surface: " + element + " " + std::to_string(index) + " " + problem);
  };
  if (surface.triangles.empty()) throw InputError("the surface has no triangles");
  if (std::max(surface.triangles.size(), surface.points_mm.size()) > kMaxTriangles)
    throw InputError(std::format("the surface has {} triangles and {} points; the maximum of each is {}",
                                 surface.triangles.size(), surface.points_mm.size(), kMaxTriangles));
  if (!(surface.along_m_per_s > 0 && surface.across_m_per_s > 0))
    throw InputError(
        std::format("surface velocities must be > 0, got {:g} m/s along and {:g} m/s across the fibres",
                    surface.along_m_per_s, surface.across_m_per_s));
  if (!surface.fibres.empty() && surface.fibres.size() != surface.triangles.size())
    throw InputError(std::format("the surface has {} fibres; expected 0, or one for each of its {} triangles",
                                 surface.fibres.size(), surface.triangles.size()));
  for (std::size_t i = 0; i < surface.points_mm.size(); ++i)
    if (!(dot3(surface.points_mm[i], surface.points_mm[i]) < 1e24))
      throw_invalid("point", i, "is not finite");
  for (std::size_t i = 0; i < surface.triangles.size(); ++i) {
    for (const std::int32_t vertex : surface.triangles[i])
      if (vertex < 0 || vertex >= std::ssize(surface.points_mm))
        throw_invalid("triangle", i, "has a vertex index out of range");
    if (!surface.fibres.empty() && !std::isnormal(dot3(surface.fibres[i], surface.fibres[i])))
      throw_invalid("the fibre of triangle", i, "is zero or not finite");
  }
}

std::vector<std::vector<Wedge>> find_wedges(const Surface& surface, int thread_count) {
  const Undirectory undirectory(surface);
  std::vector<std::vector<Wedge>> wedges(surface.points_mm.size());
  parallel_for(std::ssize(wedges), thread_count, [&](std::int64_t vertex) {
    wedges[vertex] = undirectory.find_vertex_wedges(static_cast<std::int32_t>(vertex));
  });
  return wedges;
}

}  // namespace gheart::eikonal
