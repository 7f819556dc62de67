#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/meshing/extractor.hpp"
#include "tests/gpu_check/checks.hpp"

namespace gheart::gpu_check {
namespace {

/// sin x cos y + sin y cos z + sin z cos x, over four periods along each axis.
std::vector<float> make_gyroid(int side) {
  std::vector<float> sines, cosines, values;
  for (int index = 0; index < side; ++index) {
    const float angle = 8 * std::numbers::pi_v<float> * static_cast<float>(index) / static_cast<float>(side);
    sines.push_back(std::sin(angle));
    cosines.push_back(std::cos(angle));
  }
  values.reserve(static_cast<std::size_t>(side) * side * side);
  for (int z = 0; z < side; ++z)
    for (int y = 0; y < side; ++y)
      for (int x = 0; x < side; ++x)
        values.push_back(sines[x] * cosines[y] + sines[y] * cosines[z] + sines[z] * cosines[x]);
  return values;
}

struct TimedMesh {
  meshing::Mesh mesh;
  double min_seconds = INFINITY;
};

/// The time includes the copy of the mesh to host memory.
TimedMesh time_extraction(const meshing::Volume& volume, Device device, int thread_count) {
  constexpr int kRepeatCount = 4;
  meshing::IsosurfaceExtractor extractor(volume, device, thread_count);
  TimedMesh result;
  for (int repeat = 0; repeat < kRepeatCount; ++repeat) {
    result.mesh = {};
    const Clock::time_point start = Clock::now();
    result.mesh = extractor.extract({0.3F});
    result.min_seconds = std::min(result.min_seconds, get_elapsed_seconds(start));
  }
  return result;
}

}  // namespace

void benchmark_surface(bool uses_gpu, int side) {
  require(side >= 16 && side <= 1024, "SIDE is {}, expected 16 to 1024", side);
  const std::vector<float> values = make_gyroid(side);
  const meshing::Volume volume{{side, side, side}, values};
  const TimedMesh actual = time_extraction(volume, uses_gpu ? Device::kCuda : Device::kCpu, 0);
  const TimedMesh expected = time_extraction(volume, Device::kCpu, uses_gpu ? 0 : 1);
  print_figure("{}^3, {:.1f} million triangles in {:.1f} ms; {} {:.1f} ms", side,
               1e-6 * static_cast<double>(actual.mesh.triangles.size()), 1000 * actual.min_seconds,
               uses_gpu ? "CPU" : "one thread", 1000 * expected.min_seconds);
  require(
      !actual.mesh.triangles.empty() && std::ranges::equal(actual.mesh.triangles, expected.mesh.triangles),
      "the mesh differs from the CPU's: {} triangles, expected {}", actual.mesh.triangles.size(),
      expected.mesh.triangles.size());
}

}  // namespace gheart::gpu_check
