#pragma once

#include <array>
#include <string>

#include "server/io/video/rgb_image.hpp"

namespace gheart::service {

/// JPEG settings for one connection speed. Higher indices of kEncodingLevels give smaller frames.
struct EncodingLevel {
  int jpeg_quality;
  /// Input pixels per output pixel along each axis.
  int downsample_factor;
};
inline constexpr std::array<EncodingLevel, 5> kEncodingLevels{{{82, 1}, {55, 1}, {65, 2}, {55, 3}, {45, 5}}};

/// Box filter: averages blocks of `factor` x `factor` pixels.
io::RgbImage downsample_image(const io::RgbImage& image, int factor);

std::string encode_frame(const io::RgbImage& image, EncodingLevel level);

}  // namespace gheart::service
