#include "server/anatomy/ventricles/cavities.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/grid/brick_grid.hpp"
#include "server/anatomy/solid/sampling.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

/// Voxels along the longest side of the ventricles: a pitch of about 1.1 mm in an adult.
constexpr double kChamberGridSide = 112;
constexpr int kMarginVoxels = 4;
/// Thresholds on the enclosure, the number of the 13 lines through a voxel that hit the wall on both sides:
/// in the core of a cavity, on average over that core, and near its opening.
constexpr int kMinCoreEnclosure = 6;
constexpr double kMinMeanEnclosure = 7.5;
constexpr int kMinRimEnclosure = 3;
constexpr int kRimDepthVoxels = 8;

/// Clears the connected components that are smaller than 1/50 of the largest.
void remove_minor_components(io::Mask& mask) {
  const io::ConnectedComponents components = io::find_connected_components(mask);
  const std::int64_t largest_size =
      components.sizes.empty() ? 0 : components.sizes[components.find_largest()];
  for (std::int64_t i = 0; i < mask.size(); ++i)
    if (mask[i] != 0 && components.sizes[components.component_ids[i]] * 50 < largest_size) mask[i] = 0;
}

/// Returns the bounding box of the wall, excluding small islands.
Box compute_main_wall_bounds(const Solid& solid, const MaterialSet& wall) {
  const Box total_bounds = solid.compute_bounds(wall);
  if (total_bounds.empty()) return total_bounds;
  const io::ImageGeometry grid =
      io::make_covering_grid(total_bounds, total_bounds.get_longest_side() / 48, 0);
  io::Mask filled =
      io::make_mask(rasterise(solid, wall, grid, 8).fraction, [](int fraction) { return fraction > 0; });
  remove_minor_components(filled);
  Box box;
  io::for_each_voxel(grid, [&](glm::ivec3 voxel, std::int64_t i) {
    if (filled[i] == 0) return;
    box.include_point(grid.get_position_mm(glm::dvec3(voxel) - 1.0));
    box.include_point(grid.get_position_mm(glm::dvec3(voxel) + 1.0));
  });
  return {glm::max(box.low, total_bounds.low), glm::min(box.high, total_bounds.high)};
}

/// Sets `hit` for each voxel whose ray along `step` hits the wall.
void cast_rays(const io::Mask& wall, glm::ivec3 step, io::Mask& hit) {
  const glm::ivec3 dims = wall.geometry.dims;
  const std::int64_t stride = wall.geometry.get_linear_index(step);
  const auto get_sweep_coordinate = [&](int axis, int n) {
    return step[axis] > 0 ? dims[axis] - 2 - n : 1 + n;
  };
  for (int k = 0; k < dims.z - 2; ++k)
    for (int j = 0; j < dims.y - 2; ++j) {
      const std::int64_t row =
          wall.geometry.get_linear_index({0, get_sweep_coordinate(1, j), get_sweep_coordinate(2, k)});
      const std::uint8_t* wall_row = &wall[row];
      std::uint8_t* hit_row = &hit[row];
      if (step.y != 0 || step.z != 0) {
        const std::uint8_t* next_hit_row = hit_row + stride;
#pragma omp simd
        for (int x = 1; x < dims.x - 1; ++x) hit_row[x] = wall_row[x] | next_hit_row[x];
      } else {
        for (int i = 0; i < dims.x - 2; ++i)
          hit_row[get_sweep_coordinate(0, i)] =
              wall_row[get_sweep_coordinate(0, i)] | hit_row[get_sweep_coordinate(0, i) + stride];
      }
    }
}

io::Volume<std::uint8_t> compute_enclosure(const io::Mask& wall) {
  io::Volume<std::uint8_t> line_counts(wall.geometry);
  io::Mask forward(wall.geometry);
  io::Mask backward(wall.geometry);
  for (const Index3& offset : kLinkOffsets) {
    const glm::ivec3 step(offset[0], offset[1], offset[2]);
    cast_rays(wall, step, forward);
    cast_rays(wall, -step, backward);
    std::uint8_t* sum = line_counts.values.data();
    const std::uint8_t* a = forward.values.data();
    const std::uint8_t* b = backward.values.data();
    const std::int64_t voxel_count = wall.size();
#pragma omp simd
    for (std::int64_t i = 0; i < voxel_count; ++i) sum[i] += a[i] & b[i];
  }
  for (std::int64_t i = 0; i < wall.size(); ++i)
    if (wall[i] != 0) line_counts[i] = 0;
  return line_counts;
}

/// Returns the basins that are large and enclosed enough to be a ventricle.
std::vector<Basin> find_cavity_cores(const io::Mask& wall, const io::Volume<std::uint8_t>& enclosure) {
  std::vector<Basin> basins = split_into_basins(
      io::make_mask(enclosure, [](int line_count) { return line_count >= kMinCoreEnclosure; }),
      io::compute_distance_transform(wall).distance_mm);
  const auto wall_voxel_count =
      static_cast<std::size_t>(std::count(wall.values.begin(), wall.values.end(), 1));
  std::erase_if(basins, [&](const Basin& basin) {
    double line_count = 0;
    for (const std::int32_t voxel : basin.voxels) line_count += enclosure[voxel];
    return line_count < kMinMeanEnclosure * double(basin.voxels.size()) ||
           basin.voxels.size() * 100 < wall_voxel_count;
  });
  const std::size_t largest_size = basins.empty() ? 0 : basins[0].voxels.size();
  std::erase_if(basins, [&](const Basin& basin) { return basin.voxels.size() * 25 < largest_size; });
  return basins;
}

/// Returns the index of the left ventricle's basin: by the labels if they decide, otherwise the rounder basin
/// with the thicker wall.
std::size_t select_left_basin(const std::vector<Basin>& basins, const io::Mask& wall,
                              const io::Volume<Role>& roles) {
  if (basins.size() < 2) return 0;
  io::Volume<std::int8_t> owner(wall.geometry, -1);
  for (std::size_t k = 0; k < basins.size(); ++k)
    for (const std::int32_t voxel : basins[k].voxels) owner[voxel] = static_cast<std::int8_t>(k);
  const io::DistanceTransform nearest_non_wall =
      io::compute_distance_transform(io::make_mask(wall, [](int wall_value) { return wall_value == 0; }));
  struct BasinFeatures {
    double depth_mm = 0, wall_voxel_count = 1, rv_wall_voxel_count = 0, lv_blood_excess = 0;
  };
  std::vector<BasinFeatures> basin_features(basins.size());
  for (std::int64_t i = 0; i < wall.size(); ++i) {
    if (owner[nearest_non_wall.index[i]] < 0) continue;
    BasinFeatures& features = basin_features[owner[nearest_non_wall.index[i]]];
    features.depth_mm += nearest_non_wall.distance_mm[i];
    features.wall_voxel_count += wall[i];
    features.rv_wall_voxel_count += roles[i] == Role::kRvWall ? 1 : 0;
    features.lv_blood_excess += roles[i] == Role::kLvBlood ? 1 : roles[i] == Role::kRvBlood ? -1 : 0;
  }
  std::vector<double> scores;
  for (std::size_t k = 0; k < basins.size(); ++k) {
    const BasinFeatures& features = basin_features[k];
    const auto voxel_count = static_cast<double>(basins[k].voxels.size());
    const double roundness = basins[k].clearance_mm / std::cbrt(voxel_count);
    scores.push_back(
        std::log(roundness * features.depth_mm / features.wall_voxel_count * basins[k].clearance_mm + 1e-30) -
        10 * features.rv_wall_voxel_count / features.wall_voxel_count +
        20 * features.lv_blood_excess / voxel_count);
  }
  return std::ranges::max_element(scores) - scores.begin();
}

/// Grows the cavities towards their openings and into their corners.
void grow_cavities(io::Volume<SpaceKind>& space, const io::Volume<std::uint8_t>& enclosure) {
  std::vector<std::int64_t> front;
  for (std::int64_t i = 0; i < space.size(); ++i)
    if (space[i] >= SpaceKind::kLeftCavity) front.push_back(i);
  const auto strides = io::get_face_strides(space.geometry);
  for (int iteration = 0; !front.empty(); ++iteration) {
    const int min_enclosure = iteration < kRimDepthVoxels ? kMinRimEnclosure : kLinkCount - 2;
    std::vector<std::int64_t> next_front;
    for (const std::int64_t voxel : front)
      for (const std::int64_t stride : strides) {
        if (space[voxel + stride] != SpaceKind::kOutside || enclosure[voxel + stride] < min_enclosure)
          continue;
        space[voxel + stride] = space[voxel];
        next_front.push_back(voxel + stride);
      }
    front.swap(next_front);
  }
}

/// Space that is disconnected from the exterior becomes part of an adjacent cavity, or else of the wall.
void fill_pockets(io::Volume<SpaceKind>& space) {
  const io::ConnectedComponents outside_components = io::find_connected_components(
      io::make_mask(space, [](SpaceKind s) { return s == SpaceKind::kOutside; }));
  std::vector<SpaceKind> replacements(outside_components.sizes.size(), SpaceKind::kWall);
  const auto strides = io::get_face_strides(space.geometry);
  for (std::int64_t i = 0; i < space.size(); ++i) {
    if (outside_components.component_ids[i] <= 0) continue;
    for (const std::int64_t stride : strides)
      replacements[outside_components.component_ids[i]] =
          std::max(replacements[outside_components.component_ids[i]], space[i + stride]);
  }
  for (std::int64_t i = 0; i < space.size(); ++i)
    if (outside_components.component_ids[i] > 0) space[i] = replacements[outside_components.component_ids[i]];
}

}  // namespace

std::optional<Chambers> find_chambers(const Solid& solid, const Materials& materials) {
  const MaterialSet wall_materials = select_materials(materials, is_ventricular_wall);
  const Box box = compute_main_wall_bounds(solid, wall_materials);
  if (box.empty()) return std::nullopt;
  const io::ImageGeometry grid =
      io::make_covering_grid(box, box.get_longest_side() / kChamberGridSide, kMarginVoxels);
  Raster raster = rasterise(solid, wall_materials, grid, 8);
  const bool has_blood = has_material(materials, is_blood);
  io::Mask wall(grid);
  io::Volume<Role> roles(grid);
  io::for_each_voxel_in_parallel(grid, [&](glm::ivec3 voxel, std::int64_t i) {
    const glm::ivec3 from_border = glm::min(voxel, grid.dims - 1 - voxel);
    if (std::min({from_border.x, from_border.y, from_border.z}) < kMarginVoxels - 1) return;
    // A wall fraction of about 1/3 suffices, so that walls thinner than a voxel stay closed.
    wall[i] = raster.fraction[i] > 80 ? 1 : 0;
    if (wall[i] != 0)
      roles[i] = materials[raster.material[i]].role;
    else if (has_blood)
      roles[i] = materials[solid.sample_material(grid.get_position_mm(voxel))].role;
  });
  remove_minor_components(wall);

  const io::Volume<std::uint8_t> enclosure = compute_enclosure(wall);
  const std::vector<Basin> basins = find_cavity_cores(wall, enclosure);
  const std::size_t left_basin_index = select_left_basin(basins, wall, roles);
  Chambers chambers{
      wall.map_values([](int solid) { return solid != 0 ? SpaceKind::kWall : SpaceKind::kOutside; }),
      std::move(raster.fraction)};
  io::Volume<SpaceKind>& space = chambers.space;
  for (std::size_t k = 0; k < basins.size(); ++k)
    for (const std::int32_t voxel : basins[k].voxels)
      space[voxel] = k == left_basin_index ? SpaceKind::kLeftCavity : SpaceKind::kRightCavity;
  for (std::int64_t i = 0; i < space.size(); ++i)
    if (is_blood(roles[i]))
      space[i] = roles[i] == Role::kLvBlood ? SpaceKind::kLeftCavity : SpaceKind::kRightCavity;
  grow_cavities(space, enclosure);
  fill_pockets(space);
  const auto contains_kind = [&](SpaceKind kind) {
    return std::ranges::find(space.values, kind) != space.values.end();
  };
  if (!contains_kind(SpaceKind::kLeftCavity)) return std::nullopt;
  chambers.has_right_cavity = contains_kind(SpaceKind::kRightCavity);
  return chambers;
}

}  // namespace gheart::anatomy
