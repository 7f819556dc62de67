// Finds the long axis, apex, base and septal direction, and their orientation in the chest.
#include <glm/trigonometric.hpp>

#include <cmath>

#include "server/anatomy/ventricles/wall_field.hpp"
#include "server/base/directions.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

using Points = std::vector<glm::dvec3>;

Points collect_points(const io::Volume<SpaceKind>& space, SpaceKind kind) {
  Points points;
  io::for_each_voxel(space.geometry, [&](glm::ivec3 voxel, std::int64_t i) {
    if (space[i] == kind) points.push_back(space.geometry.get_position_mm(voxel));
  });
  return points;
}

glm::dvec3 compute_centroid(const Points& points) {
  return std::accumulate(points.begin(), points.end(), glm::dvec3(0)) / double(points.size());
}

std::vector<float> project_heights(const Points& points, glm::dvec3 origin, glm::dvec3 base_direction) {
  std::vector<float> heights;
  for (const glm::dvec3& point : points) heights.push_back(float(glm::dot(point - origin, base_direction)));
  return heights;
}

/// Returns the principal axis of a closed cavity, pointing away from its narrower end.
glm::dvec3 estimate_base_direction_from_shape(const Points& cavity) {
  const glm::dvec3 centre = compute_centroid(cavity);
  glm::dmat3 moments(0);
  for (const glm::dvec3& point : cavity) moments += glm::outerProduct(point - centre, point - centre);
  glm::dvec3 base_direction = get_standard_heart_axes()[2];
  for (int iteration = 0; iteration < 200; ++iteration)
    base_direction = normalise_or(moments * base_direction, base_direction);
  double skew = 0;
  for (const double height : project_heights(cavity, centre, base_direction))
    skew += height * height * height;
  return skew > 0 ? -base_direction : base_direction;
}

/// Returns the direction from the left cavity to its openings. An opening at the opposite end, as in a tube,
/// is ignored.
std::optional<glm::dvec3> estimate_base_direction_from_openings(const io::Volume<SpaceKind>& space,
                                                                const Points& cavity) {
  const auto strides = io::get_face_strides(space.geometry);
  io::Volume<float> opening_indicator(space.geometry);
  std::vector<std::pair<std::int64_t, int>> faces;
  for (std::int64_t i = 0; i < space.size(); ++i)
    for (int face = 0; face < 6 && space[i] == SpaceKind::kLeftCavity; ++face)
      if (space[i + strides[face]] == SpaceKind::kOutside) {
        faces.emplace_back(i, face);
        opening_indicator[i] = 1;
      }
  io::blur_volume(opening_indicator, 1);
  const io::ConnectedComponents openings = io::find_connected_components(
      io::make_mask(opening_indicator, [](float fraction) { return fraction > 0; }));
  std::vector<glm::dvec3> areas(openings.sizes.size(), glm::dvec3(0));
  for (const auto& [voxel, face] : faces) areas[openings.component_ids[voxel]] += io::kFaceSteps[face];
  // The z term breaks ties between equal openings in favour of the superior one.
  const auto score_opening = [](glm::dvec3 area) { return glm::length(area) + 0.03 * area.z; };
  glm::dvec3 largest_area(0);
  for (const glm::dvec3& area : areas)
    if (score_opening(area) > score_opening(largest_area)) largest_area = area;
  if (glm::length(largest_area) < 0.05 * std::pow(double(cavity.size()), 2.0 / 3)) return std::nullopt;
  glm::dvec3 sum(0);
  for (const glm::dvec3& area : areas)
    if (glm::dot(area, largest_area) > 0) sum += area;
  return glm::normalize(sum);
}

struct AxisLine {
  glm::dvec3 point;
  glm::dvec3 base_direction;
};

/// Fits a line through the centroids of the cavity's cross-sections, below the outflow tract.
AxisLine fit_centre_line(const Points& cavity, glm::dvec3 base_direction) {
  AxisLine line{compute_centroid(cavity), base_direction};
  for (int iteration = 0; iteration < 6; ++iteration) {
    const std::vector<float> heights = project_heights(cavity, line.point, line.base_direction);
    const float min_height = io::compute_quantile(heights, 0.0005);
    const float height_range = io::compute_quantile(heights, 0.999) - min_height;
    std::array<Points, 2> levels;
    for (std::size_t k = 0; k < cavity.size(); ++k) {
      const float level = (heights[k] - min_height) / height_range;
      if (level > 0.08F && level < 0.3F) levels[0].push_back(cavity[k]);
      if (level > 0.5F && level < 0.75F) levels[1].push_back(cavity[k]);
    }
    if (levels[0].empty() || levels[1].empty()) break;
    const glm::dvec3 lower_centroid = compute_centroid(levels[0]);
    const glm::dvec3 next_direction =
        normalise_or(compute_centroid(levels[1]) - lower_centroid, line.base_direction);
    // The iteration would diverge in a cavity that is wider than it is long.
    if (glm::dot(next_direction, base_direction) < 0.7) break;
    line = {lower_centroid, next_direction};
  }
  return line;
}

/// Sets the median wall thicknesses from mid-wall samples. This must precede wall classification, which uses
/// the septal thickness.
void measure_thickness(const Points& wall, WallField& field) {
  std::vector<WallSample> samples;
  for (std::size_t k = 0; k < wall.size(); k += 3) samples.push_back(field.interpolate_sample(wall[k]));
  const auto compute_median_thickness = [&](auto inner, auto outer, auto third) {
    std::vector<float> thicknesses;
    for (const WallSample& s : samples)
      if (std::abs(s.*inner - s.*outer) < field.band.geometry.steps_mm[0][0] &&
          s.*third > s.*inner + s.*outer)
        thicknesses.push_back(s.*inner + s.*outer);
    return io::compute_quantile(std::move(thicknesses), 0.5);
  };
  HeartFrame& frame = field.frame;
  frame.lv_wall_mm =
      compute_median_thickness(&WallSample::lv_endo_mm, &WallSample::epi_mm, &WallSample::rv_endo_mm);
  frame.septum_mm =
      compute_median_thickness(&WallSample::lv_endo_mm, &WallSample::rv_endo_mm, &WallSample::epi_mm);
  frame.rv_wall_mm =
      compute_median_thickness(&WallSample::rv_endo_mm, &WallSample::epi_mm, &WallSample::lv_endo_mm);
}

/// Returns the direction to the middle of the septal arc, at mid-ventricular height.
glm::dvec3 compute_septal_direction(const Points& septum, const WallField& field) {
  const HeartFrame& frame = field.frame;
  glm::dvec3 sum(0);
  for (const glm::dvec3& point : septum) {
    const double level = glm::dot(frame.apex_mm - point, frame.long_axis) / field.length_mm;
    if (level > 0.3 && level < 0.75) sum += orthonormalise(point - frame.apex_mm, frame.long_axis);
  }
  const glm::dvec3 fallback =
      frame.has_right_ventricle ? frame.rv_centre_mm - frame.lv_centre_mm : get_standard_heart_axes()[0];
  return orthonormalise(normalise_or(sum, fallback), frame.long_axis);
}

void fit_chest_axes(HeartFrame& frame, bool oriented) {
  const glm::dmat3 standard_axes = get_standard_heart_axes();
  const glm::dmat3 axes(frame.septal_axis, frame.anterior_axis, -frame.long_axis);
  frame.has_chest_pose = oriented && glm::dot(axes[2], standard_axes[2]) > std::cos(glm::radians(42.0)) &&
                         glm::dot(axes[0], standard_axes[0]) > std::cos(glm::radians(55.0));
  frame.fitted_chest_axes = axes * glm::transpose(standard_axes);
  frame.chest_axes = frame.has_chest_pose ? glm::dmat3(1) : frame.fitted_chest_axes;
}

}  // namespace

glm::dmat3 get_standard_heart_axes() {
  const glm::dvec3 base_direction = -glm::normalize(glm::dvec3(0.66, -0.53, -0.53));
  const glm::dvec3 septal = orthonormalise(glm::dvec3(-0.60, -0.79, 0.04), base_direction);
  return {septal, glm::cross(base_direction, septal), base_direction};
}

void find_axes(const Chambers& chambers, bool is_oriented, WallField& field,
               std::vector<std::string>& warnings) {
  const io::Volume<SpaceKind>& space = chambers.space;
  const Points lv_cavity = collect_points(space, SpaceKind::kLeftCavity);
  const Points rv_cavity = collect_points(space, SpaceKind::kRightCavity);
  const Points wall = collect_points(space, SpaceKind::kWall);
  HeartFrame& frame = field.frame;
  frame.has_right_ventricle = chambers.has_right_cavity;
  frame.centre_mm = compute_centroid(wall);
  frame.lv_centre_mm = compute_centroid(lv_cavity);
  frame.rv_centre_mm = rv_cavity.empty() ? frame.lv_centre_mm : compute_centroid(rv_cavity);
  frame.lv_cavity_ml = double(lv_cavity.size()) * space.geometry.get_voxel_volume_ml();
  frame.rv_cavity_ml = double(rv_cavity.size()) * space.geometry.get_voxel_volume_ml();
  measure_thickness(wall, field);

  Points left_wall;
  Points septum;
  for (const glm::dvec3& point : wall) {
    const Wall kind = field.classify_wall(field.interpolate_sample(point));
    if (kind != Wall::kRightFree) left_wall.push_back(point);
    if (kind == Wall::kSeptum) septum.push_back(point);
  }
  const std::optional<glm::dvec3> opening = estimate_base_direction_from_openings(space, lv_cavity);
  const AxisLine axis =
      fit_centre_line(lv_cavity, opening ? *opening : estimate_base_direction_from_shape(lv_cavity));
  const std::vector<float> heights = project_heights(left_wall, axis.point, axis.base_direction);
  const double pitch_mm = chambers.get_pitch_mm();
  const double apex_height = io::compute_quantile(heights, 0.0001) - 0.3 * pitch_mm;
  const double base_height =
      std::max(io::compute_quantile(heights, 0.995) + 0.5 * pitch_mm, apex_height + 2 * pitch_mm);
  frame.long_axis = -axis.base_direction;
  frame.apex_mm = axis.point + apex_height * axis.base_direction;
  frame.base_mm = axis.point + base_height * axis.base_direction;
  field.length_mm = base_height - apex_height;
  field.cavity_floor_mm = std::clamp<double>(
      io::compute_quantile(project_heights(lv_cavity, frame.apex_mm, axis.base_direction), 0.0005), 0,
      0.5 * field.length_mm);
  frame.septal_axis = compute_septal_direction(septum, field);
  frame.anterior_axis = glm::cross(frame.septal_axis, frame.long_axis);
  fit_chest_axes(frame, is_oriented);

  bool is_apex_closed = false;
  for (double height = 0; height < 0.5 * field.length_mm; height += 0.5 * pitch_mm) {
    const glm::ivec3 voxel =
        glm::round(space.geometry.to_voxel_space(frame.apex_mm + height * axis.base_direction));
    is_apex_closed = is_apex_closed || space.get_value_or(voxel, SpaceKind::kOutside) == SpaceKind::kWall;
  }
  if (!is_apex_closed) {
    field.cavity_floor_mm = -pitch_mm;
    warnings.emplace_back(
        "The apex is missing: the left ventricle is open at both ends. Its narrower end is taken as the "
        "apex.");
  }
}

}  // namespace gheart::anatomy
