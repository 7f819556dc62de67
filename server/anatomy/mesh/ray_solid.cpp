// Represents a mesh as a solid: a fine lattice of rays along x, each storing its material transitions.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "kernels/core/error.hpp"
#include "kernels/core/thread_budget.hpp"
#include "server/anatomy/mesh/mesh_anatomy.hpp"

namespace gheart::anatomy {
namespace {

/// Limits on the number of rays along the longest side.
constexpr double kMinRayCount = 400;
constexpr double kMaxRayCount = 1400;

/// The ray is in `material` from `x` onwards. When used as a surface crossing, the ray enters or leaves
/// `material` at `x`.
struct MaterialTransition {
  float x;
  MaterialId material;
};

/// The rays with one z coordinate.
struct RayRow {
  std::vector<std::uint32_t> ray_offsets;
  std::vector<MaterialTransition> transitions;
};

class RaySolid final : public Solid {
 public:
  RaySolid(const std::vector<glm::dvec3>& points, const std::vector<io::Triangle>& triangles,
           const Materials& materials, double spacing_mm, bool prefers_blood = false) {
    Box total_bounds;
    for (const io::Triangle& triangle : triangles)
      for (const std::int32_t point : triangle.point_indices) {
        total_bounds.include_point(points[point]);
        bounds_[triangle.part_id].include_point(points[point]);
      }
    const double longest_side_mm = total_bounds.get_longest_side();
    if (!(longest_side_mm > 1e-7 * glm::length(total_bounds.get_centre())))
      throw InputError("a part of the mesh has zero extent");
    // An integer number of rays per cell, so that all cells are sampled equally.
    const double target_pitch_mm =
        std::clamp(spacing_mm / 4, longest_side_mm / kMaxRayCount, longest_side_mm / kMinRayCount);
    pitch_mm_ = target_pitch_mm < spacing_mm ? spacing_mm / std::round(spacing_mm / target_pitch_mm)
                                             : target_pitch_mm;
    resolution_mm_ = 3 * pitch_mm_;
    const io::ImageGeometry lattice = io::make_covering_grid(total_bounds, pitch_mm_, 1);
    origin_mm_ = lattice.origin_mm;
    dims_ = lattice.dims;
    std::vector<glm::dvec3> lattice_points;
    lattice_points.reserve(points.size());
    for (const glm::dvec3& point : points) lattice_points.push_back((point - origin_mm_) / pitch_mm_);
    std::vector<std::vector<std::int32_t>> triangles_by_row(dims_.z);
    for (std::size_t k = 0; k < triangles.size(); ++k) {
      const auto& corners = triangles[k].point_indices;
      const auto [low, high] = std::minmax(
          {lattice_points[corners[0]].z, lattice_points[corners[1]].z, lattice_points[corners[2]].z});
      for (int z = int(std::ceil(low)); z < high; ++z) triangles_by_row[z].push_back(std::int32_t(k));
    }
    rows_.resize(dims_.z);
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic, 4)
    for (int z = 0; z < dims_.z; ++z) {
      std::vector<std::vector<MaterialTransition>> crossings(dims_.y);
      for (const std::int32_t k : triangles_by_row[z])
        add_crossings(lattice_points, triangles[k], z, crossings);
      for (std::vector<MaterialTransition>& ray : crossings) add_ray(ray, materials, prefers_blood, rows_[z]);
      rows_[z].ray_offsets.push_back(std::uint32_t(rows_[z].transitions.size()));
    }
  }

  MaterialId sample_material(glm::dvec3 position_mm) const override {
    const glm::dvec3 lattice_position = (position_mm - origin_mm_) * (1 / pitch_mm_);
    if (!(lattice_position.y > 0 && lattice_position.z > 0 && lattice_position.y < dims_.y - 1 &&
          lattice_position.z < dims_.z - 1))
      return 0;
    const glm::ivec2 ray(glm::dvec2(lattice_position.y, lattice_position.z) + 0.5);
    return static_cast<MaterialId>(
        find_segment_material(ray.x, ray.y, lattice_position.x, lattice_position.x));
  }

  int find_uniform_material(const Box& box_mm) const override {
    const glm::dvec3 low = (box_mm.low - origin_mm_) / pitch_mm_ + 1e-6;
    const glm::dvec3 high = (box_mm.high - origin_mm_) / pitch_mm_ - 1e-6;
    const glm::ivec3 first = glm::clamp(low + 0.5, glm::dvec3(0), glm::dvec3(dims_ - 1));
    const glm::ivec3 last = glm::clamp(high + 0.5, glm::dvec3(0), glm::dvec3(dims_ - 1));
    const int material = find_segment_material(first.y, first.z, low.x, high.x);
    for (int z = first.z; z <= last.z && material != kMixed; ++z)
      for (int y = first.y; y <= last.y; ++y)
        if (find_segment_material(y, z, low.x, high.x) != material) return kMixed;
    return material;
  }

  double compute_volume_ml(const MaterialSet& materials = select_all_materials()) const {
    double length = 0;
    for (const RayRow& row : rows_)
      for (std::size_t k = 1; k < row.transitions.size(); ++k)
        length +=
            materials[row.transitions[k - 1].material] ? row.transitions[k].x - row.transitions[k - 1].x : 0;
    return length * pitch_mm_ * pitch_mm_ * pitch_mm_ / 1000;
  }

 private:
  int find_segment_material(int y, int z, double begin_x, double end_x) const {
    const RayRow& row = rows_[z];
    const MaterialTransition* transition = row.transitions.data() + row.ray_offsets[y];
    const MaterialTransition* end = row.transitions.data() + row.ray_offsets[y + 1];
    int material = 0;
    for (; transition != end && transition->x <= begin_x; ++transition) material = transition->material;
    return transition != end && transition->x <= end_x ? kMixed : material;
  }

  /// Triangles that share an edge compute the same intersection on it, and intervals are half-open, so a ray
  /// hits exactly one of them.
  static void add_crossings(const std::vector<glm::dvec3>& lattice_points, const io::Triangle& triangle,
                            int z, std::vector<std::vector<MaterialTransition>>& crossings) {
    std::array<glm::dvec3, 3> endpoints{};
    int endpoint_count = 0;
    for (int k = 0; k < 3; ++k) {
      glm::dvec3 below = lattice_points[triangle.point_indices[k]];
      glm::dvec3 above = lattice_points[triangle.point_indices[(k + 1) % 3]];
      if (below.z > above.z) std::swap(below, above);
      if (below.z <= z && above.z > z)
        endpoints[endpoint_count++] = below + (z - below.z) / (above.z - below.z) * (above - below);
    }
    if (endpoints[0].y > endpoints[1].y) std::swap(endpoints[0], endpoints[1]);
    for (int y = int(std::ceil(endpoints[0].y)); y < endpoints[1].y; ++y)
      crossings[y].push_back({float(glm::mix(endpoints[0].x, endpoints[1].x,
                                             (y - endpoints[0].y) / (endpoints[1].y - endpoints[0].y))),
                              triangle.part_id});
  }

  static void add_ray(std::vector<MaterialTransition>& crossings, const Materials& materials,
                      bool prefers_blood, RayRow& row) {
    // Adjacent parts leave slivers between them; intervals narrower than this (in lattice units) are merged.
    constexpr float kMinGapWidth = 0.2F;
    std::ranges::sort(crossings, [](MaterialTransition a, MaterialTransition b) {
      return std::tie(a.x, a.material) < std::tie(b.x, b.material);
    });
    const std::size_t ray_start = row.transitions.size();
    row.ray_offsets.push_back(std::uint32_t(ray_start));
    std::vector<MaterialId> active_materials;
    for (const MaterialTransition crossing : crossings) {
      if (std::erase(active_materials, crossing.material) == 0) active_materials.push_back(crossing.material);
      MaterialId dominant_material = 0;
      for (const MaterialId id : active_materials)
        if (std::pair(get_precedence(materials[id].role, prefers_blood), id) >
            std::pair(get_precedence(materials[dominant_material].role, prefers_blood), dominant_material))
          dominant_material = id;
      float x = crossing.x;
      if (row.transitions.size() > ray_start && x - row.transitions.back().x < kMinGapWidth) {
        x = 0.5F * (x + row.transitions.back().x);
        row.transitions.pop_back();
      }
      if (dominant_material != (row.transitions.size() > ray_start ? row.transitions.back().material : 0))
        row.transitions.push_back({x, dominant_material});
    }
  }

  glm::dvec3 origin_mm_{0};
  glm::ivec3 dims_{0};
  double pitch_mm_ = 0;
  std::vector<RayRow> rows_;
};

}  // namespace

std::unique_ptr<Solid> make_mesh_solid(io::Mesh& mesh, Materials& materials, double spacing_mm,
                                       std::vector<std::string>& warnings) {
  const std::vector<io::Triangle> triangles = build_closed_surfaces(mesh, materials, warnings);
  if (triangles.empty()) throw InputError("the mesh encloses no volume");
  auto solid = std::make_unique<RaySolid>(mesh.points, triangles, materials, spacing_mm);
  if (solid->compute_volume_ml() <= 0)
    throw InputError("the mesh encloses no volume; a wall requires both its inner and outer surface");
  if (!has_material(materials, is_blood)) return solid;
  auto blood_first_solid = std::make_unique<RaySolid>(mesh.points, triangles, materials, spacing_mm, true);
  for (std::size_t id = 1; id < materials.size(); ++id)
    if (is_blood(materials[id].role) &&
        solid->compute_volume_ml(select_single_material(id)) <
            kMinUncoveredBloodFraction * blood_first_solid->compute_volume_ml(select_single_material(id)))
      return blood_first_solid;
  return solid;
}

std::vector<double> compute_part_volumes_ml(io::Mesh& mesh, std::vector<std::string>& warnings) {
  Materials materials(1);
  for (const io::MeshPart& part : mesh.parts) materials.push_back({Role::kTissue, part.number});
  std::vector<std::vector<io::Triangle>> surfaces(materials.size());
  for (const io::Triangle& triangle : build_closed_surfaces(mesh, materials, warnings))
    surfaces[triangle.part_id].push_back(triangle);
  const double size_mm = io::compute_mesh_bounds(mesh).get_longest_side();
  std::vector<double> volumes;
  for (std::size_t id = 1; id < materials.size(); ++id)
    volumes.push_back(surfaces[id].empty()
                          ? 0
                          : RaySolid(mesh.points, surfaces[id], materials, size_mm).compute_volume_ml());
  return volumes;
}

}  // namespace gheart::anatomy
