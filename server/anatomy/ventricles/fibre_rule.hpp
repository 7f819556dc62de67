#pragma once

#include "server/anatomy/ventricles/wall_field.hpp"

namespace gheart::anatomy {

/// Orthonormal vectors. Their signs are arbitrary.
struct FibreFrame {
  glm::vec3 fibre{1, 0, 0};
  glm::vec3 sheet{0, 1, 0};
};

/// Fibres and sheets after Bayer, Blake, Plank and Trayanova 2012: each wall has circumferential,
/// apicobasal and transmural axes, in which the helix and sheet angles change linearly with depth, and the
/// walls are blended where they meet. Depth is a ratio of distances, where Bayer solves Laplace's equation,
/// so that mid-wall is half-way through a curved wall too. Angles are in radians.
struct FibreRule {
  float lv_helix_endo_rad = 0;
  float lv_helix_epi_rad = 0;
  float rv_helix_endo_rad = 0;
  float rv_helix_epi_rad = 0;
  float sheet_endo_rad = 0;
  float sheet_epi_rad = 0;

  FibreFrame compute_frame(const WallField& field, glm::dvec3 position_mm, const WallSample& sample) const;
};

}  // namespace gheart::anatomy
