#include <png.h>

#include "server/base/atomic_file.hpp"
#include "server/io/video/rgb_image.hpp"
#include "tests/gpu_check/viewer.hpp"

namespace gheart::gpu_check {
namespace {

io::RgbImage draw_frame(const Viewer& viewer, double time_ms, const std::filesystem::path& output_file) {
  v1::DrawRequest request;
  request.set_png(true);
  request.mutable_shot()->set_time_ms(time_ms);
  request.mutable_shot()->mutable_view()->mutable_overlays()->set_time(false);
  *request.mutable_shot()->mutable_size() = make_image_size(512, 512);
  const std::string bytes = viewer.get_client().download(viewer.get_client().call<v1::File>(request));
  if (!output_file.empty()) write_file(output_file, bytes);

  png_image image{.version = PNG_IMAGE_VERSION};
  require(png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) != 0, "Draw returned no PNG");
  image.format = PNG_FORMAT_RGB;
  io::RgbImage rgb_image{static_cast<int>(image.width), static_cast<int>(image.height),
                         std::vector<std::uint8_t>(PNG_IMAGE_SIZE(image))};
  require(png_image_finish_read(&image, nullptr, rgb_image.rgb.data(), 0, nullptr) != 0,
          "Draw returned a corrupt PNG");
  return rgb_image;
}

}  // namespace

void check_live_frame(const SessionOptions& options) {
  // The bound of render::check_gl for two evaluations of one image.
  constexpr double kMinPsnrDb = 40;
  // The wave front is crossing the epicardium at this time.
  constexpr double kWaveTimeMs = 50;
  constexpr double kSlowPaceMsPerS = 25;
  // The session holds a frame in memory only until it is on disk, which the write queue bounds.
  constexpr double kEvictionDelayMs = 60;

  Viewer viewer(options, make_image_size(512, 512));
  viewer.set_running(true, kSlowPaceMsPerS);
  viewer.wait_until_ready();
  viewer.wait_until_time(kWaveTimeMs);
  const double time_ms = viewer.set_running(false).last_ms();
  const io::RgbImage live = draw_frame(viewer, time_ms, options.output_directory / "session-live.png");

  viewer.set_running(true);
  viewer.wait_until_time(time_ms + kEvictionDelayMs);
  viewer.set_running(false);
  const double stored_psnr_db =
      io::compute_psnr_db(live, draw_frame(viewer, time_ms, options.output_directory / "session-stored.png"));
  const double resting_psnr_db = io::compute_psnr_db(live, draw_frame(viewer, 0, {}));
  print_figure("live frame at {:g} ms is {:.0f} dB from the stored one", time_ms, stored_psnr_db);
  require(stored_psnr_db >= kMinPsnrDb, "PSNR against the stored frame is {:.1f} dB, expected at least {}",
          stored_psnr_db, kMinPsnrDb);
  require(resting_psnr_db < kMinPsnrDb, "the live frame shows no wave: PSNR against 0 ms is {:.1f} dB",
          resting_psnr_db);
  viewer.get_state();
}

}  // namespace gheart::gpu_check
