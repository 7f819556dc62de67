#pragma once

#include "server/anatomy/direction_field.hpp"
#include "server/anatomy/grid/cells.hpp"
#include "server/anatomy/model.hpp"

namespace gheart::anatomy {

/// The sources of fibres, in order of precedence: `uniform_frame`, `supplied_field`, `rule`.
struct FibreSource {
  std::optional<FibreFrame> uniform_frame;
  /// In a slab: the rotation about z per mm above `twist_origin_z_mm`.
  double twist_rad_per_mm = 0;
  double twist_origin_z_mm = 0;
  std::optional<DirectionField> supplied_field;
  FibreRule rule;
};

struct ModelData {
  GridCells cells;
  Materials materials;
  std::optional<WallField> ventricles;
  FibreSource fibres;
  bool is_slab = false;
  DisplayVolume display;
  std::optional<io::ImageGeometry> input_geometry;
  std::shared_ptr<const io::Image> context_image;
  std::vector<std::string> warnings;
  std::string fingerprint;

  /// Derived by `assign_parts`.
  std::vector<Part> parts;
  std::array<double, kPartCount> part_volumes_ml{};

  /// Returns the part for `material` at `position_mm`. Ventricles that share a label are distinguished by
  /// their coordinates.
  Part classify_part(MaterialId material, glm::dvec3 position_mm) const;
  void assign_parts();
};

/// Deserialises a model; throws CorruptFileError, or InputError for an unsupported format version.
std::unique_ptr<ModelData> deserialise_model_data(std::string_view bytes);

}  // namespace gheart::anatomy
