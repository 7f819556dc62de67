#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "server/base/low_discrepancy.hpp"
#include "server/render/scene/statistics.hpp"
#include "server/render/view/view.hpp"

namespace gheart::render {
namespace {

constexpr int kValueBinCount = 128;
constexpr int kGradientBinCount = 32;
constexpr std::int64_t kMaxHistogramSamples = 100'000;

/// Gradient magnitude of the unsmoothed values, normalised to 1 for a step across the channel's window.
double compute_gradient_magnitude(const Channel& channel, glm::ivec3 voxel) {
  const io::ImageGeometry& geometry = channel.geometry;
  const auto get_value = [&](glm::ivec3 sample_voxel) {
    return (*channel.values)[geometry.get_linear_index(
        glm::clamp(sample_voxel, glm::ivec3(0), geometry.dims - 1))];
  };
  glm::dvec3 difference;
  for (int axis = 0; axis < 3; ++axis) {
    glm::ivec3 step(0);
    step[axis] = 1;
    difference[axis] = get_value(voxel + step) - get_value(voxel - step);
  }
  const auto window = channel.window.value_or(std::pair(channel.min, channel.max));
  return glm::length(difference / geometry.get_spacing_mm()) * get_voxel_size_mm(geometry) /
         (window.second - window.first);
}

int get_bin_index(double fraction, int bin_count) {
  return static_cast<int>(std::min(bin_count - 1.0, std::max(0.0, fraction * bin_count)));
}

}  // namespace

v1::Histogram compute_histogram(const Scene& scene, std::string_view name) {
  const Channel* channel = scene.find_channel(name);
  if (channel == nullptr)
    throw InputError(std::format("channel: there is no channel '{:.40}' in this scene", name));
  v1::Histogram result;
  result.set_channel(channel->name);
  result.set_min(channel->min);
  result.set_max(channel->max);
  result.set_gradient_bins(channel->is_overlay ? 0 : kGradientBinCount);
  result.mutable_counts()->Resize(kValueBinCount, 0);
  result.mutable_joint_counts()->Resize(kValueBinCount * static_cast<int>(result.gradient_bins()), 0);
  const auto value_count = static_cast<std::int64_t>(channel->values ? channel->values->size() : 0);
  for (std::int64_t i = 0; i < std::min(value_count, kMaxHistogramSamples); ++i) {
    const std::int64_t index =
        value_count <= kMaxHistogramSamples ? i : get_low_discrepancy_index(i, value_count);
    const float value = (*channel->values)[index];
    if (std::isnan(value) || (channel->grid && !channel->grid->is_tissue(index))) continue;
    const int bin = get_bin_index((value - channel->min) / (channel->max - channel->min), kValueBinCount);
    ++(*result.mutable_counts())[bin];
    if (channel->is_overlay) continue;
    const int row =
        get_bin_index(compute_gradient_magnitude(*channel, channel->geometry.get_voxel_coordinates(index)),
                      kGradientBinCount);
    ++(*result.mutable_joint_counts())[row * kValueBinCount + bin];
  }
  return result;
}

}  // namespace gheart::render
