#pragma once

#include "kernels/device/device.hpp"
#include "server/render/scene/cache.hpp"
#include "server/render/view/render_plan.hpp"

namespace gheart::render {

/// Adds the view's surfaces to the plan's shapes. An empty or oversized surface adds a caption instead.
void add_surfaces(RenderPlan& plan, Cache& cache, Device device);

}  // namespace gheart::render
