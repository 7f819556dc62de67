#include "server/service/transfers/upload_preview.hpp"

#include <glm/common.hpp>

#include <algorithm>
#include <cmath>

#include "server/io/video/rgb_image.hpp"
#include "server/render/scene/colour_map.hpp"

namespace gheart::service {
namespace {

constexpr int kSliceSide = 240;

/// Golden-angle hue steps give consecutive labels distinct colours.
render::Colour get_label_colour(int label) {
  constexpr float kGoldenAngle = 2.39996F;
  constexpr float kThirdTurn = 2.0944F;
  const float hue = kGoldenAngle * static_cast<float>(label - 1);
  return 0.6F + 0.36F * render::Colour(std::cos(hue), std::cos(hue - kThirdTurn), std::cos(hue + kThirdTurn));
}

/// Returns the bounding box, in patient coordinates, of a sample of the non-zero voxels.
std::pair<glm::dvec3, glm::dvec3> estimate_occupied_box(const io::ImageGeometry& geometry,
                                                        const std::vector<float>& values) {
  glm::dvec3 low(1e30);
  glm::dvec3 high(-1e30);
  for (std::int64_t index = 0; index < geometry.get_voxel_count();
       index += 1 + geometry.get_voxel_count() / 200'003) {
    if (values[index] == 0) continue;
    low = glm::min(low, geometry.get_position_mm(geometry.get_voxel_coordinates(index)));
    high = glm::max(high, geometry.get_position_mm(geometry.get_voxel_coordinates(index)));
  }
  return low.x <= high.x ? std::pair(low, high) : std::pair(geometry.origin_mm, geometry.origin_mm);
}

}  // namespace

void add_preview(const io::Image& image, v1::Uploaded& uploaded) {
  const std::vector<float> values = image.extract_values();
  const auto [low, high] = estimate_occupied_box(image.geometry, values);
  const glm::dvec3 centre = (low + high) / 2.0;
  const double pixel_mm = 1.15 * std::max({high.x - low.x, high.y - low.y, high.z - low.z}) / kSliceSide;
  // Image axes of the axial, coronal and sagittal slices, in radiological convention.
  const glm::dvec3 right[] = {{1, 0, 0}, {1, 0, 0}, {0, 1, 0}};
  const glm::dvec3 down[] = {{0, 1, 0}, {0, 0, -1}, {0, 0, -1}};
  const glm::dmat3 to_voxels = glm::inverse(image.geometry.steps_mm);

  std::vector<float> pixel_values;
  for (int y = 0; y < kSliceSide; ++y) {
    for (int x = 0; x < 3 * kSliceSide; ++x) {
      const int slice = x / kSliceSide;
      const glm::dvec3 offset =
          right[slice] * (x % kSliceSide - kSliceSide / 2.0) + down[slice] * (y - kSliceSide / 2.0);
      const glm::ivec3 voxel(glm::round(to_voxels * (centre + pixel_mm * offset - image.geometry.origin_mm)));
      const float value = image.geometry.contains(voxel) ? values[image.geometry.get_linear_index(voxel)] : 0;
      pixel_values.push_back(std::isfinite(value) ? value : 0);
    }
  }
  const auto [min_value, max_value] = std::ranges::minmax(pixel_values);
  io::RgbImage preview{3 * kSliceSide, kSliceSide, {}};
  for (const float value : pixel_values) {
    render::Colour colour(uploaded.grey() ? (value - min_value) / std::max(max_value - min_value, 1e-30F)
                                          : 0.05F);
    if (!uploaded.grey() && value != 0) {
      const int label = static_cast<int>(std::clamp(value, -1e9F, 1e9F));
      colour = get_label_colour(label);
      if (!uploaded.label_colours().contains(label))
        (*uploaded.mutable_label_colours())[label] = render::to_hex(colour);
    }
    for (int component = 0; component < 3; ++component)
      preview.rgb.push_back(static_cast<std::uint8_t>(255 * colour[component]));
  }
  uploaded.set_preview_jpeg(io::encode_jpeg(preview, 92));
}

}  // namespace gheart::service
