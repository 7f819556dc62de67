#include "server/anatomy/ventricles/wall_field.hpp"

#include <glm/trigonometric.hpp>

#include <cmath>

#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

/// The American Heart Association's 17 segments (Cerqueira 2002). `level` is 0 at the bottom of the cavity
/// and 1 at the base.
int find_aha_segment(double level, float rotational_deg) {
  if (level < 0) return 17;
  const float positive_angle_deg = rotational_deg + 360;
  constexpr std::array<int, 4> kApicalSegments{14, 13, 16, 15};
  if (level < 1.0 / 3) return kApicalSegments[static_cast<int>((positive_angle_deg + 45) / 90) % 4];
  constexpr std::array<int, 6> kBasalSegments{2, 1, 6, 5, 4, 3};
  return kBasalSegments[static_cast<int>(positive_angle_deg / 60) % 6] + (level < 2.0 / 3 ? 6 : 0);
}

}  // namespace

void WallField::index_samples() {
  io::Volume<std::int32_t> sample_indices(band.geometry);
  std::int32_t sample_count = 0;
  for (std::int64_t i = 0; i < band.size(); ++i)
    if (band[i] != 0) sample_indices[i] = sample_count++;
  nearest_sample_indices = io::compute_distance_transform(band).index.map_values(
      [&](std::int32_t voxel) { return sample_indices[std::int64_t{voxel}]; });
}

WallSample WallField::interpolate_sample(glm::dvec3 position_mm) const {
  const io::ImageGeometry& grid = nearest_sample_indices.geometry;
  const glm::dvec3 voxel_position = glm::clamp((position_mm - grid.origin_mm) / grid.steps_mm[0][0],
                                               glm::dvec3(0), glm::dvec3(grid.dims) - 1.001);
  const glm::ivec3 voxel(voxel_position);
  const std::array<float, 8> weights = io::compute_trilinear_weights(voxel_position - glm::dvec3(voxel));
  WallSample sum;
#pragma GCC unroll 8
  for (int corner = 0; corner < 8; ++corner)
    sum.add_weighted(samples[nearest_sample_indices[voxel + io::get_cube_corner(corner)]], weights[corner]);
  return sum;
}

float WallField::compute_junction_distance_mm(const WallSample& sample) const {
  return sample.lv_endo_mm - std::max(sample.rv_endo_mm + sample.epi_mm, float(frame.septum_mm));
}

Wall WallField::classify_wall(const WallSample& sample) const {
  if (compute_junction_distance_mm(sample) > 0) return Wall::kRightFree;
  return sample.rv_endo_mm < sample.epi_mm && sample.rv_endo_mm < sample.lv_endo_mm + 2 * frame.septum_mm
             ? Wall::kSeptum
             : Wall::kLeftFree;
}

VentricularCoordinates WallField::compute_coordinates(glm::dvec3 position_mm,
                                                      const WallSample& sample) const {
  VentricularCoordinates result;
  result.wall = classify_wall(sample);
  result.lv_endo_mm = std::max(sample.lv_endo_mm, 0.0F);
  result.rv_endo_mm = std::max(sample.rv_endo_mm, 0.0F);
  result.epi_mm = std::max(sample.epi_mm, 0.0F);
  const float far_surface_mm = std::min(result.epi_mm, std::max(result.lv_endo_mm, result.rv_endo_mm));
  result.transmural =
      (result.get_endo_distance_mm() + 1e-6F) / (result.get_endo_distance_mm() + far_surface_mm + 2e-6F);
  result.layer = result.transmural < 0.3F   ? Layer::kEndo
                 : result.transmural < 0.7F ? Layer::kMid
                                            : Layer::kEpi;

  const glm::dvec3 offset = position_mm - frame.apex_mm;
  const double height_mm = -glm::dot(offset, frame.long_axis);
  result.apicobasal = std::clamp(sample.apicobasal, 0.0F, 1.0F);
  result.rotational_deg = glm::degrees(
      std::atan2(float(glm::dot(offset, frame.anterior_axis)), float(glm::dot(offset, frame.septal_axis))));
  if (result.wall != Wall::kRightFree)
    result.aha_segment = static_cast<std::uint8_t>(find_aha_segment(
        (height_mm - cavity_floor_mm) / (length_mm - cavity_floor_mm), result.rotational_deg));
  return result;
}

std::optional<WallField> analyse_ventricles(const Solid& solid, const Materials& materials, bool is_oriented,
                                            std::vector<std::string>& warnings) {
  const std::optional<Chambers> chambers = find_chambers(solid, materials);
  if (!chambers) return std::nullopt;
  WallField field;
  measure_wall(solid, materials, *chambers, field);
  find_axes(*chambers, is_oriented, field, warnings);
  compute_apicobasal(*chambers, field);
  return field;
}

}  // namespace gheart::anatomy
