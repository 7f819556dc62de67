#include "server/simulation/methods/eikonal/surface_map.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "gheart/v1/scenario.pb.h"
#include "kernels/eikonal/surface.hpp"
#include "server/base/errors.hpp"
#include "server/io/coordinates.hpp"
#include "server/settings/settings.hpp"

namespace gheart::simulation {
namespace {

Vector3 to_array(glm::dvec3 vector) { return {vector.x, vector.y, vector.z}; }

std::vector<double> resolve_velocities(const std::vector<double>& requested) {
  if (requested.size() > 2)
    throw InputError(std::format("a surface has at most two velocities (along and across its fibres), got {}",
                                 requested.size()));
  v1::TissueSettings tissue;
  tissue.mutable_velocity_m_per_s()->Add(requested.begin(), requested.end());
  settings::apply_defaults(tissue);
  settings::validate_settings(tissue);
  return {tissue.velocity_m_per_s().begin(), tissue.velocity_m_per_s().end()};
}

io::Mesh read_surface(const std::filesystem::path& file, const std::string& units,
                      const io::ReadOptions& read_options) {
  const std::optional<double> unit_mm = io::parse_length_unit_mm(units);
  if (!units.empty() && !unit_mm)
    throw InputError(std::format("the units must be um, mm, cm or m, not '{:.40}'", units));
  io::Mesh mesh = io::read_meshes({file}, "", read_options);
  if (mesh.triangles.empty())
    throw InputError(
        "the mesh is a volume, not a surface; run it in a scenario with solver.method = \"eikonal\"");
  io::transform_mesh(mesh, mesh.to_lps.value_or(glm::dmat3(1)) * unit_mm.value_or(mesh.unit_mm));
  return mesh;
}

/// The tolerance includes half an edge length, because a source may lie on a large triangle, far from its
/// vertices.
std::int32_t find_source_vertex(const io::Mesh& mesh, glm::dvec3 source_mm) {
  constexpr double kSourceToleranceMm = 5;
  if (!(glm::length(source_mm) < 1e9)) throw InputError("a source is not a finite position");
  std::int32_t nearest_vertex = 0;
  double min_distance_mm = INFINITY;
  bool is_close = false;
  for (const io::Triangle& triangle : mesh.triangles) {
    for (int k = 0; k < 3; ++k) {
      const glm::dvec3& corner = mesh.points[triangle.point_indices[k]];
      const double distance_mm = glm::distance(corner, source_mm);
      is_close |=
          distance_mm <=
          kSourceToleranceMm + glm::distance(corner, mesh.points[triangle.point_indices[(k + 1) % 3]]) / 2;
      if (distance_mm < min_distance_mm)
        std::tie(min_distance_mm, nearest_vertex) = std::pair(distance_mm, triangle.point_indices[k]);
    }
  }
  if (is_close) return nearest_vertex;
  const glm::dvec3& nearest_position = mesh.points[nearest_vertex];
  throw InputError(std::format(
      "the source [{:g}, {:g}, {:g}] lies off the surface: the nearest vertex is {:.1f} mm away, at [{:.1f}, "
      "{:.1f}, {:.1f}] (LPS)",
      source_mm.x, source_mm.y, source_mm.z, min_distance_mm, nearest_position.x, nearest_position.y,
      nearest_position.z));
}

}  // namespace

SurfaceMap compute_surface_activation(const std::filesystem::path& file, const SurfaceQuery& query,
                                      const io::ReadOptions& read_options) {
  constexpr std::size_t kMaxSources = 1000;
  if (query.sources_mm.empty() || query.sources_mm.size() > kMaxSources)
    throw InputError(
        std::format("expected from 1 to {} sources, got {}", kMaxSources, query.sources_mm.size()));
  const std::vector<double> velocities = resolve_velocities(query.velocity_m_per_s);
  SurfaceMap map{read_surface(file, query.units, read_options)};
  io::Mesh welded = map.mesh;
  io::weld_points(welded);
  map.is_anisotropic = velocities.size() == 2 && !welded.directions.empty();

  eikonal::Surface surface{.along_m_per_s = velocities.front(), .across_m_per_s = velocities.back()};
  std::ranges::transform(welded.points, std::back_inserter(surface.points_mm), to_array);
  for (const io::Triangle& triangle : welded.triangles) {
    surface.triangles.push_back(triangle.point_indices);
    if (map.is_anisotropic)
      surface.fibres.push_back(to_array(welded.directions[triangle.direction_index].fibre));
  }
  std::vector<std::int32_t> sources;
  sources.reserve(query.sources_mm.size());
  for (const glm::dvec3& source_mm : query.sources_mm)
    sources.push_back(find_source_vertex(welded, source_mm));
  const std::vector<float> times_ms =
      eikonal::SurfaceEikonal(surface, query.device, query.thread_count).solve_arrival_times(sources);

  map.activation_ms.assign(times_ms.size(), NAN);
  for (std::size_t index = 0; index < welded.triangles.size(); ++index) {
    for (int k = 0; k < 3; ++k) {
      const float time_ms = times_ms[welded.triangles[index].point_indices[k]];
      if (std::isfinite(time_ms)) map.activation_ms[map.mesh.triangles[index].point_indices[k]] = time_ms;
    }
  }
  return map;
}

}  // namespace gheart::simulation
