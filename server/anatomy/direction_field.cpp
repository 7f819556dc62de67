#include "server/anatomy/direction_field.hpp"

#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "server/base/directions.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

using PackedAxis = DirectionField::PackedDirection;

/// The sign is canonical: a vector and its negation pack to the same value.
PackedAxis pack_direction(glm::dvec3 vector) {
  const double length = glm::length(vector);
  if (!std::isfinite(length) || length < 1e-20) return PackedAxis(0);
  const PackedAxis packed(glm::round(127.0 * vector / length));
  return (packed.x != 0 ? packed.x : packed.y != 0 ? packed.y : packed.z) < 0 ? -packed : packed;
}

/// Sign-invariant trilinear interpolation of the eight voxels around `voxel_position`; zero if none has a
/// direction.
glm::vec3 interpolate_direction(const std::vector<PackedAxis>& directions, const io::ImageGeometry& grid,
                                glm::dvec3 voxel_position) {
  if (!grid.contains(glm::ivec3(glm::round(glm::clamp(voxel_position, -2.0, 1e6))))) {
    const glm::dvec3 clamped_position = glm::clamp(voxel_position, glm::dvec3(0), glm::dvec3(grid.dims - 1));
    if (glm::distance(voxel_position, clamped_position) > 2) return glm::vec3(0);
    voxel_position = clamped_position;
  }
  const glm::ivec3 voxel = glm::floor(voxel_position);
  const std::array<float, 8> weights = io::compute_trilinear_weights(voxel_position - glm::dvec3(voxel));
  glm::vec3 sum(0);
  for (int corner = 0; corner < 8; ++corner) {
    const glm::vec3 direction(directions[grid.get_linear_index(
        glm::clamp(voxel + io::get_cube_corner(corner), glm::ivec3(0), grid.dims - 1))]);
    sum += weights[corner] * align_direction(direction, sum);
  }
  return sum;
}

}  // namespace

DirectionField::DirectionField(const io::ImageGeometry& geometry, bool with_sheets)
    : fibres(geometry, PackedDirection(0)),
      sheets(with_sheets ? geometry.get_voxel_count() : 0, PackedDirection(0)),
      world_to_voxel(glm::inverse(geometry.steps_mm)) {}

void DirectionField::set_frame(std::int64_t voxel_index, glm::dvec3 fibre, glm::dvec3 sheet) {
  fibres[voxel_index] = pack_direction(fibre);
  if (!sheets.empty()) sheets[voxel_index] = pack_direction(sheet);
}

bool DirectionField::has_fibre_near(glm::dvec3 position_mm) const {
  return interpolate_frame(position_mm, {0, 0, 1}).has_value();
}

void DirectionField::extrapolate_fibres(double max_distance_mm) {
  const io::DistanceTransform nearest = io::compute_distance_transform(
      io::make_mask(fibres, [](PackedDirection direction) { return direction != PackedDirection(0); }));
  for (std::int64_t i = 0; i < fibres.size(); ++i) {
    if (nearest.distance_mm[i] > max_distance_mm) continue;
    fibres[i] = fibres.values[nearest.index[i]];
    if (!sheets.empty()) sheets[i] = sheets[nearest.index[i]];
  }
}

std::optional<FibreFrame> DirectionField::interpolate_frame(glm::dvec3 position_mm,
                                                            glm::vec3 default_sheet) const {
  const glm::dvec3 voxel_position = world_to_voxel * (position_mm - fibres.geometry.origin_mm);
  const glm::vec3 direction = interpolate_direction(fibres.values, fibres.geometry, voxel_position);
  if (glm::dot(direction, direction) < 1e-6F) return std::nullopt;
  const glm::vec3 fibre = glm::normalize(direction);
  const glm::vec3 sheet =
      sheets.empty() ? default_sheet : interpolate_direction(sheets, fibres.geometry, voxel_position);
  return FibreFrame{fibre, orthonormalise(glm::vec3(normalise_or(sheet, default_sheet)), fibre)};
}

DirectionField extract_image_fibres(const io::Image& image, const glm::dmat3& frame) {
  // Some tools store the components along the time axis.
  const int value_count = image.component_count * image.frame_count;
  if ((value_count != 3 && value_count != 6) || (image.component_count > 1 && image.frame_count > 1))
    throw InputError(std::format(
        "fibres.file: has {} values per voxel; expected 3 (fibre) or 6 (fibre and sheet)", value_count));
  DirectionField field(image.geometry, value_count == 6);
  const int row_length = image.geometry.dims.x;
  std::vector<double> values(6 * std::size_t(row_length));
  for (std::int64_t row_start = 0; row_start < image.geometry.get_voxel_count(); row_start += row_length) {
    for (int k = 0; k < value_count; ++k)
      image.read_values(image.frame_count > 1 ? k * image.geometry.get_voxel_count() + row_start
                                              : row_start * value_count + k,
                        image.component_count,
                        std::span(values).subspan(std::size_t(k) * row_length, row_length));
    const auto get_vector = [&](int k, int x) {
      return frame * glm::dvec3(values[k * row_length + x], values[(k + 1) * row_length + x],
                                values[(k + 2) * row_length + x]);
    };
    for (int x = 0; x < row_length; ++x) field.set_frame(row_start + x, get_vector(0, x), get_vector(3, x));
  }
  return field;
}

}  // namespace gheart::anatomy
