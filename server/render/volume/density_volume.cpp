#include "server/render/volume/density_volume.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/core/thread_budget.hpp"
#include "server/render/scene/statistics.hpp"
#include "server/render/volume/blur.hpp"

namespace gheart::render {
namespace {

/// The anatomy's normals use a wider blur than its values, which removes staircase artefacts and preserves
/// thin walls.
constexpr double kNormalSigmaVoxels = 2;
constexpr double kMaxSigmaVoxels = 12;

/// Histogram matching: maps each normalised value of this frame to the normalised value of equal rank in the
/// whole series.
std::vector<float> make_equalisation_table(const TransferFunction& transfer_function) {
  const std::vector<float> frame_quantiles =
      compute_quantiles(subsample_values(*transfer_function.channel->values, 100'000));
  const std::vector<float>& series_quantiles = transfer_function.channel->series_quantiles;
  Curve mapping;
  for (std::size_t first = 0; first < frame_quantiles.size();) {
    // Tied values, such as the background, take their median rank.
    const auto end = static_cast<std::size_t>(
        std::ranges::upper_bound(frame_quantiles, frame_quantiles[first]) - frame_quantiles.begin());
    mapping.points.emplace_back(frame_quantiles[first],
                                series_quantiles[(first + end - 1) * (series_quantiles.size() - 1) /
                                                 (2 * frame_quantiles.size() - 2)]);
    first = end;
  }
  std::vector<float> table(frame_quantiles.empty() ? 0 : 16384);
  for (std::size_t i = 0; i < table.size(); ++i) {
    const double value =
        transfer_function.denormalise_value(static_cast<double>(i) / static_cast<double>(table.size() - 1));
    table[i] =
        static_cast<float>(std::clamp(transfer_function.normalise_value(mapping.evaluate(value)), 0.0, 1.0));
  }
  return table;
}

std::vector<float> make_padded_field(const TransferFunction& transfer_function,
                                     const io::ImageGeometry& padded, int margin) {
  const Channel& channel = *transfer_function.channel;
  const glm::ivec3 dims = channel.geometry.dims;
  const std::vector<float> table =
      transfer_function.equalise ? make_equalisation_table(transfer_function) : std::vector<float>();
  const float low = channel.min;
  const float scale = 1 / (channel.max - channel.min);
  std::vector<float> field(padded.get_voxel_count());
#pragma omp parallel for num_threads(get_thread_budget())
  for (int z = 0; z < dims.z; ++z) {
    for (int y = 0; y < dims.y; ++y) {
      const float* source = &(*channel.values)[channel.geometry.get_linear_index({0, y, z})];
      float* __restrict destination = &field[padded.get_linear_index(glm::ivec3(0, y, z) + margin)];
      // This argument order maps NaN to 0.
      for (int x = 0; x < dims.x; ++x)
        destination[x] = std::min(1.0F, std::max(0.0F, (source[x] - low) * scale));
      for (int x = 0; !table.empty() && x < dims.x; ++x)
        destination[x] = table[std::lround(destination[x] * static_cast<float>(table.size() - 1))];
    }
  }
  return field;
}

/// Central differences, one-sided at the volume's faces, as a gradient in LPS.
class GradientStencil {
 public:
  GradientStencil(const std::vector<float>& field, const io::ImageGeometry& geometry, glm::mat3 to_gradient,
                  int y, int z)
      : last_x_(geometry.dims.x - 1), to_gradient_(to_gradient) {
    const auto get_row = [&](int dy, int dz) {
      return &field[geometry.get_linear_index(
          glm::clamp(glm::ivec3(0, y + dy, z + dz), glm::ivec3(0), geometry.dims - 1))];
    };
    rows_ = {get_row(0, 0), get_row(-1, 0), get_row(1, 0), get_row(0, -1), get_row(0, 1)};
  }
  glm::vec3 compute_gradient(int x) const {
    const glm::vec3 difference(rows_[0][std::min(x + 1, last_x_)] - rows_[0][std::max(x - 1, 0)],
                               rows_[2][x] - rows_[1][x], rows_[4][x] - rows_[3][x]);
    return difference == glm::vec3(0) ? difference : to_gradient_ * difference;
  }

 private:
  int last_x_;
  glm::mat3 to_gradient_;
  std::array<const float*, 5> rows_;
};

CellRanges compute_cell_ranges(const std::vector<float>& field, const io::ImageGeometry& geometry) {
  CellRanges ranges{.voxels = geometry, .side = geometry.get_voxel_count() > 24'000'000 ? 4 : 2};
  const int side = ranges.side;
  const glm::ivec3 dims = geometry.dims;
  ranges.cells = {(dims + side - 1) / side, geometry.get_position_mm(glm::dvec3(side - 1) / 2.0),
                  geometry.steps_mm * static_cast<double>(side)};
  ranges.low.resize(ranges.cells.get_voxel_count());
  ranges.high.resize(ranges.cells.get_voxel_count());
  const auto get_first_voxel = [&](int cell) { return std::max(cell * side - 1, 0); };
  const auto get_end_voxel = [&](int cell, int voxel_count) {
    return std::min((cell + 1) * side + 1, voxel_count);
  };
#pragma omp parallel for num_threads(get_thread_budget())
  for (int c = 0; c < ranges.cells.dims.z; ++c) {
    for (int b = 0; b < ranges.cells.dims.y; ++b) {
      std::vector<float> low(dims.x, 1);
      std::vector<float> high(dims.x, 0);
      for (int z = get_first_voxel(c); z < get_end_voxel(c, dims.z); ++z) {
        for (int y = get_first_voxel(b); y < get_end_voxel(b, dims.y); ++y) {
          const float* row = &field[geometry.get_linear_index({0, y, z})];
          for (int x = 0; x < dims.x; ++x) low[x] = std::min(low[x], row[x]);
          for (int x = 0; x < dims.x; ++x) high[x] = std::max(high[x], row[x]);
        }
      }
      for (int a = 0; a < ranges.cells.dims.x; ++a) {
        const std::int64_t cell = ranges.cells.get_linear_index({a, b, c});
        const auto quantise_value = [](float fraction) {
          return static_cast<std::uint8_t>(std::min(fraction * 256, 255.0F));
        };
        ranges.low[cell] = quantise_value(
            *std::min_element(low.begin() + get_first_voxel(a), low.begin() + get_end_voxel(a, dims.x)));
        ranges.high[cell] = quantise_value(
            *std::max_element(high.begin() + get_first_voxel(a), high.begin() + get_end_voxel(a, dims.x)));
      }
    }
  }
  return ranges;
}

}  // namespace

DensityVolume prepare_density_volume(const TransferFunction& transfer_function) {
  const Channel& channel = *transfer_function.channel;
  const bool is_anatomy = channel.name == kAnatomy;
  const glm::dvec3 spacing = channel.geometry.get_spacing_mm();
  const double voxel_mm = get_voxel_size_mm(channel.geometry);
  const double sigma_mm = std::min(transfer_function.smoothing_mm, kMaxSigmaVoxels * voxel_mm);
  // Pad the anatomy so that tissue at the grid boundary still has a surface. Scans are not padded.
  const int margin = is_anatomy ? 3 + static_cast<int>(sigma_mm / voxel_mm) : 0;
  const io::ImageGeometry geometry{channel.geometry.dims + 2 * margin,
                                   channel.geometry.get_position_mm(glm::dvec3(-margin)),
                                   channel.geometry.steps_mm};
  std::vector<float> field = make_padded_field(transfer_function, geometry, margin);
  apply_gaussian_blur(field, geometry.dims, sigma_mm / spacing);
  std::vector<float> normal_field;
  if (is_anatomy && sigma_mm > 0) {
    normal_field = field;
    apply_gaussian_blur(normal_field, geometry.dims, glm::dvec3(kNormalSigmaVoxels));
  }

  // Normalise so that a step across the channel's window has magnitude 1 after the blur and central
  // differences.
  const double window =
      channel.window ? channel.window->second - channel.window->first : channel.max - channel.min;
  const double edge_mm = std::sqrt(2 * std::numbers::pi * sigma_mm * sigma_mm + 3 * voxel_mm * voxel_mm);
  const glm::mat3 to_gradient(glm::transpose(glm::inverse(geometry.steps_mm)) *
                              (0.5 * edge_mm * (channel.max - channel.min) / window));
  DensityVolume volume{std::vector<std::uint16_t>(4 * geometry.get_voxel_count()),
                       compute_cell_ranges(field, geometry)};
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic)
  for (int z = 0; z < geometry.dims.z; ++z) {
    for (int y = 0; y < geometry.dims.y; ++y) {
      const GradientStencil value_stencil(field, geometry, to_gradient, y, z);
      const GradientStencil normal_stencil(normal_field.empty() ? field : normal_field, geometry, to_gradient,
                                           y, z);
      const std::int64_t row = geometry.get_linear_index({0, y, z});
      for (int x = 0; x < geometry.dims.x; ++x) {
        glm::vec3 gradient = value_stencil.compute_gradient(x);
        if (gradient != glm::vec3(0)) {
          const glm::vec3 direction = normal_stencil.compute_gradient(x) + 0.01F * gradient;
          gradient = direction * (std::min(glm::length(gradient), 1.0F) / (glm::length(direction) + 1e-12F));
        }
        std::uint16_t* texel = &volume.texels[4 * (row + x)];
        for (int k = 0; k < 3; ++k)
          texel[k] = static_cast<std::uint16_t>(32768 + static_cast<int>(32767 * gradient[k]));
        texel[3] = static_cast<std::uint16_t>(std::min(65536 * field[row + x], 65535.0F));
      }
    }
  }
  return volume;
}

}  // namespace gheart::render
