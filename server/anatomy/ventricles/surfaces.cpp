// Finds the endocardial and epicardial surfaces, and the distance fields from them.
#include <cmath>

#include "kernels/core/thread_budget.hpp"
#include "server/anatomy/ventricles/wall_field.hpp"
#include "server/base/directions.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

/// A surface point, located from the adjacent non-wall voxel `voxel`.
struct SurfacePoint {
  std::int64_t voxel;
  glm::vec3 position_mm;
  /// The unit normal, into the wall.
  glm::vec3 inward;
};
using Surface = std::vector<SurfacePoint>;

glm::vec3 compute_gradient(const io::Volume<float>& volume, std::int64_t voxel) {
  const auto strides = io::get_face_strides(volume.geometry);
  return {volume[voxel + strides[0]] - volume[voxel + strides[1]],
          volume[voxel + strides[2]] - volume[voxel + strides[3]],
          volume[voxel + strides[4]] - volume[voxel + strides[5]]};
}

/// Returns the wall surface that faces each SpaceKind, with sub-voxel accuracy.
std::array<Surface, 4> find_surfaces(const Solid& solid, const MaterialSet& wall, const Chambers& chambers) {
  const io::Volume<SpaceKind>& space = chambers.space;
  io::Volume<float> smoothed_fraction =
      chambers.wall_fraction.map_values([](int fraction) { return float(fraction); });
  io::blur_volume(smoothed_fraction, 2);
  std::array<Surface, 4> surfaces;
  const auto strides = io::get_face_strides(space.geometry);
  for (std::int64_t i = strides[4]; i < space.size() - strides[4]; ++i) {
    if (space[i] == SpaceKind::kWall) continue;
    glm::dvec3 wall_direction(0);
    for (int face = 0; face < 6; ++face)
      if (space[i + strides[face]] == SpaceKind::kWall)
        wall_direction += glm::dvec3(io::kFaceSteps[face]) * (1 + 0.01 * face);
    if (wall_direction == glm::dvec3(0)) continue;
    wall_direction = glm::normalize(wall_direction);
    glm::dvec3 inward = normalise_or(compute_gradient(smoothed_fraction, i), wall_direction);
    if (glm::dot(inward, wall_direction) < 0.2) inward = wall_direction;
    const glm::dvec3 centre = space.geometry.get_position_mm(space.geometry.get_voxel_coordinates(i));
    const auto get_point_at_depth = [&](double depth) {
      return centre + depth * chambers.get_pitch_mm() * inward;
    };
    double depth = 0.5;
    while (depth < 2.1 && !wall[solid.sample_material(get_point_at_depth(depth))]) depth += 0.5;
    if (depth > 2.1) {
      depth = 0.75;
    } else {
      depth -= 0.25;
      for (const double step : {0.125, 0.0625, 0.03125})
        depth += wall[solid.sample_material(get_point_at_depth(depth))] ? -step : step;
    }
    surfaces[static_cast<int>(space[i])].push_back({i, get_point_at_depth(depth), inward});
  }
  return surfaces;
}

/// Returns the distance of each voxel from `surface`. Within `band` it has sub-voxel accuracy, and is
/// negative outside the wall.
io::Volume<float> compute_surface_distances(const Surface& surface, const Chambers& chambers,
                                            const io::Mask& band) {
  const io::ImageGeometry& grid = band.geometry;
  const auto pitch_mm = static_cast<float>(chambers.get_pitch_mm());
  if (surface.empty()) return io::Volume<float>(grid, 200 * pitch_mm);
  io::Mask seeds(grid);
  io::Volume<std::int32_t> point_indices(grid);
  for (std::size_t k = 0; k < surface.size(); ++k) {
    seeds[surface[k].voxel] = 1;
    point_indices[surface[k].voxel] = static_cast<std::int32_t>(k);
  }
  io::DistanceTransform nearest = io::compute_distance_transform(seeds);
  const SpaceKind adjacent_kind = chambers.space[surface[0].voxel];
  io::for_each_voxel_in_parallel(grid, [&](glm::ivec3 voxel, std::int64_t i) {
    if (band[i] == 0) return;
    const SurfacePoint& point = surface[point_indices[std::int64_t{nearest.index[i]}]];
    const glm::vec3 offset = glm::vec3(grid.get_position_mm(voxel)) - point.position_mm;
    const float depth = glm::dot(offset, point.inward);
    const float length = glm::length(offset);
    // Each point represents a disc of the surface with a radius of one pitch.
    const float lateral_distance =
        std::max(std::sqrt(std::max(length * length - depth * depth, 0.0F)) - pitch_mm, 0.0F);
    const bool is_outside_wall =
        depth < 0 && (chambers.space[i] == adjacent_kind || length < 1.5F * pitch_mm);
    nearest.distance_mm[i] =
        (is_outside_wall ? -1.0F : 1.0F) * std::sqrt(depth * depth + lateral_distance * lateral_distance);
  });
  return std::move(nearest.distance_mm);
}

/// Removes the rims of the openings and a flat base from the outer surface. A point is epicardial if the ray
/// along its inward normal reaches a cavity within about 1.5 times the shortest distance to one.
Surface extract_epicardium(const Surface& outer, const Chambers& chambers, const io::Volume<float>& lv_mm,
                           const io::Volume<float>& rv_mm) {
  const io::Volume<SpaceKind>& space = chambers.space;
  const auto pitch_mm = static_cast<float>(chambers.get_pitch_mm());
  Surface epicardium;
  for (const SurfacePoint& point : outer) {
    const float cavity_distance = std::min(lv_mm[point.voxel], rv_mm[point.voxel]) / pitch_mm;
    const glm::vec3 start =
        (glm::dvec3(point.position_mm) - space.geometry.origin_mm) / chambers.get_pitch_mm();
    for (int step = 1; 0.5F * float(step) < 1.5F * cavity_distance + 1; ++step) {
      const glm::ivec3 voxel = glm::round(start + 0.5F * float(step) * point.inward);
      if (!space.geometry.contains(voxel)) break;
      if (space[voxel] < SpaceKind::kLeftCavity) continue;
      epicardium.push_back(point);
      break;
    }
  }
  return epicardium.empty() ? outer : epicardium;
}

/// Averages samples with their neighbours, to remove residual voxel artefacts. At the edge of the band the
/// distances are left unchanged, since a one-sided mean would bias them.
void smooth_samples(std::vector<WallSample>& samples, const std::vector<std::int64_t>& voxels,
                    const WallField& field) {
  constexpr int kIterationCount = 6;
  const auto strides = io::get_face_strides(field.band.geometry);
  std::vector<WallSample> next_samples = samples;
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
#pragma omp parallel for num_threads(get_thread_budget())
    for (std::size_t k = 0; k < voxels.size(); ++k) {
      WallSample sum = samples[k];
      bool is_interior = true;
      for (const std::int64_t stride : strides) {
        is_interior = is_interior && field.band[voxels[k] + stride] != 0;
        sum.add_weighted(samples[field.nearest_sample_indices[voxels[k] + stride]], 1);
      }
      WallSample mean;
      mean.add_weighted(sum, 1 / 7.0F);
      if (is_interior) next_samples[k] = mean;
      next_samples[k].left_outward = mean.left_outward;
      next_samples[k].right_outward = mean.right_outward;
    }
    samples.swap(next_samples);
  }
}

}  // namespace

void measure_wall(const Solid& solid, const Materials& materials, const Chambers& chambers,
                  WallField& field) {
  const io::ImageGeometry& grid = chambers.space.geometry;
  const auto strides = io::get_face_strides(grid);
  io::Volume<float> wall_indicator =
      chambers.space.map_values([](SpaceKind s) { return s == SpaceKind::kWall ? 1.0F : 0.0F; });
  io::blur_volume(wall_indicator, 1);
  field.band = io::make_mask(wall_indicator, [](float fraction) { return fraction > 0; });

  const auto surfaces = find_surfaces(solid, select_materials(materials, is_ventricular_wall), chambers);
  const io::Volume<float> lv =
      compute_surface_distances(surfaces[int(SpaceKind::kLeftCavity)], chambers, field.band);
  const io::Volume<float> rv =
      compute_surface_distances(surfaces[int(SpaceKind::kRightCavity)], chambers, field.band);
  const Surface epicardium = extract_epicardium(surfaces[int(SpaceKind::kOutside)], chambers, lv, rv);
  const io::Volume<float> epi = compute_surface_distances(epicardium, chambers, field.band);

  std::vector<std::int64_t> voxels;
  for (std::int64_t i = 0; i < field.band.size(); ++i)
    if (field.band[i] != 0) voxels.push_back(i);
  field.samples.resize(voxels.size());
#pragma omp parallel for num_threads(get_thread_budget())
  for (std::size_t k = 0; k < voxels.size(); ++k) {
    const std::int64_t i = voxels[k];
    WallSample& sample = field.samples[k] = {lv[i], rv[i], epi[i]};
    for (int face = 0; face < 6; ++face) {
      const bool is_in_band = field.band[i + strides[face]] != 0;
      const std::int64_t j = is_in_band ? i + strides[face] : i;
      // One-sided differences at the edge of the band.
      const glm::vec3 step =
          glm::vec3(io::kFaceSteps[face]) * (field.band[i - strides[face]] != 0 ? 1.0F : 2.0F);
      sample.left_outward += step * (lv[j] - lv[i] - std::min(epi[j], rv[j]) + std::min(epi[i], rv[i]));
      sample.right_outward += step * (rv[j] - rv[i] - epi[j] + epi[i]);
    }
  }
  field.index_samples();
  smooth_samples(field.samples, voxels, field);
}

}  // namespace gheart::anatomy
