#pragma once

#include <cstdint>

#include "server/io/video/rgb_image.hpp"

/// Resamples RGBA8 ray colours to the pixels of an image.
namespace gheart::render {

/// Fills `row_count` rows of `image` from `first_row`, averaging `factor` x `factor` rays per pixel; `factor`
/// is 1 or 2.
void downsample_rays(const std::uint8_t* rays, int factor, int first_row, int row_count, io::RgbImage& image);

/// Fills `image` from a smaller grid of rays by Catmull-Rom interpolation.
void upsample_rays(const std::uint8_t* rays, io::Size size, io::RgbImage& image);

}  // namespace gheart::render
