#pragma once

#include "gheart/v1/view.pb.h"
#include "server/render/scene/scene.hpp"

namespace gheart::render {

/// Returns a hit at `position_mm` with each channel's value at the nearest cell or voxel.
v1::Pick make_pick_result(const Scene& scene, glm::dvec3 position_mm);

}  // namespace gheart::render
