#include "server/render/surface/channel_sampling.hpp"

#include <glm/gtc/type_ptr.hpp>

#include <algorithm>
#include <cmath>

#include "kernels/core/parallel.hpp"
#include "server/base/grid_position.hpp"
#include "server/render/scene/nearest_voxel.hpp"

namespace gheart::render {
namespace {

class ChannelSampler {
 public:
  ChannelSampler(const Channel& channel, SamplingOptions options)
      : channel_(channel),
        component_count_(options.component_count),
        use_nearest_(options.use_nearest || !channel.categories.empty()),
        origin_mm_(channel.grid ? get_grid_origin(*channel.grid) : channel.geometry.origin_mm),
        to_voxels_(glm::inverse(channel.grid ? glm::dmat3(channel.grid->get_spacing_mm())
                                             : channel.geometry.steps_mm)) {}

  void sample_point(glm::dvec3 position_mm, float* result) const {
    const glm::dvec3 grid_position = glm::clamp(to_voxels_ * (position_mm - origin_mm_), -1e8, 1e8);
    const glm::ivec3 first = glm::floor(grid_position);
    std::fill_n(result, component_count_, 0);
    float total_weight = 0;
    bool has_support = false;
    for (int corner = 0; corner < 8; ++corner) {
      const glm::ivec3 voxel = first + glm::ivec3(corner & 1, corner >> 1 & 1, corner >> 2);
      const float* values = find_values(voxel);
      has_support = has_support || values != nullptr;
      if (values == nullptr || std::isnan(*values)) continue;
      const glm::vec3 axis_weights = 1.0 - glm::abs(grid_position - glm::dvec3(voxel));
      const float weight = axis_weights.x * axis_weights.y * axis_weights.z + 1e-9F;
      for (int k = 0; k < component_count_; ++k)
        result[k] = !use_nearest_           ? result[k] + weight * values[k]
                    : weight > total_weight ? values[k]
                                            : result[k];
      total_weight = use_nearest_ ? std::max(total_weight, weight) : total_weight + weight;
    }
    for (int k = 0; k < component_count_; ++k)
      result[k] = total_weight == 0 ? NAN : use_nearest_ ? result[k] : result[k] / total_weight;
    if (!has_support && channel_.is_overlay) sample_nearest_voxel(grid_position, result);
  }

 private:
  /// Returns null if there is no such voxel or cell. An overlay image marks absent voxels with NaN.
  const float* find_values(glm::ivec3 voxel) const {
    const std::int64_t index = channel_.grid ? channel_.grid->find_cell({voxel.x, voxel.y, voxel.z})
                               : channel_.geometry.contains(voxel) ? channel_.geometry.get_linear_index(voxel)
                                                                   : -1;
    if (index < 0) return nullptr;
    const float* values = &(*channel_.values)[index * component_count_];
    return !channel_.grid && std::isnan(*values) ? nullptr : values;
  }

  void sample_nearest_voxel(glm::dvec3 grid_position, float* result) const {
    const auto has_value = [this](glm::ivec3 voxel) { return find_values(voxel) != nullptr; };
    if (const auto nearest = find_nearest_overlay_voxel(grid_position, has_value))
      std::copy_n(find_values(*nearest), component_count_, result);
  }

  const Channel& channel_;
  int component_count_;
  bool use_nearest_;
  glm::dvec3 origin_mm_;
  glm::dmat3 to_voxels_;
};

}  // namespace

std::vector<float> sample_channel(const Channel& channel, std::span<const meshing::Float3> points_mm,
                                  SamplingOptions options) {
  const ChannelSampler sampler(channel, options);
  std::vector<float> values(points_mm.size() * options.component_count);
  parallel_for(std::ssize(points_mm), 0, [&](std::int64_t i) {
    sampler.sample_point(glm::make_vec3(points_mm[i].data()), &values[i * options.component_count]);
  });
  return values;
}

}  // namespace gheart::render
