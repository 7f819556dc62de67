#include <format>

#include "kernels/core/error.hpp"
#include "server/anatomy/segmentation/segmentation.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

struct PoolSurface {
  /// The fraction of the pool's surface that is adjacent to ventricular wall.
  double wall_fraction = 0;
  /// The mean unit normal of the remaining surface, or zero.
  glm::dvec3 opening_direction{0};
};

PoolSurface measure_pool_surface(const LabelVolume& labels, const Materials& materials, Role pool) {
  const auto strides = io::get_face_strides(labels.geometry);
  const glm::dmat3 face_normals = glm::transpose(glm::inverse(labels.geometry.steps_mm));
  double total_area = 1e-30;
  PoolSurface surface;
  for (std::int64_t i = 0; i < labels.size(); ++i)
    for (int face = 0; face < 6 && materials[labels[i]].role == pool; ++face) {
      const Role neighbour_role = materials[labels[i + strides[face]]].role;
      if (neighbour_role == pool) continue;
      const glm::dvec3 area = face_normals * glm::dvec3(io::kFaceSteps[face]);
      total_area += glm::length(area);
      if (is_ventricular_wall(neighbour_role))
        surface.wall_fraction += glm::length(area);
      else
        surface.opening_direction += area;
    }
  return {surface.wall_fraction / total_area, glm::length(surface.opening_direction) > 0.01 * total_area
                                                  ? glm::normalize(surface.opening_direction)
                                                  : glm::dvec3(0)};
}

}  // namespace

void validate_blood_pools(const LabelVolume& labels, const Materials& materials) {
  if (!has_role(materials, Role::kLvBlood) || !has_role(materials, Role::kRvBlood)) return;
  const double lv_wall_fraction = measure_pool_surface(labels, materials, Role::kLvBlood).wall_fraction;
  const double rv_wall_fraction = measure_pool_surface(labels, materials, Role::kRvBlood).wall_fraction;
  if (lv_wall_fraction < 0.5 && rv_wall_fraction > lv_wall_fraction + 0.15)
    throw InputError(
        std::format("anatomy.labels: muscle lines {:.0f}% of the right blood pool and only {:.0f}% of the "
                    "left, so the two "
                    "appear to be swapped; check the labels or anatomy.preset",
                    100 * rv_wall_fraction, 100 * lv_wall_fraction));
}

void generate_rv_wall(LabelVolume& labels, Materials& materials, double thickness_mm,
                      std::vector<std::string>& warnings) {
  // The septum alone covers about a third of the pool's surface.
  if (!has_role(materials, Role::kRvBlood) || has_role(materials, Role::kRvWall) ||
      measure_pool_surface(labels, materials, Role::kRvBlood).wall_fraction > 0.62)
    return;
  if (materials.size() == kMaxMaterials)
    throw InputError(
        "anatomy.file: has the maximum number of labels, so no right ventricular wall can be added");
  glm::dvec3 base_direction = measure_pool_surface(labels, materials, Role::kLvBlood).opening_direction;
  // A stack ends on a slice plane, so snap to a grid axis even if the outflow tract opens slightly sideways.
  const glm::dmat3 face_normals = glm::transpose(glm::inverse(labels.geometry.steps_mm));
  for (const glm::ivec3 step : io::kFaceSteps)
    if (const glm::dvec3 normal = glm::normalize(face_normals * glm::dvec3(step));
        glm::dot(base_direction, normal) > 0.85)
      base_direction = normal;
  const glm::dvec3 spacing = labels.geometry.get_spacing_mm();
  labels = crop_labels(labels, glm::ivec3(thickness_mm / spacing) + 3);
  const io::ImageGeometry& grid = labels.geometry;
  const io::Mask pool =
      io::make_mask(labels, [&](MaterialId id) { return materials[id].role == Role::kRvBlood; });
  const io::DistanceTransform nearest = io::compute_distance_transform(pool);
  std::vector<float> heights;
  for (std::int64_t i = 0; i < pool.size(); ++i)
    if (pool[i] != 0)
      heights.push_back(float(glm::dot(base_direction, grid.get_position_mm(grid.get_voxel_coordinates(i)))));
  // In a stack that ends at the base, leave the pool open there. If atria and arteries are labelled, their
  // voxels keep the valves open.
  const bool has_open_base = base_direction != glm::dvec3(0) && !has_role(materials, Role::kContext);
  const double base_height_mm = io::compute_quantile(heights, 0.995) + 0.3 * spacing.x;
  const auto wall_material = static_cast<MaterialId>(materials.size());
  // Distances are between voxel centres, and the pool's surface is about a third of a voxel beyond its
  // outermost centres.
  const double max_distance_mm = thickness_mm + 0.3 * std::min({spacing.x, spacing.y, spacing.z});
  std::int64_t added_voxel_count = 0;
  io::for_each_voxel(grid, [&](glm::ivec3 voxel, std::int64_t i) {
    if (labels[i] != 0 || nearest.distance_mm[i] > max_distance_mm) return;
    if (has_open_base && glm::dot(base_direction, grid.get_position_mm(voxel)) > base_height_mm) return;
    labels[i] = wall_material;
    ++added_voxel_count;
  });
  materials.push_back({Role::kRvWall, 0});
  warnings.push_back(std::format(
      "The right ventricle has a blood pool but no wall, so a wall was generated around it: {:g} mm thick "
      "(anatomy.rv_wall_mm), {:.3g} mL.",
      thickness_mm, double(added_voxel_count) * grid.get_voxel_volume_ml()));
}

}  // namespace gheart::anatomy
