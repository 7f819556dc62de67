#pragma once

#include <optional>

#include "server/anatomy/ventricles/fibre_rule.hpp"
#include "server/io/image/image.hpp"

namespace gheart::anatomy {

/// User-supplied fibre directions, on a grid independent of the solver's.
struct DirectionField {
  /// A unit vector scaled by 127; zero where no direction is defined.
  using PackedDirection = glm::vec<3, std::int8_t>;

  io::Volume<PackedDirection> fibres;
  /// Empty if the input has no sheet directions.
  std::vector<PackedDirection> sheets;
  glm::dmat3 world_to_voxel{1};

  DirectionField() = default;
  DirectionField(const io::ImageGeometry& geometry, bool with_sheets);

  /// Sign and length are ignored. A zero or non-finite vector leaves the voxel without a fibre.
  void set_frame(std::int64_t voxel_index, glm::dvec3 fibre, glm::dvec3 sheet);
  /// Whether a voxel adjacent to `position_mm` has a fibre.
  bool has_fibre_near(glm::dvec3 position_mm) const;
  /// Copies the nearest fibre into each voxel within `max_distance_mm` of one, for cells that straddle a
  /// surface.
  void extrapolate_fibres(double max_distance_mm);
  /// Interpolates the directions regardless of their signs. Without sheet data, the sheet is `default_sheet`
  /// orthogonalised against the fibre.
  std::optional<FibreFrame> interpolate_frame(glm::dvec3 position_mm, glm::vec3 default_sheet) const;
};

/// Extracts fibres from an image with 3 or 6 components. `frame` transforms the components into LPS.
DirectionField extract_image_fibres(const io::Image& image, const glm::dmat3& frame);

}  // namespace gheart::anatomy
