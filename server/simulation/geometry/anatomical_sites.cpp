#include "server/simulation/geometry/anatomical_sites.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "kernels/core/thread_budget.hpp"
#include "server/simulation/geometry/cell_queries.hpp"

namespace gheart::simulation {
namespace {

std::optional<Surface> classify_surface(const anatomy::VentricularCoordinates& coordinates, double depth_mm) {
  if (coordinates.wall == anatomy::Wall::kNone) return std::nullopt;
  if (coordinates.epi_mm < depth_mm && coordinates.epi_mm < coordinates.get_endo_distance_mm())
    return Surface::kEpicardium;
  if (coordinates.get_endo_distance_mm() >= depth_mm) return std::nullopt;
  if (!coordinates.is_nearer_right_cavity()) return Surface::kLeftEndocardium;
  return coordinates.wall == anatomy::Wall::kRightFree ? Surface::kRightFreeEndocardium
                                                       : Surface::kRightSeptum;
}

/// Maps a site onto a half-ellipsoid of unit height and ventricular proportions, on which distances are
/// comparable.
glm::dvec3 map_to_unit_ventricle(const SurfaceSite& site) {
  const double radius = 0.4 * std::sqrt(std::max(0.0, site.apicobasal * (2 - site.apicobasal)));
  const double angle = glm::radians(site.rotational_deg);
  return {radius * std::cos(angle), radius * std::sin(angle), site.apicobasal};
}

}  // namespace

const std::vector<RootSite>& get_root_sites() {
  static const std::vector<RootSite> sites{
      {{Surface::kLeftEndocardium, 0.65, 0}, 0},          // mid septum
      {{Surface::kLeftEndocardium, 0.80, 50}, 0},         // high anterior, beside the septum
      {{Surface::kLeftEndocardium, 0.45, -45}, 5},        // posterior, beside the septum
      {{Surface::kRightFreeEndocardium, 0.45, 25}, 8},    // root of the anterior papillary muscle
      {{Surface::kRightSeptum, 0.55, 0}, 10},             // right septum
      {{Surface::kRightFreeEndocardium, 0.80, 35}, 12},   // below the outflow tract
      {{Surface::kRightFreeEndocardium, 0.65, -30}, 14},  // inferior free wall
  };
  return sites;
}

SurfaceSite get_named_site(const std::string& name) {
  // Pacing leads reach the left free wall through the coronary veins, so those sites are epicardial.
  static const std::map<std::string, SurfaceSite> sites{
      {"rv_apex", {Surface::kRightSeptum, 0.1, 0}},
      {"rv_septum", {Surface::kRightSeptum, 0.55, 0}},
      {"rv_free_wall", {Surface::kRightFreeEndocardium, 0.55, 0}},
      {"rv_outflow", {Surface::kRightFreeEndocardium, 0.9, 60}},
      {"lv_apex", {Surface::kLeftEndocardium, 0, 0}},
      {"lv_septum", {Surface::kLeftEndocardium, 0.55, 0}},
      {"lv_anterior", {Surface::kEpicardium, 0.55, 100}},
      {"lv_lateral", {Surface::kEpicardium, 0.6, 180}},
      {"lv_inferior", {Surface::kEpicardium, 0.55, -100}},
  };
  return sites.at(name);
}

SurfaceSite to_surface_site(const v1::WallSite& site) {
  static const std::map<std::string, Surface> surfaces{{"epicardium", Surface::kEpicardium},
                                                       {"lv_endocardium", Surface::kLeftEndocardium},
                                                       {"rv_septum", Surface::kRightSeptum},
                                                       {"rv_free_wall", Surface::kRightFreeEndocardium}};
  return {surfaces.at(site.surface()), site.apicobasal(), site.rotation_deg()};
}

void SiteFinder::collect_surface_points() {
  const BrickGrid& grid = *model_.get_grid();
  const double size_mm = glm::distance(model_.get_heart_frame()->apex_mm, model_.get_heart_frame()->base_mm);
  // On a fine grid, a subsample of the bricks covers the surfaces sufficiently.
  const int stride = std::max(1, static_cast<int>(size_mm / grid.get_spacing_mm() / 250));
  constexpr int kBricksPerChunk = 256;
  std::vector<std::vector<SurfacePoint>> chunks(grid.get_brick_count() / kBricksPerChunk + 1);
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic, kBricksPerChunk)
  for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
    if (std::ranges::any_of(grid.get_bricks()[brick], [&](int index) { return index % stride != 0; }))
      continue;
    std::array<anatomy::Cell, kBrickCells> cells;
    model_.fill_brick_cells(brick, cells);
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const anatomy::VentricularCoordinates& coordinates = cells[lane].coordinates;
      if (const auto surface = classify_surface(coordinates, std::max(size_mm / 90, grid.get_spacing_mm())))
        chunks[brick / kBricksPerChunk].push_back(
            {{*surface, coordinates.apicobasal, coordinates.rotational_deg},
             get_cell_position(grid, brick * kBrickCells + lane)});
    }
  }
  points_.reserve(
      std::transform_reduce(chunks.begin(), chunks.end(), std::size_t{0}, std::plus(), std::ranges::size));
  for (const std::vector<SurfacePoint>& chunk : chunks)
    points_.insert(points_.end(), chunk.begin(), chunk.end());
}

std::optional<glm::dvec3> SiteFinder::find_position(const SurfaceSite& site) {
  if (model_.get_heart_frame() == nullptr) return std::nullopt;
  if (points_.empty()) collect_surface_points();
  const glm::dvec3 target = map_to_unit_ventricle(site);
  const auto compute_site_distance = [&](const SurfacePoint& point) {
    return point.site.surface == site.surface ? glm::distance(map_to_unit_ventricle(point.site), target)
                                              : std::numeric_limits<double>::infinity();
  };
  const SurfacePoint* best = nullptr;
  double min_distance = std::numeric_limits<double>::infinity();
  for (const SurfacePoint& point : points_) {
    // The apicobasal difference rejects most points without trigonometry.
    if (std::abs(point.site.apicobasal - site.apicobasal) < min_distance &&
        compute_site_distance(point) < min_distance)
      min_distance = compute_site_distance(*(best = &point));
  }
  if (best == nullptr) return std::nullopt;
  // A weighted mean of the near-optimal cells varies smoothly with the grid spacing.
  constexpr double kDistanceTolerance = 0.02;
  const double averaging_radius_mm =
      glm::distance(model_.get_heart_frame()->apex_mm, model_.get_heart_frame()->base_mm) / 15;
  glm::dvec4 sum(0);
  for (const SurfacePoint& point : points_)
    if (glm::distance(point.position_mm, best->position_mm) < averaging_radius_mm)
      sum += std::max(0.0, min_distance + kDistanceTolerance - compute_site_distance(point)) *
             glm::dvec4(point.position_mm, 1);
  return glm::dvec3(sum) / sum.w;
}

}  // namespace gheart::simulation
