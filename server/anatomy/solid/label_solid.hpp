#pragma once

#include "server/anatomy/solid/solid.hpp"

namespace gheart::anatomy {

using LabelVolume = io::Volume<MaterialId>;

/// A label image with smooth surfaces. Each voxel has a weight that increases with its distance from its
/// label's boundary, and a point takes the label with the largest trilinearly interpolated weight. Between
/// two labels, the boundary is the zero level set of their signed distance. Every voxel centre retains its
/// label, so thin walls and gaps are preserved.
class LabelSolid final : public Solid {
 public:
  /// The outermost voxels must be background, and no weight may be 0.
  LabelSolid(LabelVolume labels, io::Volume<std::uint8_t> weights);

  MaterialId sample_material(glm::dvec3 position_mm) const override;
  int find_uniform_material(const Box& box_mm) const override;

 private:
  LabelVolume labels_;
  io::Volume<std::uint8_t> weights_;
  glm::dmat3 world_to_voxel_;
  glm::dmat3 abs_world_to_voxel_;
  std::array<std::int64_t, 8> corner_offsets_{};
};

/// Computes LabelSolid weights that remove the staircase artefacts of a segmentation.
io::Volume<std::uint8_t> compute_smoothing_weights(const LabelVolume& labels, const Materials& materials);

/// Crops `labels` to the bounding box of its non-background voxels, padded by `margin` background voxels.
LabelVolume crop_labels(const LabelVolume& labels, glm::ivec3 margin);

}  // namespace gheart::anatomy
