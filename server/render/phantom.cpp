#include "server/render/phantom.hpp"

#include <algorithm>
#include <cmath>

#include "server/base/grid_position.hpp"

namespace gheart::render {
namespace {

std::shared_ptr<const BrickGrid> make_brick_grid(const io::ImageGeometry& geometry,
                                                 const std::vector<float>& occupancy) {
  const glm::ivec3 shape(kBrickShape[0], kBrickShape[1], kBrickShape[2]);
  const io::ImageGeometry blocks{(geometry.dims + shape - 1) / shape};
  std::vector<Index3> bricks;
  std::vector<std::uint32_t> lane_masks;
  for (std::int64_t index = 0; index < blocks.get_voxel_count(); ++index) {
    const glm::ivec3 brick = blocks.get_voxel_coordinates(index);
    std::uint32_t lane_mask = 0;
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const auto [x, y, z] = get_lane_offset(lane);
      const glm::ivec3 voxel = brick * shape + glm::ivec3(x, y, z);
      if (geometry.contains(voxel) && occupancy[geometry.get_linear_index(voxel)] > 0.25F)
        lane_mask |= 1U << lane;
    }
    if (lane_mask == 0) continue;
    bricks.push_back({brick.x, brick.y, brick.z});
    lane_masks.push_back(lane_mask);
  }
  return std::make_shared<const BrickGrid>(Index3{geometry.dims.x, geometry.dims.y, geometry.dims.z}, 1.0,
                                           std::array<double, 3>{}, std::move(bricks), std::move(lane_masks));
}

}  // namespace

Phantom::Phantom(glm::ivec3 dims, double wall_mm) {
  const io::ImageGeometry geometry{dims};
  const glm::dvec3 radii = 0.46 * glm::dvec3(dims);
  std::vector<float> occupancy(geometry.get_voxel_count());
  for (std::int64_t index = 0; index < geometry.get_voxel_count(); ++index) {
    const glm::dvec3 position =
        glm::dvec3(geometry.get_voxel_coordinates(index)) - glm::dvec3(dims - 1) / 2.0 + 1e-6;
    // First-order estimate of the depth below the ellipsoid's surface.
    const double level = glm::length(position / radii);
    const double depth = (1 - level) * level / glm::length(position / radii / radii);
    const double septum = wall_mm / 2 - std::abs(position.x + 0.3 * radii.x + 0.2 * position.y);
    occupancy[index] =
        static_cast<float>(std::clamp(0.5 + std::min(depth, std::max(wall_mm - depth, septum)), 0.0, 1.0));
  }
  grid_ = make_brick_grid(geometry, occupancy);
  static_scene_.fit_bounds(geometry, occupancy);
  static_scene_.channels = {{.name = std::string(kAnatomy),
                             .label = "Anatomy",
                             .values = std::make_shared<const std::vector<float>>(std::move(occupancy)),
                             .geometry = geometry}};
}

Scene Phantom::make_scene(double progress) const {
  Scene scene = static_scene_;
  add_phantom_wave(scene, grid_, progress);
  return scene;
}

void add_phantom_wave(Scene& scene, const std::shared_ptr<const BrickGrid>& grid, double progress) {
  const glm::dvec3 size = scene.high_mm - scene.low_mm;
  std::vector<float> voltage(grid->get_slot_count(), -85);
  for (std::int64_t slot = 0; slot < grid->get_slot_count(); ++slot) {
    if (!grid->is_tissue(slot)) continue;
    // An upstroke about one voxel long, a notch and a plateau.
    const double distance_behind_front_mm =
        progress * glm::length(size) - glm::distance(get_cell_position(*grid, slot), scene.low_mm);
    voltage[slot] += static_cast<float>((105 + 15 * std::exp(-std::max(distance_behind_front_mm, 0.0) / 8)) /
                                        (1 + std::exp(-3 * distance_behind_front_mm)));
  }
  scene.channels.push_back(
      make_voltage_channel(grid, std::make_shared<const std::vector<float>>(std::move(voltage))));
}

}  // namespace gheart::render
