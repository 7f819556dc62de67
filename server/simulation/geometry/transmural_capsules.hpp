#pragma once

#include "server/anatomy/model.hpp"
#include "server/simulation/geometry/markups.hpp"
#include "server/simulation/geometry/solid.hpp"

namespace gheart::simulation {

/// Returns capsules that span the wall thickness along `line`, spaced closely enough to form a continuous
/// barrier.
std::vector<Capsule> make_transmural_capsules(const anatomy::Model& model, const Polyline& line,
                                              double radius_mm);

}  // namespace gheart::simulation
