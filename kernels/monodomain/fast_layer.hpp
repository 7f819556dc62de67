#pragma once

#include "kernels/cells/cell_model.hpp"

namespace gheart {

/// An isotropic, fast-conducting layer on the surface of a wall. Diffusivities are in mm^2/ms.
struct FastLayer {
  double thickness_mm = 0;
  double diffusivity = 0;
  /// Diffusivities of the wall: the mean of the two tangential values, and the transmural value.
  double wall_tangential_diffusivity = 0;
  double wall_transmural_diffusivity = 0;

  auto operator<=>(const FastLayer&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The level is the fraction of a voxel at `depth_mm` that the layer fills, in quarters.
inline constexpr int kFastLayerLevelCount = 4;
int compute_fast_layer_level(double thickness_mm, double depth_mm, double spacing_mm);

/// The velocity correction gives each tissue its own velocity, but a coarse grid overestimates the wall's
/// electrotonic load on a thin layer, which reduces velocity by 11% at 0.7 mm. Returns the factor on the
/// layer's diffusivity that gives the velocity of a finely resolved wall. The first call takes 0.1 to 0.3 s;
/// the result is cached.
double compute_fast_layer_correction(const Membrane& membrane, const FastLayer& layer, double spacing_mm);

/// For methods without electrotonic load: returns the diffusivity at which an isolated layer conducts as fast
/// as `layer` does on its wall.
double compute_loaded_layer_diffusivity(const Membrane& membrane, const FastLayer& layer);

}  // namespace gheart
