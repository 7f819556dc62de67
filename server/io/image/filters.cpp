#include "server/io/image/filters.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/thread_budget.hpp"

namespace gheart::io {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Replaces the squared distances along one line of voxels by their lower envelope of parabolas.
class ParabolaEnvelope {
 public:
  ParabolaEnvelope(int length, double step_mm)
      : length_(length), step_squared_(step_mm * step_mm), parabolas_(static_cast<std::size_t>(length)) {}

  void transform_line(float* squared_distances, std::int32_t* index, std::int64_t stride) {
    int parabola_count = 0;
    for (int position = 0; position < length_; ++position) {
      const float height = squared_distances[position * stride];
      if (height == kInfinity) continue;
      const double key = height / step_squared_ + double(position) * position;
      double start = -kInfinity;
      for (; parabola_count > 0; --parabola_count) {
        const Parabola& last = parabolas_[parabola_count - 1];
        start = (key - last.key) / (2 * (position - last.position));
        if (start > last.start) break;
      }
      parabolas_[parabola_count++] = {position, index[position * stride], height, key, start};
    }
    for (int position = 0, k = 0; position < length_ && parabola_count > 0; ++position) {
      while (k + 1 < parabola_count && parabolas_[k + 1].start < position) ++k;
      const Parabola& lowest = parabolas_[k];
      squared_distances[position * stride] =
          lowest.height + float(step_squared_ * (position - lowest.position) * (position - lowest.position));
      index[position * stride] = lowest.index;
    }
  }

 private:
  struct Parabola {
    int position;
    std::int32_t index;
    float height;
    double key;
    double start;
  };
  int length_;
  double step_squared_;
  std::vector<Parabola> parabolas_;
};

}  // namespace

DistanceTransform compute_distance_transform(const Mask& mask) {
  const ImageGeometry& geometry = mask.geometry;
  DistanceTransform nearest{Volume<std::int32_t>(geometry, -1), Volume<float>(geometry, kInfinity)};
  for (std::int64_t i = 0; i < mask.size(); ++i) {
    if (mask[i] == 0) continue;
    nearest.index[i] = static_cast<std::int32_t>(i);
    nearest.distance_mm[i] = 0;
  }
  const auto strides = get_face_strides(geometry);
  for (int axis = 0; axis < 3; ++axis) {
    const int length = geometry.dims[axis];
    if (length == 1) continue;
    const std::int64_t stride = strides[2 * std::size_t(axis)];
#pragma omp parallel num_threads(get_thread_budget()) if (mask.size() > 200000)
    {
      ParabolaEnvelope envelope(length, geometry.get_spacing_mm()[axis]);
#pragma omp for schedule(dynamic, 512)
      for (std::int64_t line = 0; line < mask.size() / length; ++line) {
        const std::int64_t first = line / stride * stride * length + line % stride;
        envelope.transform_line(&nearest.distance_mm[first], &nearest.index[first], stride);
      }
    }
  }
  for (float& distance : nearest.distance_mm.values) distance = std::sqrt(distance);
  return nearest;
}

Volume<float> compute_signed_distance_mm(const Mask& mask, float limit_mm) {
  Volume<float> result = compute_distance_transform(mask).distance_mm;
  const Volume<float> inside_distances =
      compute_distance_transform(make_mask(mask, [](int mask_value) { return mask_value == 0; })).distance_mm;
  const glm::dvec3 spacing = mask.geometry.get_spacing_mm();
  const auto half_voxel = static_cast<float>(0.5 * std::min(spacing.x, spacing.y));
  for (std::int64_t i = 0; i < mask.size(); ++i)
    result[i] = std::clamp(mask[i] != 0 ? half_voxel - inside_distances[i] : result[i] - half_voxel,
                           -limit_mm, limit_mm);
  return result;
}

void blur_volume(Volume<float>& volume, int pass_count) {
  const auto strides = get_face_strides(volume.geometry);
  std::vector<float> scratch(volume.values.size());
  for (int pass = 0; pass < 3 * pass_count; ++pass) {
    const std::int64_t stride = strides[2 * std::size_t(pass % 3)];
    const std::int64_t block = stride * volume.geometry.dims[pass % 3];
    if (block == stride) continue;
    for (std::int64_t start = 0; start < volume.size(); start += block) {
      const float* __restrict in = &volume[start];
      float* __restrict out = &scratch[start];
      for (std::int64_t i = 0; i < stride; ++i) out[i] = 0.75F * in[i] + 0.25F * in[i + stride];
      for (std::int64_t i = stride; i < block - stride; ++i)
        out[i] = 0.5F * in[i] + 0.25F * (in[i - stride] + in[i + stride]);
      for (std::int64_t i = block - stride; i < block; ++i) out[i] = 0.75F * in[i] + 0.25F * in[i - stride];
    }
    volume.values.swap(scratch);
  }
}

int ConnectedComponents::find_largest() const {
  return sizes.empty() ? -1 : static_cast<int>(std::ranges::max_element(sizes) - sizes.begin());
}

ConnectedComponents find_connected_components(const Mask& mask) {
  DisjointSets sets(mask.values.size());
  const auto strides = get_face_strides(mask.geometry);
  for_each_voxel(mask.geometry, [&](glm::ivec3 voxel, std::int64_t i) {
    if (mask[i] == 0) return;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t previous_index = i - strides[2 * std::size_t(axis)];
      if (voxel[axis] > 0 && mask[previous_index] != 0)
        sets.merge_sets(std::uint32_t(i), std::uint32_t(previous_index));
    }
  });
  ConnectedComponents components{Volume<std::int32_t>(mask.geometry, -1), {}};
  for (std::int64_t i = 0; i < mask.size(); ++i) {
    if (mask[i] == 0) continue;
    const std::int64_t root = sets.find_root(std::uint32_t(i));
    if (root == i) {
      components.component_ids[i] = static_cast<std::int32_t>(components.sizes.size());
      components.sizes.push_back(0);
    }
    components.component_ids[i] = components.component_ids[root];
    ++components.sizes[components.component_ids[i]];
  }
  return components;
}

float compute_quantile(std::vector<float> values, double fraction) {
  if (values.empty()) return 0;
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(fraction * double(values.size() - 1));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

}  // namespace gheart::io
