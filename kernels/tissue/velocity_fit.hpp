#pragma once

#include "kernels/tissue/cable.hpp"
#include "kernels/tissue/links.hpp"

namespace gheart {

/// Fibre, sheet and normal directions in grid coordinates.
using FibreFrame = std::array<Vector3, 3>;

/// Returns the direct discretisation of a tensor, without velocity correction. `weights` are its
/// diffusivities divided by the spacing squared.
Coupling make_uncorrected_coupling(const FibreFrame& frame, const Vector3& weights);

/// Returns the coupling for which plane waves on the grid best match, in all directions, the velocity of a
/// converged cable with this tensor.
///
/// A wave of velocity c along n has a lag of |e . n| h / c across link e. A single link gives that lag at
/// weight 1 / resistance(lag), and the contributions of the links add: sum of weight * resistance(lag) = 1.
/// This is exact along an axis and in the continuum limit. The equation is fitted over many directions,
/// including the cable's mixing loss.
Coupling fit_coupling(const FibreFrame& frame, const Vector3& weights, const Cable& cable,
                      bool prioritise_axial_velocities);

}  // namespace gheart
