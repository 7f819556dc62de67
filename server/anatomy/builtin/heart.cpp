// Samples the built-in heart's shape into a label volume, which then takes the same pipeline as an input
// file.
#include <algorithm>

#include "server/anatomy/builtin/heart_shape.hpp"
#include "server/anatomy/solid/label_solid.hpp"
#include "server/anatomy/source.hpp"

namespace gheart::anatomy {
namespace {

constexpr float kHeartPitchMm = 0.9F;
constexpr int kHeartBlockSize = 8;

struct HeartSampler {
  const HeartShape& shape;
  LabelVolume& labels;
  io::Volume<std::uint8_t>& weights;

  /// Fills a cube of `size`^3 voxels uniformly if no surface is near; otherwise recurses into its octants.
  void fill_cube(glm::ivec3 first_voxel, int size) const {
    const auto distances = shape(labels.geometry.get_position_mm(glm::dvec3(first_voxel) + 0.5 * (size - 1)));
    const float min_distance = *std::ranges::min_element(distances);
    std::size_t part_index = 0;
    float clearance = std::abs(min_distance);
    while (min_distance < 0 && distances[part_index] >= 0)
      clearance = std::min(clearance, distances[part_index++]);
    if (min_distance < 0) clearance = std::min(clearance, -distances[part_index]);
    if (size > 1 && clearance < (0.95F * float(size - 1) + 1) * kHeartPitchMm) {
      for (int corner = 0; corner < 8; ++corner)
        fill_cube(first_voxel + io::get_cube_corner(corner) * (size / 2), size / 2);
      return;
    }
    const auto weight = static_cast<std::uint8_t>(std::clamp(150 * clearance / kHeartPitchMm, 1.0F, 255.0F));
    io::for_each_voxel({glm::ivec3(size)}, [&](glm::ivec3 offset, std::int64_t) {
      labels[first_voxel + offset] = static_cast<MaterialId>(min_distance < 0 ? part_index + 1 : 0);
      weights[first_voxel + offset] = size > 1 ? 255 : weight;
    });
  }
};

}  // namespace

AnatomySource make_builtin_heart(double scale) {
  const HeartShape shape;
  const io::ImageGeometry block_grid{{22, 18, 25}};
  const io::ImageGeometry grid{block_grid.dims * kHeartBlockSize, {-76, -76, -68}, glm::dmat3(kHeartPitchMm)};
  LabelVolume labels(grid);
  io::Volume<std::uint8_t> weights(grid);
  const HeartSampler sampler{shape, labels, weights};
  io::for_each_voxel_in_parallel(block_grid, [&](glm::ivec3 block, std::int64_t) {
    sampler.fill_cube(block * kHeartBlockSize, kHeartBlockSize);
  });
  const glm::dvec3 ventricles_centre(17, -27, -19);
  labels.geometry.origin_mm = scale * (grid.origin_mm - ventricles_centre);
  labels.geometry.steps_mm *= scale;

  AnatomySource source;
  source.materials.emplace_back();
  for (const Role role : HeartShape::kRoles)
    source.materials.push_back({role, static_cast<std::int32_t>(source.materials.size())});
  source.solid = std::make_unique<LabelSolid>(std::move(labels), std::move(weights));
  return source;
}

}  // namespace gheart::anatomy
