#include "kernels/eikonal/self_check.hpp"

#include <cmath>

#include "kernels/device/selection.hpp"
#include "kernels/eikonal/surface.hpp"
#include "kernels/eikonal/volume.hpp"
#include "kernels/tissue/box.hpp"

namespace gheart::eikonal {

double measure_closed_form_error(Device device) {
  constexpr int kSide = 24;
  constexpr double kVelocityRatio = 2, kMinReferenceMs = 10;
  constexpr Vector3 kFibre{0.8, 0.6, 0};
  double max_error = 0;
  const auto accumulate_error = [&](float time_ms, const Vector3& position) {
    const double exact_ms =
        std::sqrt(dot3(position, position) -
                  std::pow(dot3(position, kFibre), 2) * (1 - 1 / (kVelocityRatio * kVelocityRatio)));
    const double error = std::abs(time_ms - exact_ms) / std::max(exact_ms, kMinReferenceMs);
    max_error = std::isnan(error) ? INFINITY : std::max(max_error, error);
  };

  const Tissue block = make_box_tissue(
      {kSide, kSide, kSide}, 1, {Membrane{}}, [&](const Vector3& /*position*/, TissueCell& cell) {
        std::ranges::copy(kFibre, cell.fibre.begin());
        cell.diffusivity_mm2_per_ms = {kVelocityRatio * kVelocityRatio, 1, 1};
        return true;
      });
  std::vector<float> times_ms(block.grid->get_slot_count(), kInfiniteTime);
  times_ms[0] = 0;
  VolumeEikonal(block, std::array{1.0}, device, 1).solve_arrival_times(times_ms, 0);
  for (std::int64_t slot = 0; slot < block.grid->get_slot_count(); ++slot)
    if (block.grid->is_tissue(slot)) accumulate_error(times_ms[slot], block.grid->get_position_mm(slot));

  Surface sheet{.along_m_per_s = kVelocityRatio};
  for (int vertex = 0; vertex < kSide * kSide; ++vertex) {
    const auto [row, column] = std::div(vertex, kSide);
    sheet.points_mm.push_back({static_cast<double>(column), static_cast<double>(row), 0});
    if (row == 0 || column == 0) continue;
    sheet.triangles.push_back({vertex, vertex - 1, vertex - kSide});
    sheet.triangles.push_back({vertex - 1, vertex - kSide, vertex - kSide - 1});
  }
  sheet.fibres.assign(sheet.triangles.size(), kFibre);
  times_ms = SurfaceEikonal(sheet, device, 1).solve_arrival_times(std::array{0});
  for (std::size_t vertex = 0; vertex < times_ms.size(); ++vertex)
    accumulate_error(times_ms[vertex], sheet.points_mm[vertex]);
  return max_error;
}

Device resolve_eikonal_device(Device requested) {
  static GpuSelfCheck self_check(
      "the eikonal method", [] { return measure_closed_form_error(Device::kCuda) < kMaxClosedFormError; });
  return resolve_device(requested, self_check);
}

}  // namespace gheart::eikonal
