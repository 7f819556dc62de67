#pragma once

#include "server/render/view/render_plan.hpp"

namespace gheart::render {

/// Draws the colour bar, time, scale bar and orientation marker that the view enables, scaled with the image.
/// Draws nothing if a side of the image is under 160 pixels.
void draw_annotations(const RenderPlan& plan, io::RgbImage& image);

}  // namespace gheart::render
