#include "server/scenes/image_scenes.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <format>
#include <mutex>
#include <utility>

#include "kernels/core/error.hpp"
#include "server/base/low_discrepancy.hpp"
#include "server/io/image/image.hpp"
#include "server/render/scene/statistics.hpp"
#include "server/render/volume/overlay_volume.hpp"

namespace gheart::scenes {
namespace {

constexpr double kMaxImageVoxels = 32e6;
constexpr int kMaxImageSide = 2000;
constexpr int kMaxComponents = 8;
constexpr int kMaxLabels = 1024;
constexpr std::int64_t kFrameCacheBytes = 256 << 20;

/// Downsampling factor per axis. The axes with the finest spacing are downsampled first.
glm::ivec3 compute_downsampling_factors(const io::ImageGeometry& geometry) {
  glm::ivec3 factors = (geometry.dims + kMaxImageSide - 1) / kMaxImageSide;
  while (static_cast<double>(geometry.get_voxel_count()) / factors.x / factors.y / factors.z >
         kMaxImageVoxels) {
    glm::dvec3 spacing = geometry.get_spacing_mm() * glm::dvec3(factors);
    for (int axis = 0; axis < 3; ++axis)
      if (factors[axis] >= geometry.dims[axis]) spacing[axis] = INFINITY;
    ++factors[std::min_element(&spacing.x, &spacing.x + 3) - &spacing.x];
  }
  return factors;
}

bool is_label_image(const io::Image& image, const std::vector<float>& values) {
  if (!image.segments.empty()) return true;
  if (image.frame_count > 1 || image.component_count > 1) return false;
  std::int64_t nonzero_count = 0;
  std::int64_t transition_count = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(values[i] >= 0 && values[i] < kMaxLabels) || values[i] != std::floor(values[i])) return false;
    nonzero_count += values[i] != 0;
    transition_count += i > 0 && values[i] != 0 && values[i - 1] != 0 && values[i] != values[i - 1];
  }
  return 8 * transition_count < nonzero_count;
}

}  // namespace

struct ImageSceneBuilder::Impl {
  /// Downsamples by averaging each block if `use_average`, and otherwise (labels) by taking its central
  /// voxel.
  std::vector<float> read_values(int frame_index, int component, bool use_average) const {
    if (factors == glm::ivec3(1)) return image->extract_values(frame_index, component);
    const io::ImageGeometry& source_geometry = image->geometry;
    std::vector<float> values(geometry.get_voxel_count());
    std::vector<double> row(source_geometry.dims.x);
    const double weight = 1.0 / factors.x / factors.y / factors.z;
    const glm::ivec3 end = geometry.dims * factors;
    for (int z = 0; z < end.z; ++z) {
      for (int y = 0; y < end.y; ++y) {
        if (!use_average && (y % factors.y != factors.y / 2 || z % factors.z != factors.z / 2)) continue;
        image->read_values(
            (frame_index * source_geometry.get_voxel_count() + source_geometry.get_linear_index({0, y, z})) *
                    image->component_count +
                component,
            image->component_count, row);
        float* target = &values[geometry.get_linear_index(glm::ivec3(0, y, z) / factors)];
        for (int x = 0; x < end.x; ++x)
          if (use_average || x % factors.x == factors.x / 2)
            target[x / factors.x] += static_cast<float>(use_average ? weight * row[x] : row[x]);
      }
    }
    return values;
  }

  /// Segments are numbered by position, because layers may reuse values. Later segments overwrite earlier
  /// ones.
  render::Scene make_label_scene(std::vector<float> labels) const {
    std::vector<std::string> names(1);
    if (image->segments.empty()) {
      for (const float label : labels) {
        const auto label_index = static_cast<std::size_t>(label);
        if (label_index >= names.size()) names.resize(label_index + 1);
        if (label_index != 0 && names[label_index].empty()) names[label_index] = std::to_string(label_index);
      }
    } else {
      std::vector<float> layer = std::exchange(labels, std::vector<float>(geometry.get_voxel_count()));
      int component = 0;
      for (const io::Segment& segment : image->segments) {
        if (segment.component_index != component)
          layer = read_values(0, component = segment.component_index, false);
        for (std::size_t i = 0; i < layer.size(); ++i)
          if (layer[i] == static_cast<float>(segment.value)) labels[i] = static_cast<float>(names.size());
        names.push_back(segment.name.empty() ? std::to_string(segment.value) : segment.name);
      }
    }
    std::vector<float> occupancy(labels.size());
    std::ranges::transform(labels, occupancy.begin(), [](float label) { return label != 0; });
    return make_labelled_scene(geometry, std::move(occupancy), std::move(labels), std::move(names));
  }

  /// Creates a channel without values, whose range and window cover the whole series.
  render::Channel make_grey_channel(int component) const {
    render::Channel channel{
        .name = component == 0 ? "image" : std::format("image{}", component + 1),
        .label = image->component_count == 1 ? "Image" : std::format("Image {}", component + 1),
        .geometry = geometry};
    if (image->component_count > 1) channel.component_index = component;
    const std::int64_t value_count = image->geometry.get_voxel_count() * image->frame_count;
    std::vector<float> samples(std::min<std::int64_t>(value_count, 200'000));
    for (std::int64_t i = 0; i < std::ssize(samples); ++i) {
      double value = 0;
      image->read_values(
          (value_count == std::ssize(samples) ? i : get_low_discrepancy_index(i, value_count)) *
                  image->component_count +
              component,
          1, {&value, 1});
      samples[i] = static_cast<float>(value);
    }
    const std::vector<float> quantiles = render::compute_quantiles(std::move(samples));
    if (quantiles.empty()) return channel;
    channel.min = quantiles.front();
    channel.max = quantiles.back() > channel.min ? quantiles.back()
                                                 : channel.min + std::max(std::abs(channel.min), 1.0F);
    if (quantiles[10] < quantiles[998]) channel.window = {quantiles[10], quantiles[998]};
    // A minimum near -1000 (air) and a positive maximum indicate Hounsfield units: window on soft tissue,
    // contrast and bone.
    if (channel.min < -900 && channel.min > -3100 && channel.max > 200 && channel.max < 4100)
      channel.window = {-160, 640};
    if (image->frame_count > 1) channel.series_quantiles = quantiles;
    return channel;
  }

  std::shared_ptr<const io::Image> image;
  glm::ivec3 factors{1};
  io::ImageGeometry geometry;
  /// The complete scene for a label image; channels without values for a grey image.
  render::Scene template_scene;
  bool is_labels = false;
  std::mutex mutex;
  std::deque<std::pair<int, render::Scene>> frame_cache;
};

ImageSceneBuilder::ImageSceneBuilder(const std::shared_ptr<const io::Image>& image, Interpretation reading)
    : impl_(std::make_unique<Impl>()) {
  Impl& impl = *impl_;
  const io::ImageGeometry& source_geometry = image->geometry;
  impl.image = image;
  impl.factors = compute_downsampling_factors(source_geometry);
  const glm::dvec3 factors = impl.factors;
  impl.geometry = {source_geometry.dims / impl.factors,
                   source_geometry.get_position_mm((factors - 1.0) / 2.0),
                   {source_geometry.steps_mm[0] * factors.x, source_geometry.steps_mm[1] * factors.y,
                    source_geometry.steps_mm[2] * factors.z}};
  std::vector<float> first_frame_values = impl.read_values(0, 0, false);
  impl.is_labels = reading == Interpretation::kAutoDetect && is_label_image(*image, first_frame_values);
  if (impl.is_labels) {
    impl.template_scene = impl.make_label_scene(std::move(first_frame_values));
    return;
  }
  impl.template_scene.fit_bounds(impl.geometry);
  // A 2D image or thin stack would be edge-on in the anterior view.
  const glm::dvec3 size = impl.template_scene.high_mm - impl.template_scene.low_mm;
  if (4 * size.z < size.y) impl.template_scene.default_view = "inferior";
  if (4 * size.x < size.y) impl.template_scene.default_view = "left";
  for (int component = 0; component < std::min(image->component_count, kMaxComponents); ++component)
    impl.template_scene.channels.push_back(impl.make_grey_channel(component));
}

ImageSceneBuilder::~ImageSceneBuilder() = default;

int ImageSceneBuilder::get_frame_count() const { return impl_->is_labels ? 1 : impl_->image->frame_count; }

render::Scene ImageSceneBuilder::make_scene(int frame_index) const {
  if (frame_index < 0 || frame_index >= get_frame_count())
    throw InputError(std::format("frame: must be from 0 to {}, not {}", get_frame_count() - 1, frame_index));
  Impl& impl = *impl_;
  if (impl.is_labels) return impl.template_scene;
  const std::scoped_lock lock(impl.mutex);
  for (const auto& [cached_index, scene] : impl.frame_cache)
    if (cached_index == frame_index) return scene;
  render::Scene scene = impl.template_scene;
  for (int component = 0; component < std::ssize(scene.channels); ++component)
    scene.channels[component].values =
        std::make_shared<const std::vector<float>>(impl.read_values(frame_index, component, true));
  if (get_frame_count() > 1) scene.time_label = std::format("frame {}", frame_index);
  const std::int64_t frame_bytes = impl.geometry.get_voxel_count() * std::ssize(scene.channels) * 4;
  while (!impl.frame_cache.empty() && (std::ssize(impl.frame_cache) + 1) * frame_bytes > kFrameCacheBytes)
    impl.frame_cache.pop_front();
  impl.frame_cache.emplace_back(frame_index, scene);
  return scene;
}

render::Scene make_labelled_scene(const io::ImageGeometry& geometry, std::vector<float> occupancy,
                                  std::vector<float> labels, std::vector<std::string> names) {
  render::Scene scene;
  scene.fit_bounds(geometry, occupancy);
  std::vector<std::uint8_t> is_set(labels.size());
  std::ranges::transform(labels, is_set.begin(), [](float label) { return label != 0; });
  render::dilate_mask(geometry, 2, std::move(is_set), [&](std::int64_t voxel, std::int64_t source_voxel) {
    labels[voxel] = labels[source_voxel];
  });
  scene.channels = {{.name = std::string(render::kAnatomy),
                     .label = "Anatomy",
                     .values = std::make_shared<const std::vector<float>>(std::move(occupancy)),
                     .geometry = geometry},
                    {.name = "labels",
                     .label = "Labels",
                     .values = std::make_shared<const std::vector<float>>(std::move(labels)),
                     .geometry = geometry,
                     .is_overlay = true,
                     .max = std::max(static_cast<float>(names.size()) - 1, 1.0F),
                     .categories = std::move(names)}};
  return scene;
}

}  // namespace gheart::scenes
