#include "server/render/volume/blur.hpp"

#include <glm/common.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/core/thread_budget.hpp"

namespace gheart::render {
namespace {

/// Returns half of a normalised Gaussian kernel, centre weight first.
std::vector<float> compute_gaussian_weights(double sigma) {
  std::vector<float> weights(1 + static_cast<std::size_t>(std::ceil(2.7 * sigma)));
  float sum = -1;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    weights[k] = static_cast<float>(std::exp(-0.5 * std::pow(static_cast<double>(k) / sigma, 2)));
    sum += 2 * weights[k];
  }
  for (float& weight : weights) weight /= sum;
  return weights;
}

/// `get_row(k)` returns the row at offset k.
template <class RowAccessor>
void convolve_row(const std::vector<float>& weights, int width, RowAccessor get_row,
                  float* __restrict destination) {
  const float* centre = get_row(0);
  for (int x = 0; x < width; ++x) destination[x] = weights[0] * centre[x];
  for (int k = 1; k < static_cast<int>(weights.size()); ++k) {
    const float *before = get_row(-k), *after = get_row(k), weight = weights[k];
    for (int x = 0; x < width; ++x) destination[x] += weight * (before[x] + after[x]);
  }
}

void blur_rows(std::vector<float>& field, int width, const std::vector<float>& weights) {
  const auto radius = static_cast<std::int64_t>(weights.size());
#pragma omp parallel num_threads(get_thread_budget())
  {
    std::vector<float> padded(width + 2 * radius);
#pragma omp for
    for (std::size_t first = 0; first < field.size(); first += width) {
      float* row = &field[first];
      std::fill_n(padded.begin(), radius, row[0]);
      std::fill_n(std::copy_n(row, width, padded.begin() + radius), radius, row[width - 1]);
      convolve_row(weights, width, [&](int k) { return &padded[radius + k]; }, row);
    }
  }
}

/// Blurs across the rows of each plane, using a scratch copy of one plane per thread.
void blur_planes(std::vector<float>& field, int width, int row_count, std::int64_t row_stride,
                 int plane_count, std::int64_t plane_stride, const std::vector<float>& weights) {
#pragma omp parallel num_threads(get_thread_budget())
  {
    std::vector<float> copy(static_cast<std::size_t>(width) * row_count);
    const auto get_copied_row = [&](int row) {
      return &copy[std::int64_t{width} * std::clamp(row, 0, row_count - 1)];
    };
#pragma omp for
    for (int plane = 0; plane < plane_count; ++plane) {
      float* first = &field[plane * plane_stride];
      for (int row = 0; row < row_count; ++row)
        std::copy_n(first + row * row_stride, width, get_copied_row(row));
      for (int row = 0; row < row_count; ++row)
        convolve_row(
            weights, width, [&](int k) { return get_copied_row(row + k); }, first + row * row_stride);
    }
  }
}

}  // namespace

void apply_gaussian_blur(std::vector<float>& field, glm::ivec3 dims, glm::dvec3 sigma_voxels) {
  constexpr double kMinSigma = 0.25;
  const std::int64_t slice_stride = std::int64_t{dims.x} * dims.y;
  if (sigma_voxels.x > kMinSigma) blur_rows(field, dims.x, compute_gaussian_weights(sigma_voxels.x));
  if (sigma_voxels.y > kMinSigma)
    blur_planes(field, dims.x, dims.y, dims.x, dims.z, slice_stride,
                compute_gaussian_weights(sigma_voxels.y));
  if (sigma_voxels.z > kMinSigma)
    blur_planes(field, dims.x, dims.z, slice_stride, dims.y, dims.x,
                compute_gaussian_weights(sigma_voxels.z));
}

void apply_masked_blur(std::vector<float>& field, std::vector<float> mask, glm::ivec3 dims,
                       glm::dvec3 sigma_voxels) {
  apply_gaussian_blur(field, dims, sigma_voxels);
  apply_gaussian_blur(mask, dims, sigma_voxels);
  for (std::size_t i = 0; i < field.size(); ++i) field[i] /= mask[i];
}

glm::dvec3 compute_smoothing_sigma(double smoothing_mm, glm::dvec3 spacing_mm) {
  constexpr double kMaxSmoothingSigmaVoxels = 12;
  return glm::min(smoothing_mm / spacing_mm, kMaxSmoothingSigmaVoxels);
}

}  // namespace gheart::render
