// Times the construction of an anatomy model, uncached and cached, at several spacings.
//   ninja -C build bench_anatomy && build/bin/bench_anatomy ["SETTINGS" ...]
// SETTINGS are [anatomy] settings in protobuf text format, such as
//   "file: 'heart.nii.gz' labels { lv_wall: ['1', '5'] rv_wall: '2' }"
// The default is the built-in heart.

#include <chrono>
#include <ctime>
#include <format>
#include <print>

#include "tests/anatomy/fixtures.hpp"

int main(int argc, char** argv) {
  using namespace gheart;
  const testing::TemporaryDirectory cache_directory;
  setenv("GHEART_CACHE_DIR", cache_directory.get_path().c_str(), 1);
  std::vector<std::string> anatomy_settings(argv + 1, argv + argc);
  if (anatomy_settings.empty()) anatomy_settings.emplace_back("builtin: 'heart'");
  for (const std::string& settings : anatomy_settings) {
    std::print("{}\nspacing_mm      cells  fresh_s  (cpu_s)  cached_s  (cpu_s)\n", settings);
    for (const double spacing_mm : {1.0, 0.5, 0.25}) {
      for (const bool is_uncached : {true, false}) {
        const auto start = std::chrono::steady_clock::now();
        const std::clock_t cpu_start = std::clock();
        const auto model =
            anatomy::test::build_from_text(std::format("{} spacing_mm: {}", settings, spacing_mm), "", {});
        const std::chrono::duration<double> wall_time = std::chrono::steady_clock::now() - start;
        if (is_uncached) std::print("{:10} {:10}", spacing_mm, model->get_grid()->get_cell_count());
        std::print(" {:8.2f} {:8.2f} ", wall_time.count(), double(std::clock() - cpu_start) / CLOCKS_PER_SEC);
      }
      std::print("\n");
    }
  }
}
