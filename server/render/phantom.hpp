#pragma once

#include "server/render/scene/scene.hpp"

namespace gheart::render {

/// Procedural scene for checks and benchmarks: an ellipsoidal shell with a septum that nearly fills a grid of
/// 1 mm voxels, and a wave that propagates from one end.
class Phantom {
 public:
  Phantom(glm::ivec3 dims, double wall_mm);

  /// Returns a scene with the channels "anatomy" and "voltage". `progress` in [0, 1] is the fraction of its
  /// path that the wave has covered.
  Scene make_scene(double progress) const;

 private:
  Scene static_scene_;
  std::shared_ptr<const BrickGrid> grid_;
};

/// Adds a "voltage" channel on `grid` with the phantom's wave, which propagates from a corner of the bounding
/// box.
void add_phantom_wave(Scene& scene, const std::shared_ptr<const BrickGrid>& grid, double progress);

}  // namespace gheart::render
