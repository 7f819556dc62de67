#include "server/render/pick.hpp"

#include <cmath>

#include "server/base/grid_position.hpp"
#include "server/render/scene/nearest_voxel.hpp"
#include "server/settings/vec3.hpp"

namespace gheart::render {
namespace {

/// Returns the slot of the nearest cell whose overlay value extends to `position_mm`, or -1.
std::int64_t find_overlay_cell(const Channel& channel, glm::dvec3 position_mm) {
  const BrickGrid& grid = *channel.grid;
  const auto find_slot = [&](glm::ivec3 point) { return grid.find_cell({point.x, point.y, point.z}); };
  const auto nearest = find_nearest_overlay_voxel(
      glm::clamp((position_mm - get_grid_origin(grid)) / grid.get_spacing_mm(), -1e6, 1e6),
      [&](glm::ivec3 point) { return find_slot(point) >= 0; });
  return nearest ? find_slot(*nearest) : -1;
}

std::int64_t find_nearest_voxel(const io::ImageGeometry& geometry, glm::dvec3 position_mm) {
  // A point on a boundary face counts as inside the volume.
  const glm::dvec3 grid_position = geometry.to_voxel_space(position_mm);
  const glm::ivec3 voxel =
      glm::clamp(glm::round(grid_position), glm::dvec3(0), glm::dvec3(geometry.dims - 1));
  return glm::distance(grid_position, glm::dvec3(voxel)) < 1 ? geometry.get_linear_index(voxel) : -1;
}

}  // namespace

v1::Pick make_pick_result(const Scene& scene, glm::dvec3 position_mm) {
  v1::Pick pick;
  pick.set_hit(true);
  *pick.mutable_position_mm() = to_vec3(position_mm);
  const Channel* anatomy = scene.find_channel(kAnatomy);
  const std::int64_t voxel =
      anatomy != nullptr && anatomy->simulated_mask ? find_nearest_voxel(anatomy->geometry, position_mm) : -1;
  const bool is_simulated = voxel < 0 || (*anatomy->simulated_mask)[voxel] >= 128;
  for (const Channel& channel : scene.channels) {
    if (channel.grid && !is_simulated) continue;
    const std::int64_t index = channel.grid ? find_overlay_cell(channel, position_mm)
                                            : find_nearest_voxel(channel.geometry, position_mm);
    if (index < 0 || channel.name == kAnatomy) continue;
    if (channel.grid) {
      pick.set_in_tissue(true);
      *pick.mutable_cell_mm() = to_vec3(get_cell_position(*channel.grid, index));
    }
    const float value = channel.values ? (*channel.values)[index] : NAN;
    if (!std::isfinite(value)) continue;
    v1::Pick::Value& entry = *pick.add_values();
    entry.set_channel(channel.name);
    entry.set_value(value);
    entry.set_unit(channel.unit);
    if (value >= 0 && value < static_cast<float>(channel.categories.size()))
      entry.set_category(channel.categories[static_cast<std::size_t>(value)]);
  }
  return pick;
}

}  // namespace gheart::render
