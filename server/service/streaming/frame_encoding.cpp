#include "server/service/streaming/frame_encoding.hpp"

#include <algorithm>

namespace gheart::service {

io::RgbImage downsample_image(const io::RgbImage& image, int factor) {
  factor = std::min({factor, image.width, image.height});
  io::RgbImage output{image.width / factor, image.height / factor, {}};
  const std::size_t row_bytes = std::size_t{3} * output.width;
  output.rgb.resize(row_bytes * output.height);
  std::vector<int> sums(row_bytes);
  for (int y = 0; y < output.height; ++y) {
    std::ranges::fill(sums, factor * factor / 2);
    for (int row = y * factor; row < (y + 1) * factor; ++row) {
      const std::uint8_t* pixel = &image.rgb[std::size_t{3} * image.width * row];
      for (std::size_t offset = 0; offset < row_bytes; offset += 3)
        for (int column = 0; column < factor; ++column)
          for (int component = 0; component < 3; ++component) sums[offset + component] += *pixel++;
    }
    for (std::size_t offset = 0; offset < row_bytes; ++offset)
      output.rgb[row_bytes * y + offset] = static_cast<std::uint8_t>(sums[offset] / (factor * factor));
  }
  return output;
}

std::string encode_frame(const io::RgbImage& image, EncodingLevel level) {
  if (level.downsample_factor == 1) return io::encode_jpeg(image, level.jpeg_quality);
  return io::encode_jpeg(downsample_image(image, level.downsample_factor), level.jpeg_quality);
}

}  // namespace gheart::service
