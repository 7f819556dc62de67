#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

namespace gheart::io {

/// Whether `path` ends in .mp4 or .gif, or is a PNG series pattern with %d or %04d.
bool is_video_path(const std::filesystem::path& path);

/// Encodes images as a video. MP4 (H.264) and GIF use ffmpeg and are committed by `finish`. A PNG series is
/// numbered from 0 and does not need ffmpeg.
class VideoWriter {
 public:
  /// Throws InputError if `path` is not a video path, or if ffmpeg is required but not installed.
  VideoWriter(const std::filesystem::path& path, int width, int height, double frames_per_second);
  ~VideoWriter();

  /// `pixels` are top-down rows of 3 bytes per pixel, as in render::RgbImage.
  void add_frame(std::span<const std::uint8_t> pixels);
  void finish();

 private:
  class Encoder;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace gheart::io
