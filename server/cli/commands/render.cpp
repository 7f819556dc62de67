#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <print>

#include "kernels/core/error.hpp"
#include "server/base/atomic_file.hpp"
#include "server/cli/command.hpp"
#include "server/cli/device_option.hpp"
#include "server/cli/progress.hpp"
#include "server/cli/render_source.hpp"
#include "server/io/video/video_writer.hpp"
#include "server/recording/overwrite_guard.hpp"
#include "server/render/renderer.hpp"
#include "server/render/view/view.hpp"

namespace gheart::cli {
namespace {

struct RenderArguments {
  std::string source;
  std::vector<std::string> overrides;
  std::filesystem::path output;
  std::string size = "1024x1024";
  std::string quality = "finest";
  std::optional<double> time_ms;
  std::optional<std::int64_t> frame;
  std::optional<double> from_ms;
  std::optional<double> to_ms;
  std::optional<double> every_ms;
  std::optional<double> orbit_deg;
  double frames_per_second = 25;
  Device meshing_device = Device::kAuto;
};

io::Size parse_size(const std::string& text) {
  io::Size size;
  const char* end = text.data() + text.size();
  const auto width = std::from_chars(text.data(), end, size.width);
  if (width.ec != std::errc() || *width.ptr != 'x' ||
      std::from_chars(width.ptr + 1, end, size.height).ptr != end)
    throw InputError(std::format("--size: expected WIDTHxHEIGHT in pixels, like 1920x1080, got '{}'", text));
  io::validate_image_size(size);
  return size;
}

std::int64_t select_still_frame(const RenderArguments& arguments, const RenderSource& source) {
  if (arguments.time_ms) return source.find_frame_index(*arguments.time_ms, "--time-ms");
  const recording::FrameRange frames = source.get_frame_range();
  if (arguments.frame && (*arguments.frame < frames.first || *arguments.frame >= frames.end))
    throw InputError(std::format("--frame: must be from {} to {}, not {}", frames.first, frames.end - 1,
                                 *arguments.frame));
  return arguments.frame ? *arguments.frame : source.get_default_frame_index();
}

/// Returns the source frame index of each video frame. A single source frame gives a 6 s turntable.
std::vector<std::int64_t> select_video_frames(const RenderArguments& arguments, const RenderSource& source) {
  const recording::FrameRange frames = source.get_frame_range();
  if (arguments.time_ms || arguments.frame || frames.get_frame_count() == 1)
    return std::vector<std::int64_t>(std::lround(6 * arguments.frames_per_second),
                                     select_still_frame(arguments, source));
  const std::int64_t first =
      arguments.from_ms ? source.find_frame_index(*arguments.from_ms, "--from-ms") : frames.first;
  const std::int64_t last =
      arguments.to_ms ? source.find_frame_index(*arguments.to_ms, "--to-ms") : frames.end - 1;
  if (last < first) throw InputError("--to-ms: must not be before --from-ms");
  if (arguments.every_ms && frames.interval_ms == 0) throw InputError("--every-ms: only a run has times");
  const std::int64_t stride =
      arguments.every_ms ? std::max(std::llround(*arguments.every_ms / frames.interval_ms), 1LL) : 1;
  std::vector<std::int64_t> frame_indices;
  for (std::int64_t frame_index = first; frame_index <= last; frame_index += stride)
    frame_indices.push_back(frame_index);
  return frame_indices;
}

void write_video(const RenderArguments& arguments, RenderSource& source, render::Renderer& renderer,
                 io::Size size, render::Quality quality) {
  const std::vector<std::int64_t> frames = select_video_frames(arguments, source);
  for (std::int64_t index = 0; index < std::ssize(frames); ++index)
    recording::require_replaceable(format_numbered_path(arguments.output, index));
  const double orbit_deg =
      arguments.orbit_deg.value_or(frames.size() > 1 && frames.front() == frames.back() ? 360 : 0);
  v1::View view = source.get_view();
  const double azimuth_deg =
      render::resolve_view(view, source.make_scene(frames.front())).camera().azimuth_deg();
  io::VideoWriter video_writer(arguments.output, size.width, size.height, arguments.frames_per_second);
  const StopSignalScope signals;
  ProgressBar bar;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (StopSignalScope::is_stop_requested()) throw std::runtime_error("interrupted");
    const double fraction = static_cast<double>(i) / static_cast<double>(frames.size());
    bar.show(fraction, "of the video");
    view.mutable_camera()->set_azimuth_deg(azimuth_deg + fraction * orbit_deg);
    video_writer.add_frame(renderer.render(source.make_scene(frames[i]), view, size, quality).rgb);
  }
  video_writer.finish();
  bar.clear();
  std::print(stderr, "Wrote {} images to {}, drawn by {}.\n", frames.size(), arguments.output.string(),
             renderer.get_device_description());
}

void render_source(const RenderArguments& arguments) {
  const io::Size size = parse_size(arguments.size);
  std::string extension = arguments.output.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char character) { return std::tolower(character); });
  const bool is_video = io::is_video_path(arguments.output);
  if (!is_video && extension != ".png" && extension != ".jpg" && extension != ".jpeg")
    throw InputError("--output: must end in .png, .jpg, .mp4 or .gif, or be a series like frame-%04d.png");
  if (!is_video && (arguments.from_ms || arguments.to_ms || arguments.every_ms || arguments.orbit_deg))
    throw InputError(
        "--from-ms, --to-ms, --every-ms and --orbit-deg are for videos: use the output extension .mp4 or "
        ".gif");
  if (!is_video && !std::filesystem::is_directory(std::filesystem::absolute(arguments.output).parent_path()))
    throw InputError("--output: its directory does not exist");
  const render::Quality quality{arguments.quality == "sharp"  ? render::QualityLevel::kSharp
                                : arguments.quality == "fine" ? render::QualityLevel::kFine
                                                              : render::QualityLevel::kFinest};
  const std::unique_ptr<RenderSource> source = open_render_source(arguments.source, arguments.overrides);
  // A video has a single view, so its ray cache may be larger than that of each of a server's views.
  render::Renderer renderer({.cache_bytes = std::int64_t{2} << 30,
                             .view_cache_bytes = std::int64_t{1} << 30,
                             .meshing_device = arguments.meshing_device});
  if (is_video) return write_video(arguments, *source, renderer, size, quality);

  const render::Scene scene = source->make_scene(select_still_frame(arguments, *source));
  const io::RgbImage image = renderer.render(scene, source->get_view(), size, quality);
  write_file(arguments.output, extension == ".png" ? io::encode_png(image) : io::encode_jpeg(image, 92));
  std::print(stderr, "Wrote {}{}, drawn by {}.\n", arguments.output.string(),
             scene.time_ms ? std::format(" at {:.10g} ms", *scene.time_ms) : "",
             renderer.get_device_description());
}

/// CLI::Range alone accepts NaN.
CLI::Validator make_finite_range_validator(double low, double high) {
  const auto is_number = [](const std::string& text) {
    return std::isnan(std::strtod(text.c_str(), nullptr)) ? "not a number" : "";
  };
  return CLI::Range(low, high) & CLI::Validator(is_number, "");
}

const Command kRenderCommand(
    "render", "Render a run, a volume image or an anatomy to an image or a video", [](CLI::App& command) {
      const auto arguments = std::make_shared<RenderArguments>();
      command
          .add_option("SOURCE", arguments->source, "A run directory, a 3D or 4D image, or a scenario file")
          ->required();
      command
          .add_option("-o,--output", arguments->output,
                      "A .png or .jpg image; a .mp4 or .gif video; or a series like frame-%04d.png")
          ->type_name("FILE")
          ->required();
      command.add_option("--set", arguments->overrides, "Override a view setting, as in view.preset=cutaway")
          ->type_name("view.KEY=VALUE")
          ->allow_extra_args(false);
      command.add_option("--size", arguments->size, "In pixels, up to 8192 per side")
          ->type_name("WxH")
          ->capture_default_str();
      command
          .add_option("--quality", arguments->quality,
                      "fine adds ambient occlusion, and finest anti-aliasing")
          ->check(CLI::IsMember({"sharp", "fine", "finest"}))
          ->capture_default_str();
      auto* time =
          command.add_option("--time-ms", arguments->time_ms,
                             "The nearest frame is drawn; by default, halfway through the last activation");
      auto* frame =
          command.add_option("--frame", arguments->frame, "Frame index, as in a 4D image")->excludes(time);
      command.add_option("--from-ms", arguments->from_ms, "The start of a video")->excludes(time, frame);
      command.add_option("--to-ms", arguments->to_ms, "The end of a video")->excludes(time, frame);
      command
          .add_option("--every-ms", arguments->every_ms,
                      "Simulated time between video frames; by default, the run's frame interval")
          ->check(make_finite_range_validator(1e-3, 1e7))
          ->excludes(time, frame);
      command.add_option("--orbit-deg", arguments->orbit_deg, "Camera rotation over the whole video")
          ->check(make_finite_range_validator(-36000, 36000));
      command.add_option("--fps", arguments->frames_per_second, "Video frame rate")
          ->check(make_finite_range_validator(1, 120))
          ->capture_default_str();
      add_device_option(command, arguments->meshing_device,
                        "Device that extracts surfaces; does not affect GL");
      command.callback([arguments] { render_source(*arguments); });
    });

}  // namespace
}  // namespace gheart::cli
