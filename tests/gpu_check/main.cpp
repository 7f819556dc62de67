#include <cstdlib>
#include <vector>

#include "tests/gpu_check/checks.hpp"

namespace gheart::gpu_check {
namespace {

constexpr const char* kUsage =
    "usage: GHEART_TOKEN=... gpu_check interop|steering|stream cpu|cuda HOST:PORT OUTPUT_DIRECTORY\n"
    "       gpu_check compare RUN REFERENCE_RUN\n"
    "       gpu_check surface cpu|cuda SIDE";

/// Returns false if `arguments` match no command.
bool run_command(const std::vector<std::string>& arguments) {
  if (arguments.size() == 3 && arguments[0] == "compare") {
    compare_runs(arguments[1], arguments[2]);
    return true;
  }
  if (arguments.size() < 3 || (arguments[1] != "cpu" && arguments[1] != "cuda")) return false;
  const bool uses_gpu = arguments[1] == "cuda";
  if (arguments.size() == 3 && arguments[0] == "surface") {
    benchmark_surface(uses_gpu, std::stoi(arguments[2]));
    return true;
  }
  const auto check = arguments[0] == "interop"    ? check_live_frame
                     : arguments[0] == "steering" ? check_steering
                     : arguments[0] == "stream"   ? benchmark_stream
                                                  : nullptr;
  const char* token = std::getenv("GHEART_TOKEN");
  if (check == nullptr || arguments.size() != 4 || token == nullptr) return false;
  check({.target = arguments[2], .token = token, .expects_gpu = uses_gpu, .output_directory = arguments[3]});
  return true;
}

}  // namespace
}  // namespace gheart::gpu_check

int main(int argc, char** argv) {
  try {
    if (gheart::gpu_check::run_command({argv + 1, argv + argc})) return 0;
    std::println(stderr, "{}", gheart::gpu_check::kUsage);
    return 2;
  } catch (const std::exception& error) {
    std::println(stderr, "error: {}", error.what());
    return 1;
  }
}
