#include "kernels/meshing/self_check.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/device/selection.hpp"
#include "kernels/meshing/extractor.hpp"

namespace gheart::meshing {

SelfCheckResult check_marching_cubes(Device device, int side_length) {
  const float radius = 15.0F / 32 * static_cast<float>(side_length),
              centre = static_cast<float>(side_length) / 2 - 0.7F;
  std::vector<float> squared_distances(std::size_t{1} * side_length * side_length * side_length);
  const auto compute_squared_offset = [=](std::size_t index) {
    return std::pow(static_cast<float>(index % side_length) - centre, 2.0F);
  };
  for (std::size_t i = 0; i < squared_distances.size(); ++i)
    squared_distances[i] = compute_squared_offset(i) + compute_squared_offset(i / side_length) +
                           compute_squared_offset(i / side_length / side_length);
  const Volume volume{{side_length, side_length, side_length}, squared_distances};
  const Threshold threshold{radius * radius, true};
  IsosurfaceExtractor extractor(volume, device);
  extractor.extract(threshold);
  const auto start = std::chrono::steady_clock::now();
  const Mesh mesh = extractor.extract(threshold);
  SelfCheckResult result{.seconds =
                             std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  if (!std::ranges::equal(mesh.triangles,
                          IsosurfaceExtractor(volume, Device::kCpu, 1).extract(threshold).triangles))
    return result;
  result.volume_error =
      std::abs(measure_mesh(mesh).volume_mm3 / (4 * std::numbers::pi / 3 * std::pow(radius, 3)) - 1);
  result.has_passed = result.volume_error < 1e-3;
  return result;
}

Device resolve_meshing_device(Device requested) {
  static GpuSelfCheck self_check("marching cubes", [] {
    return check_marching_cubes(Device::kCuda, kSelectionCheckSideLength).has_passed;
  });
  return resolve_device(requested, self_check);
}

}  // namespace gheart::meshing
