#include <doctest/doctest.h>

#include <cstdlib>
#include <vector>

#include "kernels/core/error.hpp"
#include "server/base/atomic_file.hpp"
#include "server/io/video/video_writer.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"

namespace gheart::report {
namespace {

constexpr int kVideoWidth = 63;
constexpr int kVideoHeight = 47;
constexpr int kVideoFrameCount = 6;

int get_frame_red_level(int frame_index) { return 40 + 35 * frame_index; }

void add_frames(io::VideoWriter& video) {
  for (int frame_index = 0; frame_index < kVideoFrameCount; ++frame_index) {
    std::vector<std::uint8_t> pixels(std::size_t{3} * kVideoWidth * kVideoHeight, 60);
    for (std::size_t i = 0; i < pixels.size(); i += 3) pixels[i] = get_frame_red_level(frame_index);
    video.add_frame(pixels);
  }
}

TEST_CASE("MP4, GIF and PNG sequences decode to the input frames") {
  for (const std::string name : {"-a video: $HOME.mp4", "video.gif", "series/f-%03d.png"}) {
    INFO(name);
    const testing::TemporaryDirectory scratch;
    io::VideoWriter video(scratch / name, kVideoWidth, kVideoHeight, 10);
    add_frames(video);
    video.finish();
    CHECK(std::distance(std::filesystem::directory_iterator(scratch.get_path()), {}) == 1);
    const std::string decode_command = "ffmpeg -loglevel error -i '" + (scratch / name).string() +
                                       "' -vf format=rgb24,crop=1:1:20:20 -f rawvideo '" +
                                       (scratch / "pixels").string() + "'";
    REQUIRE(testing::run_shell_command(decode_command) == 0);
    const std::string pixels = read_file(scratch / "pixels");
    REQUIRE(pixels.size() == 3 * kVideoFrameCount);
    for (int i = 0; i < 3 * kVideoFrameCount; ++i)
      CHECK(std::abs(static_cast<std::uint8_t>(pixels[i]) - (i % 3 == 0 ? get_frame_red_level(i / 3) : 60)) <=
            6);
  }
}

TEST_CASE("an unfinished video leaves no file") {
  const testing::TemporaryDirectory scratch;
  {
    io::VideoWriter video(scratch / "video.gif", kVideoWidth, kVideoHeight, 10);
    add_frames(video);
  }
  CHECK(std::filesystem::is_empty(scratch.get_path()));
  CHECK_THROWS_AS(io::VideoWriter(scratch / "video.png", 8, 8, 10), InputError);
  CHECK_THROWS_AS(io::VideoWriter(scratch / "video.mp4", 8, 8, 0), InputError);
}

}  // namespace
}  // namespace gheart::report
