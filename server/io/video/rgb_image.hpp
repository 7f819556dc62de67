#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// RGB images and their encoders. Thread-safe; does not require GL.
namespace gheart::io {

struct Size {
  int width = 0;
  int height = 0;
  bool operator==(const Size&) const = default;
};

inline constexpr int kMaxImageSide = 8192;

/// Throws InputError, naming the side, unless width and height are in [1, kMaxImageSide].
void validate_image_size(Size size);

/// 8-bit RGB pixels in row-major order, top row first.
struct RgbImage {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> rgb;

  bool empty() const { return rgb.empty(); }
};

/// `quality` is in [1, 100]. Chroma subsampling is disabled from 90 upwards.
std::string encode_jpeg(const RgbImage& image, int quality = 85);
std::string encode_png(const RgbImage& image);

/// Peak signal-to-noise ratio of two images of equal size; infinite if they are identical.
double compute_psnr_db(const RgbImage& a, const RgbImage& b);

}  // namespace gheart::io
