#pragma once

#include <vector>

#include "kernels/tissue/tissue.hpp"

namespace gheart::eikonal {

/// Returns whether current flows from a cell to its successor along `axis`. `cut_links` is that of the first
/// cell.
inline bool is_axial_link_open(float diffusivity, float neighbour_diffusivity, std::uint16_t cut_links,
                               int axis) {
  return diffusivity > 0 && neighbour_diffusivity > 0 && (cut_links >> axis & 1U) == 0;
}

/// Coupling between two membranes: dV/dt of `target_membrane` increases by `rate_per_ms` times the voltage
/// difference to `source_membrane`.
struct MembraneContact {
  int target_membrane = 0, source_membrane = 0;
  float rate_per_ms = 0;
};

/// Treats all cells of each membrane as one compartment, and returns the couplings between adjacent
/// compartments. Thin layers, as in a transmural gradient, are coupled strongly, and large regions weakly.
std::vector<MembraneContact> find_membrane_contacts(const Tissue& tissue);

}  // namespace gheart::eikonal
