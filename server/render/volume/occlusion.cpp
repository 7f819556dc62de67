#include "server/render/volume/occlusion.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/core/thread_budget.hpp"
#include "server/render/volume/blur.hpp"

namespace gheart::render {
namespace {

constexpr double kOcclusionResolution = 112;
/// Occlusion decays by a factor of e over this distance in cells.
constexpr float kOcclusionDecayCells = 16;

/// Multiplies `transmittance` by that of one density channel at each voxel.
void add_occluder(const RenderPlan& plan, const TransferFunction& transfer_function, const CellRanges& ranges,
                  const io::ImageGeometry& grid, std::vector<float>& transmittance) {
  std::array<float, 256> level_transmittance{};
  const double thickness = grid.steps_mm[0][0] / plan.scene.opacity_length_mm;
  for (int level = 0; level < 256; ++level) {
    const double value = transfer_function.denormalise_value((level + 0.5) / 256);
    const double opacity =
        transfer_function.opacity.evaluate(value) * transfer_function.gradient_opacity.evaluate(0);
    level_transmittance[level] =
        static_cast<float>(transfer_function.mode == RenderMode::kVolume ? std::pow(1 - opacity, thickness)
                           : value >= transfer_function.iso_value        ? 1 - transfer_function.iso_opacity
                                                                         : 1);
  }
  const glm::dmat3 to_cells = glm::inverse(ranges.cells.steps_mm);
#pragma omp parallel for num_threads(get_thread_budget())
  for (int z = 0; z < grid.dims.z; ++z) {
    for (int y = 0; y < grid.dims.y; ++y) {
      for (int x = 0; x < grid.dims.x; ++x) {
        const glm::dvec3 position = grid.get_position_mm({x, y, z});
        const glm::ivec3 cell = glm::ivec3(to_cells * (position - ranges.cells.origin_mm) + 1.5) - 1;
        if (!ranges.cells.contains(cell)) continue;
        const std::int64_t index = ranges.cells.get_linear_index(cell);
        float occlusion =
            1 - (level_transmittance[ranges.low[index]] + level_transmittance[ranges.high[index]]) / 2;
        for (std::size_t k = 0; occlusion > 0 && k < plan.planes.size(); ++k) {
          const double inside_mm =
              plan.planes[k].w - glm::dot(glm::dvec3(plan.planes[k]), position - plan.scene.centre_mm);
          occlusion *= static_cast<float>(std::clamp(0.5 + inside_mm / grid.steps_mm[0][0], 0.0, 1.0));
        }
        transmittance[grid.get_linear_index({x, y, z})] *= 1 - occlusion;
      }
    }
  }
}

/// One sweep: a voxel's visibility along `step` is its neighbour's visibility times transmittance. Boundary
/// voxels have visibility 1.
void sweep_visibility(glm::ivec3 step, const io::ImageGeometry& grid, const std::vector<float>& transmittance,
                      std::vector<float>& visibility) {
  const float decay = std::exp(-glm::length(glm::vec3(step)) / kOcclusionDecayCells);
  const std::int64_t neighbour_offset = grid.get_linear_index(step);
  const auto to_sweep_index = [&](int i, int axis) { return step[axis] > 0 ? grid.dims[axis] - 1 - i : i; };
  for (int k = 1; k + 1 < grid.dims.z; ++k) {
    for (int j = 1; j + 1 < grid.dims.y; ++j) {
      const std::int64_t row = grid.get_linear_index({0, to_sweep_index(j, 1), to_sweep_index(k, 2)});
      const auto update_voxel = [&](std::int64_t i) {
        visibility[i] =
            transmittance[i + neighbour_offset] * (1 - decay + decay * visibility[i + neighbour_offset]);
      };
      if (neighbour_offset == 1)
        for (int x = grid.dims.x - 2; x > 0; --x) update_voxel(row + x);
      else
        for (int x = 1; x + 1 < grid.dims.x; ++x) update_voxel(row + x);
    }
  }
}

}  // namespace

OcclusionVolume compute_ambient_occlusion(
    const RenderPlan& plan,
    const std::vector<std::pair<const TransferFunction*, const CellRanges*>>& density_channels) {
  constexpr int kMargin = 4;
  const glm::dvec3 size = plan.scene.high_mm - plan.scene.low_mm;
  double cell_mm = std::max({size.x, size.y, size.z}) / kOcclusionResolution;
  // The grid must not be finer than the occluders' macrocells, or surfaces would occlude themselves.
  for (const auto& density : density_channels)
    cell_mm = std::max(cell_mm, get_voxel_size_mm(density.second->cells));
  const io::ImageGeometry grid{glm::ivec3(size / cell_mm) + 2 * kMargin + 1,
                               plan.scene.low_mm - kMargin * cell_mm, glm::dmat3(cell_mm)};
  const std::size_t voxel_count = grid.get_voxel_count();
  std::vector<float> transmittance(voxel_count, 1);
  for (const auto& [transfer_function, ranges] : density_channels)
    add_occluder(plan, *transfer_function, *ranges, grid, transmittance);

  std::vector<float> visibility(voxel_count, 1);
  std::array<std::vector<float>, 4> moments;
  moments.fill(std::vector<float>(voxel_count));
  for (int i = 0; i < 27; ++i) {
    const glm::ivec3 step(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1);
    if (step == glm::ivec3(0)) continue;
    sweep_visibility(step, grid, transmittance, visibility);
    const glm::vec4 weights = glm::vec4(glm::normalize(glm::vec3(step)), 1) / 26.0F;
    for (int k = 0; k < 4; ++k) {
      float* __restrict sums = moments[k].data();
      const float weight = weights[k];
      for (std::size_t v = 0; weight != 0 && v < voxel_count; ++v) sums[v] += weight * visibility[v];
    }
  }
  OcclusionVolume volume{grid, std::vector<std::uint16_t>(4 * voxel_count)};
  for (int k = 0; k < 4; ++k) {
    apply_gaussian_blur(moments[k], grid.dims, glm::dvec3(0.8));
    for (std::size_t v = 0; v < voxel_count; ++v)
      volume.texels[4 * v + k] =
          static_cast<std::uint16_t>(65000 * moments[k][v] + (k < 3 ? 32768.0F : 0.0F));
  }
  return volume;
}

}  // namespace gheart::render
