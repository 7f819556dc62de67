#pragma once

#include "server/render/view/render_plan.hpp"

namespace gheart::render {

/// Evaluates the rendering equations directly in double precision: one ray per pixel, ten samples per voxel,
/// and no lookup tables, empty-space skipping or early termination. Reads the same smoothed volumes as the
/// shaders. Supports one pass, without maximum intensity projection, shapes, contours, occlusion, tone
/// mapping or annotations.
io::RgbImage render_reference_image(const RenderPlan& plan);

}  // namespace gheart::render
