#include "kernels/monodomain/self_check.hpp"

#include <cmath>

#include "kernels/device/selection.hpp"
#include "kernels/monodomain/monodomain.hpp"
#include "kernels/tissue/box.hpp"

namespace gheart {
namespace {

std::pair<std::vector<CellSample>, double> run_check_wave(Device device) {
  std::vector<Membrane> membranes;
  for (const CellModel& model : get_cell_models())
    membranes.push_back(model.make_default_membrane(CellType::kEndo));
  const Tissue tissue = make_box_tissue(
      {7, 3, 1.5}, 0.5, membranes,
      [membrane_count = membranes.size()](const std::array<double, 3>& position, TissueCell& cell) {
        const auto angle = static_cast<float>(position[2] - 0.6);
        cell.fibre = {0.96F * std::cos(angle), 0.96F * std::sin(angle), 0.28F};
        const float diffusivity_factor = position[1] > 2.2 ? 6 : 1;
        cell.diffusivity_mm2_per_ms = {0.15F * diffusivity_factor, 0.03F * diffusivity_factor,
                                       0.03F * diffusivity_factor};
        cell.membrane =
            static_cast<std::uint16_t>(static_cast<std::size_t>(position[0] / 1.5) % membrane_count);
        return position[0] + position[1] < 9.2;
      });
  MonodomainSolver solver(tissue, {.device = device, .thread_count = 1});
  solver.add_stimulus(
      {select_slots(*tissue.grid, [](const auto& position) { return position[0] < 1.6; }), 1.1, 2, 50});
  solver.set_linear_functionals(1, [](std::int64_t brick, std::span<float> weights) {
    for (int lane = 0; lane < kBrickCells; ++lane) weights[lane] = static_cast<float>(1 + (brick + lane) % 3);
  });
  solver.advance_to(30);
  return {solver.sample_cells(select_slots(*tissue.grid, [](const auto&) { return true; })),
          solver.evaluate_linear_functionals()[0]};
}

/// NaN is treated as infinity.
void update_max_magnitude(double& maximum, double value) {
  maximum = std::isnan(value) ? INFINITY : std::max(maximum, std::abs(value));
}

}  // namespace

DeviceDiscrepancy compare_devices(Device device, Device reference_device) {
  const auto [cells, functional] = run_check_wave(device);
  const auto [reference_cells, reference_functional] = run_check_wave(reference_device);
  DeviceDiscrepancy discrepancy{};
  update_max_magnitude(discrepancy.functional_error, functional / reference_functional - 1);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    update_max_magnitude(discrepancy.activation_ms,
                         cells[i].activation_ms - reference_cells[i].activation_ms);
    update_max_magnitude(discrepancy.voltage_mv, cells[i].voltage_mv - reference_cells[i].voltage_mv);
  }
  return discrepancy;
}

Device resolve_monodomain_device(Device requested) {
  static GpuSelfCheck self_check("the monodomain method", [] {
    return compare_devices(Device::kCuda, Device::kCpu).is_within_tolerance();
  });
  return resolve_device(requested, self_check);
}

}  // namespace gheart
