#include "server/io/video/video_writer.hpp"

#include <format>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "server/base/atomic_file.hpp"
#include "server/base/subprocess.hpp"
#include "server/io/video/rgb_image.hpp"

namespace gheart::io {
namespace {

namespace fs = std::filesystem;

std::string make_ffmpeg_url(const AtomicFile& file) { return "file:" + file.get_temporary_path().string(); }

/// An ffmpeg child process that writes one file.
class FfmpegProcess {
 public:
  FfmpegProcess(std::vector<std::string> arguments, const AtomicFile& output)
      : output_path_(output.get_temporary_path()) {
    arguments.insert(arguments.begin(), {"ffmpeg", "-nostdin", "-loglevel", "error", "-y"});
    arguments.push_back(make_ffmpeg_url(output));
    try {
      process_.emplace(std::move(arguments), Subprocess::Streams::kWritableInput);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory &&
          error.code() != std::errc::permission_denied)
        throw;
      throw InputError(
          "MP4 and GIF videos need ffmpeg: install it, or write a PNG series such as wave-%04d.png");
    }
  }

  void write_input(std::span<const std::uint8_t> bytes) const {
    if (!process_->write_input(bytes)) throw_failure("ffmpeg stopped early");
  }

  void finish() {
    if (!process_->wait_for_exit()) throw_failure("ffmpeg could not write the video");
  }

 private:
  /// ffmpeg's exit status does not identify a full disk, so the free space is queried.
  [[noreturn]] void throw_failure(const std::string& message) const {
    constexpr std::uintmax_t kMinFreeBytes = 1 << 20;
    std::error_code error;
    if (fs::space(output_path_, error).available < kMinFreeBytes)
      throw DiskFullError("the disk is full: " + message);
    throw std::runtime_error(message);
  }

  fs::path output_path_;
  std::optional<Subprocess> process_;
};

}  // namespace

bool is_video_path(const fs::path& path) {
  return path.extension() == ".mp4" || path.extension() == ".gif" ||
         (path.extension() == ".png" && has_number_pattern(path));
}

class VideoWriter::Encoder {
 public:
  Encoder(const fs::path& path, Size size, double frames_per_second) : path_(path), size_(size) {
    if (!is_video_path(path))
      throw InputError("a video's file name must end in .mp4 or .gif, or be like wave-%04d.png");
    validate_image_size(size);
    if (!(frames_per_second >= 0.1 && frames_per_second <= 240))
      throw InputError(std::format("the video frame rate must be from 0.1 to 240 frames per second, got {:g}",
                                   frames_per_second));
    make_directory(path.parent_path());
    if (path.extension() == ".png") return;
    video_file_.emplace(path);
    std::vector<std::string> arguments{"-f",
                                       "rawvideo",
                                       "-pixel_format",
                                       "rgb24",
                                       "-video_size",
                                       std::format("{}x{}", size.width, size.height),
                                       "-framerate",
                                       std::format("{}", frames_per_second),
                                       "-i",
                                       "pipe:0"};
    if (path.extension() == ".gif") {
      // The GIF palette depends on all frames, so they are buffered in a lossless file instead of in memory.
      lossless_file_.emplace(fs::path(path).concat(".mkv"));
      arguments.insert(arguments.end(), {"-c:v", "ffv1"});
    } else {
      // Players expect 4:2:0 chroma subsampling, which requires even dimensions.
      arguments.insert(arguments.end(), {"-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709",
                                         "-colorspace", "bt709", "-pix_fmt", "yuv420p", "-c:v", "libx264",
                                         "-crf", "18", "-movflags", "+faststart"});
    }
    ffmpeg_.emplace(std::move(arguments), lossless_file_ ? *lossless_file_ : *video_file_);
  }

  void add_frame(std::span<const std::uint8_t> pixels) {
    const std::size_t pixel_count = static_cast<std::size_t>(size_.width) * size_.height;
    if (pixels.size() != 3 * pixel_count)
      throw std::invalid_argument(
          std::format("a video frame has {} bytes, expected {}", pixels.size(), 3 * pixel_count));
    if (ffmpeg_)
      ffmpeg_->write_input(pixels);
    else
      write_file(format_numbered_path(path_, frame_count_),
                 encode_png({size_.width, size_.height, {pixels.begin(), pixels.end()}}));
    ++frame_count_;
  }

  void finish() {
    if (frame_count_ == 0) throw InputError("the video would have no frames");
    if (!ffmpeg_) return;
    ffmpeg_->finish();
    if (lossless_file_)
      FfmpegProcess({"-i", make_ffmpeg_url(*lossless_file_), "-i", make_ffmpeg_url(*lossless_file_),
                     "-filter_complex", "[0]palettegen[p];[1][p]paletteuse=dither=bayer:bayer_scale=4"},
                    *video_file_)
          .finish();
    video_file_->commit();
    lossless_file_.reset();
  }

 private:
  fs::path path_;
  Size size_;
  std::int64_t frame_count_ = 0;
  std::optional<AtomicFile> video_file_;
  std::optional<AtomicFile> lossless_file_;
  std::optional<FfmpegProcess> ffmpeg_;
};

VideoWriter::VideoWriter(const fs::path& path, int width, int height, double frames_per_second)
    : encoder_(std::make_unique<Encoder>(path, Size{width, height}, frames_per_second)) {}
VideoWriter::~VideoWriter() = default;

void VideoWriter::add_frame(std::span<const std::uint8_t> pixels) { encoder_->add_frame(pixels); }
void VideoWriter::finish() { encoder_->finish(); }

}  // namespace gheart::io
