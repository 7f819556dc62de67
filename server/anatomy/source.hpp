#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/anatomy/direction_field.hpp"
#include "server/anatomy/solid/solid.hpp"

namespace gheart::v1 {
class Anatomy;
}  // namespace gheart::v1

namespace gheart::anatomy {

/// A format-independent representation of the input.
struct AnatomySource {
  std::unique_ptr<Solid> solid;
  Materials materials;
  /// Whether the input's frame may be the patient frame.
  bool is_oriented = true;
  /// Whether the input's only label was assumed to be the ventricles, because no setting maps it.
  bool is_role_assumed = false;
  std::optional<io::ImageGeometry> image_geometry;
  std::optional<DirectionField> mesh_fibres;
  std::vector<std::string> warnings;
};

/// Generates the procedural heart, scaled by `scale`. The centre of its ventricles is near the origin.
AnatomySource make_builtin_heart(double scale);

/// Reads `anatomy.file`.
AnatomySource read_anatomy_source(const v1::Anatomy& anatomy, bool with_mesh_fibres,
                                  const io::ReadOptions& options);

}  // namespace gheart::anatomy
