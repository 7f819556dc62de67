// End-to-end tests of the `gheart render` command.
#include <doctest/doctest.h>
#include <png.h>
#include <sys/wait.h>

#include <format>
#include <fstream>
#include <vector>

#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"

namespace gheart::render::testing {

TEST_CASE("gheart render writes images and image sequences of a run, and rejects invalid options") {
  const gheart::testing::TemporaryDirectory directory;
  const auto run_gheart = [&](const std::string& arguments) {
    const std::string command_line =
        std::format("cd '{}' && '{}' {} 2> errors", directory.get_path().string(),
                    gheart::testing::get_gheart_executable().string(), arguments);
    const int wait_status = gheart::testing::run_shell_command(command_line);
    return WEXITSTATUS(wait_status);
  };
  const auto read_png_pixels = [&](const std::string& name) {
    png_image image{.version = PNG_IMAGE_VERSION};
    REQUIRE(png_image_begin_read_from_file(&image, (directory / name).c_str()) != 0);
    std::vector<std::uint8_t> rgb(PNG_IMAGE_SIZE(image));
    png_image_finish_read(&image, nullptr, rgb.data(), 0, nullptr);
    CHECK(rgb.size() == 3 * 80 * 60);
    return rgb;
  };
  std::ofstream(directory / "slab.toml")
      << "duration_ms = 15\nanatomy = { slab_mm = [12, 8, 2], spacing_mm = 1 }\n"
         "stimuli = [{ box_mm = [[0, 0, 0], [2, 8, 2]], start_ms = 0 }]\n";
  REQUIRE(run_gheart("run slab.toml -o run --threads 1") == 0);
  const std::string render_arguments = "render run --size 80x60 --quality sharp ";
  REQUIRE(run_gheart(render_arguments + "--time-ms 10 -o still.png") == 0);
  REQUIRE(run_gheart(render_arguments + "--from-ms 10 -o frame%d.png") == 0);
  CHECK(read_png_pixels("still.png") == read_png_pixels("frame0.png"));
  CHECK(read_png_pixels("still.png") != read_png_pixels("frame1.png"));
  CHECK_FALSE(std::filesystem::exists(directory / "frame2.png"));

  for (const char* invalid_option : {"--size 0x60", "--size 80x100000", "--time-ms 99",
                                     "--set view.camera.zoom=nan", "--set duration_ms=1", "--orbit-deg 90"})
    CHECK_MESSAGE(run_gheart(std::format("render run -o bad.png {}", invalid_option)) == 2,
                  std::string(invalid_option));
  CHECK_FALSE(std::filesystem::exists(directory / "bad.png"));
}

}  // namespace gheart::render::testing
