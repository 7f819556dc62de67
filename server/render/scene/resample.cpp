#include "server/render/scene/resample.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

namespace gheart::render {
namespace {

struct CubicTaps {
  std::array<int, 4> sources;
  std::array<float, 4> weights;
};

CubicTaps compute_cubic_taps(int target_index, int target_count, int source_count) {
  const float x = (static_cast<float>(target_index) + 0.5F) * static_cast<float>(source_count) /
                      static_cast<float>(target_count) -
                  0.5F;
  const float f = x - std::floor(x);
  CubicTaps taps{{},
                 {((2 - f) * f - 1) * f / 2, ((3 * f - 5) * f * f + 2) / 2, ((4 - 3 * f) * f + 1) * f / 2,
                  (f - 1) * f * f / 2}};
  for (int k = 0; k < 4; ++k)
    taps.sources[k] = std::clamp(static_cast<int>(std::floor(x)) - 1 + k, 0, source_count - 1);
  return taps;
}

void strip_alpha(const std::uint8_t* __restrict source, std::size_t pixel_count,
                 std::uint8_t* __restrict destination) {
  // Each 4-byte copy overlaps the next pixel by one byte; the last pixel is copied separately to stay in
  // bounds.
  for (std::size_t i = 0; i + 1 < pixel_count; ++i) std::memcpy(destination + 3 * i, source + 4 * i, 4);
  std::memcpy(destination + 3 * (pixel_count - 1), source + 4 * (pixel_count - 1), 3);
}

}  // namespace

void downsample_rays(const std::uint8_t* rays, int factor, int first_row, int row_count,
                     io::RgbImage& image) {
  const std::size_t width = image.width;
  std::uint8_t* destination = image.rgb.data() + 3 * width * first_row;
  if (factor == 1) return strip_alpha(rays, width * row_count, destination);
  for (std::size_t y = 0; y < static_cast<std::size_t>(row_count); ++y) {
    const std::uint8_t* upper = rays + 16 * width * y;
    const std::uint8_t* lower = upper + 8 * width;
    for (std::size_t x = 0; x < 8 * width; x += 8)
      for (std::size_t c = x; c < x + 3; ++c)
        *destination++ = (upper[c] + upper[c + 4] + lower[c] + lower[c + 4] + 2) / 4;
  }
}

void upsample_rays(const std::uint8_t* rays, io::Size size, io::RgbImage& image) {
  const std::size_t width = image.width;
  std::vector<CubicTaps> columns(width);
  for (int x = 0; x < image.width; ++x) columns[x] = compute_cubic_taps(x, image.width, size.width);
  // Upsample horizontally first, because there are fewer source rows. A ring buffer holds four of them.
  std::vector<float> source(4 * static_cast<std::size_t>(size.width));
  std::vector<float> upsampled_rows(4 * 4 * width);
  std::vector<std::uint8_t> row(4 * width);
  int next_row = 0;
  for (int y = 0; y < image.height; ++y) {
    const CubicTaps taps = compute_cubic_taps(y, image.height, size.height);
    for (; next_row <= taps.sources[3]; ++next_row) {
      std::copy_n(rays + source.size() * next_row, source.size(), source.begin());
      for (std::size_t x = 0; x < width; ++x) {
        std::array<float, 4> sum{};
        for (int k = 0; k < 4; ++k)
          for (int c = 0; c < 4; ++c) sum[c] += columns[x].weights[k] * source[4 * columns[x].sources[k] + c];
        std::memcpy(&upsampled_rows[4 * (width * (next_row % 4) + x)], sum.data(), sizeof(sum));
      }
    }
    const auto get_row = [&](int k) { return &upsampled_rows[4 * width * (taps.sources[k] % 4)]; };
    const float *a = get_row(0), *b = get_row(1), *c = get_row(2), *d = get_row(3);
    const auto [wa, wb, wc, wd] = taps.weights;
    std::uint8_t* __restrict destination = row.data();
    for (std::size_t i = 0; i < 4 * width; ++i) {
      const float value = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i];
      destination[i] = std::clamp<std::int16_t>((static_cast<int>(2 * value) + 1) >> 1, 0, 255);
    }
    strip_alpha(destination, width, image.rgb.data() + 3 * width * y);
  }
}

}  // namespace gheart::render
