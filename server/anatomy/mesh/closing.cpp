// A surface is closed if every edge belongs to an even number of its triangles. Every ray then crosses the
// surface an even number of times, regardless of winding order.

#include <algorithm>
#include <format>
#include <map>
#include <numeric>
#include <utility>

#include "kernels/core/thread_budget.hpp"
#include "server/anatomy/mesh/mesh_anatomy.hpp"
#include "server/base/join.hpp"

namespace gheart::anatomy {
namespace {

using Edge = std::array<std::int32_t, 2>;
using Loop = std::vector<std::int32_t>;

/// Sorts items whose first element is a point index in near-linear time: a counting sort by that index, then
/// a comparison sort within each small bucket.
template <class Item>
void sort_by_points(std::vector<Item>& items) {
  if (items.empty()) return;
  std::vector<std::size_t> bucket_offsets(
      std::ranges::max(items, {}, [](const Item& item) { return item[0]; })[0] + 2);
  for (const Item& item : items) ++bucket_offsets[item[0]];
  std::partial_sum(bucket_offsets.begin(), bucket_offsets.end(), bucket_offsets.begin());
  std::vector<Item> sorted(items.size());
  for (const Item& item : items) sorted[--bucket_offsets[item[0]]] = item;
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic, 4096) if (items.size() > 100'000)
  for (std::size_t point = 1; point < bucket_offsets.size(); ++point)
    std::sort(sorted.data() + bucket_offsets[point - 1], sorted.data() + bucket_offsets[point]);
  items = std::move(sorted);
}

/// Sorts `items`, and retains one copy of each item that occurs an odd number of times.
template <class Item>
void retain_odd_occurrences(std::vector<Item>& items) {
  sort_by_points(items);
  std::size_t retained_count = 0;
  for (const Item item : items) {
    if (retained_count > 0 && items[retained_count - 1] == item)
      --retained_count;
    else
      items[retained_count++] = item;
  }
  items.resize(retained_count);
}

std::vector<Edge> find_open_edges(const std::vector<io::Triangle>& triangles, const MaterialSet& materials) {
  std::vector<Edge> edges;
  for (const io::Triangle& triangle : triangles)
    for (int k = 0; k < 3 && materials[triangle.part_id]; ++k) {
      const auto [low, high] = std::minmax(triangle.point_indices[k], triangle.point_indices[(k + 1) % 3]);
      if (low != high) edges.push_back({low, high});
    }
  retain_odd_occurrences(edges);
  return edges;
}

/// Every point has an even number of open edges, so a traversal along them always closes a loop.
std::vector<Loop> trace_loops(const std::vector<Edge>& edges) {
  std::map<std::int32_t, std::vector<std::int32_t>> adjacency;
  for (const Edge& edge : edges) {
    adjacency[edge[0]].push_back(edge[1]);
    adjacency[edge[1]].push_back(edge[0]);
  }
  std::vector<Loop> loops;
  for (const Edge& edge : edges) {
    Loop path{edge[0]};
    std::map<std::int32_t, std::size_t> path_indices{{edge[0], 0}};
    while (!adjacency[path.back()].empty()) {
      const std::int32_t next_point = adjacency[path.back()].back();
      adjacency[path.back()].pop_back();
      std::erase(adjacency[next_point], path.back());
      if (path_indices.emplace(next_point, path.size()).second) {
        path.push_back(next_point);
        continue;
      }
      loops.emplace_back(path.begin() + std::ptrdiff_t(path_indices[next_point]), path.end());
      for (; path.back() != next_point; path.pop_back()) path_indices.erase(path.back());
    }
  }
  return loops;
}

class HoleCloser {
 public:
  HoleCloser(std::vector<glm::dvec3>& points, std::vector<io::Triangle>& triangles, MaterialId material)
      : points_(points), triangles_(triangles), material_(material) {}

  /// Two nearly parallel loops are the inner and outer rim of an opening, and are joined by a triangle strip.
  /// Any other loop is capped by a triangle fan.
  void close_loops(std::vector<Loop> loops) {
    constexpr std::size_t kMaxRims = 24;
    std::ranges::sort(loops, [](const Loop& a, const Loop& b) { return a.size() > b.size(); });
    const std::size_t rim_count = std::min(loops.size(), kMaxRims);
    std::multimap<double, std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t a = 0; a < rim_count; ++a)
      for (std::size_t b = a + 1; b < rim_count; ++b)
        pairs.emplace(
            std::max(compute_separation(loops[a], loops[b]), compute_separation(loops[b], loops[a])),
            std::pair(a, b));
    for (const auto& [gap, pair] : pairs) {
      if (gap > 0.9 || loops[pair.first].empty() || loops[pair.second].empty()) continue;
      join_loops(std::exchange(loops[pair.first], {}), std::exchange(loops[pair.second], {}));
    }
    for (const Loop& loop : loops) {
      if (loop.empty()) continue;
      points_.push_back(compute_centroid(loop));
      for (std::size_t k = 0; k < loop.size(); ++k)
        triangles_.push_back(
            {{loop[k], loop[(k + 1) % loop.size()], std::int32_t(points_.size() - 1)}, material_});
    }
  }

 private:
  double get_distance(std::int32_t a, std::int32_t b) const { return glm::distance(points_[a], points_[b]); }

  glm::dvec3 compute_centroid(const Loop& loop) const {
    glm::dvec3 sum(0);
    for (const std::int32_t point : loop) sum += points_[point];
    return sum / double(loop.size());
  }

  Loop::const_iterator find_nearest_point(const Loop& loop, std::int32_t point) const {
    return std::ranges::min_element(
        loop, [&](auto a, auto b) { return get_distance(a, point) < get_distance(b, point); });
  }

  /// Returns the mean distance from `source_loop` to `target_loop`, divided by the mean radius of
  /// `source_loop`.
  double compute_separation(const Loop& source_loop, const Loop& target_loop) const {
    const glm::dvec3 centre = compute_centroid(source_loop);
    double gap = 0;
    double radius = 1e-30;
    for (std::size_t k = 0; k < source_loop.size(); k += source_loop.size() / 64 + 1) {
      gap += get_distance(source_loop[k], *find_nearest_point(target_loop, source_loop[k]));
      radius += glm::distance(points_[source_loop[k]], centre);
    }
    return gap / radius;
  }

  /// Returns the total length of the connecting edges, and the triangle strip between two loops.
  std::pair<double, std::vector<io::Triangle>> make_strip(const Loop& a, Loop b) const {
    std::ranges::rotate(b, b.begin() + (find_nearest_point(b, a[0]) - b.cbegin()));
    std::pair<double, std::vector<io::Triangle>> result;
    for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
      const std::int32_t current_a = a[i % a.size()], next_a = a[(i + 1) % a.size()];
      const std::int32_t current_b = b[j % b.size()], next_b = b[(j + 1) % b.size()];
      // Bound the difference in progress along the loops; otherwise a bend in one loop could stall it
      // permanently.
      const double progress_difference = double(i) / double(a.size()) - double(j) / double(b.size());
      const bool prefers_a = std::abs(progress_difference) > 0.15
                                 ? progress_difference < 0
                                 : get_distance(next_a, current_b) < get_distance(current_a, next_b);
      const bool advances_a = j == b.size() || (i < a.size() && prefers_a);
      result.first += get_distance(current_a, current_b);
      result.second.push_back({{current_a, current_b, advances_a ? next_a : next_b}, material_});
      ++(advances_a ? i : j);
    }
    return result;
  }

  void join_loops(const Loop& a, const Loop& b) {
    const auto forward = make_strip(a, b);
    const auto backward = make_strip(a, Loop(b.rbegin(), b.rend()));
    const std::vector<io::Triangle>& best = forward.first < backward.first ? forward.second : backward.second;
    triangles_.insert(triangles_.end(), best.begin(), best.end());
  }

  std::vector<glm::dvec3>& points_;
  std::vector<io::Triangle>& triangles_;
  MaterialId material_;
};

/// Merges the open ventricular parts if they share over a quarter of their open edges.
void join_open_ventricles(io::Mesh& mesh, Materials& materials) {
  MaterialSet open_materials{};
  std::size_t separate_edge_count = 0;
  for (std::size_t id = 1; id < materials.size(); ++id) {
    if (!is_ventricular_muscle(materials[id].role)) continue;
    const std::size_t edge_count = find_open_edges(mesh.triangles, select_single_material(id)).size();
    open_materials[id] = edge_count > 0;
    separate_edge_count += edge_count;
  }
  if (4 * find_open_edges(mesh.triangles, open_materials).size() >= 3 * separate_edge_count) return;
  const auto merged_material =
      static_cast<MaterialId>(std::ranges::find(open_materials, true) - open_materials.begin());
  for (io::Triangle& triangle : mesh.triangles)
    if (open_materials[triangle.part_id]) triangle.part_id = merged_material;
  for (std::size_t id = 1; id < materials.size(); ++id)
    if (open_materials[id]) materials[id].role = id == merged_material ? Role::kVentricles : Role::kUnmapped;
}

double compute_surface_area(const io::Mesh& mesh, std::span<const io::Triangle> triangles,
                            std::size_t material) {
  double area = 0;
  for (const auto& [points, triangle_material, direction] : triangles)
    if (triangle_material == material)
      area += glm::length(glm::cross(mesh.points[points[1]] - mesh.points[points[0]],
                                     mesh.points[points[2]] - mesh.points[points[0]])) /
              2;
  return area;
}

}  // namespace

std::vector<io::Triangle> build_closed_surfaces(io::Mesh& mesh, Materials& materials,
                                                std::vector<std::string>& warnings) {
  io::weld_points(mesh);
  join_open_ventricles(mesh, materials);
  std::vector<io::Triangle> closed_triangles;
  for (const io::Triangle& triangle : mesh.triangles)
    if (materials[triangle.part_id].role != Role::kUnmapped) closed_triangles.push_back(triangle);
  for (std::size_t id = 1; id < materials.size(); ++id) {
    const std::vector<Loop> loops =
        trace_loops(find_open_edges(closed_triangles, select_single_material(id)));
    const std::size_t first_added_index = closed_triangles.size();
    HoleCloser(mesh.points, closed_triangles, static_cast<MaterialId>(id)).close_loops(loops);
    if (loops.empty() || !is_wall(materials[id].role)) continue;
    const double added_fraction =
        compute_surface_area(mesh, std::span(closed_triangles).subspan(first_added_index), id) /
        compute_surface_area(mesh, closed_triangles, id);
    if (added_fraction > 0.001)
      warnings.push_back(
          std::format("The surface of part {} is open along {} rim{}. Closing it added {:.2g}% of its area.",
                      materials[id].label, loops.size(), loops.size() == 1 ? "" : "s", 100 * added_fraction));
  }

  // A face shared by two tetrahedra of the same part is interior, and is removed.
  std::vector<std::array<std::int32_t, 4>> faces;
  for (const io::Tetrahedron& element : mesh.tetrahedra) {
    if (materials[element.part_id].role == Role::kUnmapped) continue;
    std::array<std::int32_t, 4> corners = element.point_indices;
    std::ranges::sort(corners);
    for (int k = 0; k < 4; ++k)
      faces.push_back(
          {corners[k < 1 ? 1 : 0], corners[k < 2 ? 2 : 1], corners[k < 3 ? 3 : 2], element.part_id});
  }
  retain_odd_occurrences(faces);
  for (const auto& face : faces)
    closed_triangles.push_back({{face[0], face[1], face[2]}, static_cast<MaterialId>(face[3])});
  return closed_triangles;
}

}  // namespace gheart::anatomy
