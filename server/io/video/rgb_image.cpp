#include "server/io/video/rgb_image.hpp"

#include <png.h>
#include <turbojpeg.h>

#include <cmath>
#include <format>
#include <memory>
#include <stdexcept>

#include "kernels/core/error.hpp"

namespace gheart::io {

void validate_image_size(Size size) {
  for (const auto& [name, side] : {std::pair("width", size.width), std::pair("height", size.height)})
    if (side < 1 || side > kMaxImageSide)
      throw InputError(std::format("{}: must be from 1 to {} pixels, not {}", name, kMaxImageSide, side));
}

std::string encode_jpeg(const RgbImage& image, int quality) {
  const std::unique_ptr<void, int (*)(tjhandle)> encoder(tjInitCompress(), tjDestroy);
  const int subsampling = quality >= 90 ? TJSAMP_444 : TJSAMP_420;
  unsigned char* bytes = nullptr;
  unsigned long byte_count = 0;
  const int status = tjCompress2(encoder.get(), image.rgb.data(), image.width, 0, image.height, TJPF_RGB,
                                 &bytes, &byte_count, subsampling, quality, 0);
  const std::unique_ptr<unsigned char, void (*)(unsigned char*)> owner(bytes, tjFree);
  if (status != 0) throw std::runtime_error(std::format("JPEG: {}", tjGetErrorStr2(encoder.get())));
  return {reinterpret_cast<const char*>(bytes), byte_count};
}

std::string encode_png(const RgbImage& image) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = image.width;
  png.height = image.height;
  png.format = PNG_FORMAT_RGB;
  png_alloc_size_t byte_count = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(byte_count, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &byte_count, 0, image.rgb.data(), 0, nullptr) == 0)
    throw std::runtime_error(std::format("PNG: {}", png.message));
  bytes.resize(byte_count);
  return bytes;
}

double compute_psnr_db(const RgbImage& a, const RgbImage& b) {
  if (a.width != b.width || a.height != b.height)
    throw std::invalid_argument(
        std::format("image sizes differ: {}x{} and {}x{}", a.width, a.height, b.width, b.height));
  double squared_error = 0;
  for (std::size_t i = 0; i < a.rgb.size(); ++i)
    squared_error += (a.rgb[i] - b.rgb[i]) * (a.rgb[i] - b.rgb[i]);
  return 10 * std::log10(255.0 * 255.0 * static_cast<double>(a.rgb.size()) / squared_error);
}

}  // namespace gheart::io
