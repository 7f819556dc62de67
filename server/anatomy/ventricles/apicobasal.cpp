// Computes the apicobasal coordinate. The base is the rim of the cavity openings, which is not planar in a
// whole heart: the right ventricular valves lie lower than the mitral valve.
#include <algorithm>

#include "server/anatomy/ventricles/wall_field.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

struct RimPoint {
  glm::vec3 from_apex_mm;
  float height_mm;
};

/// Returns about 100 points where the wall meets an opening in the basal half of the heart. Their heights are
/// rescaled so that the highest reach the base, since a cavity ends slightly below its rim.
std::vector<RimPoint> find_rim(const io::Volume<SpaceKind>& space, const WallField& field) {
  const auto strides = io::get_face_strides(space.geometry);
  std::vector<RimPoint> candidates;
  std::vector<float> heights;
  for (std::int64_t i = 0; i < space.size(); ++i) {
    if (space[i] < SpaceKind::kLeftCavity || field.band[i] == 0) continue;
    const auto is_outside = [&](std::int64_t stride) { return space[i + stride] == SpaceKind::kOutside; };
    if (std::ranges::none_of(strides, is_outside)) continue;
    const glm::dvec3 offset =
        space.geometry.get_position_mm(space.geometry.get_voxel_coordinates(i)) - field.frame.apex_mm;
    const auto height = static_cast<float>(-glm::dot(offset, field.frame.long_axis));
    if (height < 0.5 * field.length_mm) continue;
    candidates.push_back({offset, height});
    heights.push_back(height);
  }
  // A nearly level rim is treated as a flat cut, and yields no points.
  const float top_height_mm = io::compute_quantile(heights, 0.9);
  if (top_height_mm - io::compute_quantile(heights, 0.1) < 0.08 * field.length_mm) return {};
  std::vector<RimPoint> rim;
  for (std::size_t k = 0; k < candidates.size(); k += candidates.size() / 100 + 1)
    rim.push_back({candidates[k].from_apex_mm,
                   std::min(candidates[k].height_mm / top_height_mm, 1.0F) * float(field.length_mm)});
  return rim;
}

}  // namespace

void compute_apicobasal(const Chambers& chambers, WallField& field) {
  const std::vector<RimPoint> rim = find_rim(chambers.space, field);
  field.has_flat_base = rim.empty();
  const glm::vec3 base_direction = -field.frame.long_axis;
  const auto length_mm = static_cast<float>(field.length_mm);
  const float softening = 0.04F * length_mm * length_mm;
  io::for_each_voxel_in_parallel(field.band.geometry, [&](glm::ivec3 voxel, std::int64_t i) {
    if (field.band[i] == 0) return;
    WallSample& sample = field.samples[field.nearest_sample_indices[i]];
    const glm::vec3 offset = field.band.geometry.get_position_mm(voxel) - field.frame.apex_mm;
    float weight_sum = 0;
    float weighted_base_height_mm = 0;
    for (const RimPoint& point : rim) {
      const glm::vec3 rim_offset = point.from_apex_mm - offset;
      const float proximity = softening / (glm::dot(rim_offset, rim_offset) + softening);
      weight_sum += proximity * proximity * proximity;
      weighted_base_height_mm += proximity * proximity * proximity * point.height_mm;
    }
    sample.apicobasal =
        glm::dot(offset, base_direction) / (rim.empty() ? length_mm : weighted_base_height_mm / weight_sum);
  });
}

}  // namespace gheart::anatomy
