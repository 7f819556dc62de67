#pragma once

#include <vector>

#include "server/anatomy/solid/material.hpp"
#include "server/io/image/volume.hpp"

namespace gheart::anatomy {

/// Maps each point of the patient frame to a material. Images, meshes and the built-in heart are all
/// converted to a Solid, from which every grid is sampled.
class Solid {
 public:
  static constexpr int kMixed = -1;

  virtual ~Solid() = default;

  virtual MaterialId sample_material(glm::dvec3 position_mm) const = 0;
  /// Returns the single material that fills `box_mm`, or kMixed if there may be several.
  virtual int find_uniform_material(const Box& box_mm) const = 0;

  /// Returns the bounding box of `materials`.
  Box compute_bounds(const MaterialSet& materials) const {
    Box total_bounds;
    for (std::size_t id = 1; id < kMaxMaterials; ++id) {
      if (!materials[id] || bounds_[id].empty()) continue;
      total_bounds.include_point(bounds_[id].low);
      total_bounds.include_point(bounds_[id].high);
    }
    return total_bounds;
  }
  /// The width of the narrowest gap that the solid resolves.
  double get_resolution_mm() const { return resolution_mm_; }

 protected:
  std::vector<Box> bounds_{kMaxMaterials};
  double resolution_mm_ = 0;
};

}  // namespace gheart::anatomy
