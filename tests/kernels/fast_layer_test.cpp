#include "kernels/monodomain/fast_layer.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "kernels/monodomain/monodomain.hpp"
#include "kernels/tissue/box.hpp"
#include "tests/kernels/measurements.hpp"

namespace gheart::testing {
namespace {

/// The mean activation time in the fast layer of an anisotropic wall, 16 mm from a stimulated corner.
double measure_mean_activation_ms(const FibreFrame& frame, double spacing_mm, bool is_corrected) {
  using Position = std::array<double, 3>;
  const Membrane membrane = get_cell_model("tp06").make_default_membrane(CellType::kEpi);
  const double longitudinal_diffusivity = compute_diffusivity_for_velocity(membrane, 0.65),
               transverse_diffusivity = compute_diffusivity_for_velocity(membrane, 0.4);
  const FastLayer layer{1.5, compute_diffusivity_for_velocity(membrane, 1.1),
                        (longitudinal_diffusivity + transverse_diffusivity) / 2, transverse_diffusivity};
  const double layer_diffusivity =
      layer.diffusivity * (is_corrected ? compute_fast_layer_correction(membrane, layer, spacing_mm) : 1);
  const auto to_wall_coordinates = [&](const Position& position) {
    const Position offset{position[0] - 20, position[1] - 20, position[2] - 20};
    return Position{dot3(frame[0], offset), dot3(frame[1], offset), dot3(frame[2], offset)};
  };
  Tissue tissue =
      make_box_tissue({40, 40, 40}, spacing_mm, {membrane}, [&](const Position& position, TissueCell& cell) {
        const auto [x, y, depth] = to_wall_coordinates(position);
        for (const double inside_mm : {x, y, depth, 4 - depth, 19 - std::hypot(x, y)})
          cell.phase *= static_cast<float>(std::clamp(inside_mm / spacing_mm + 0.5, 0.0, 1.0));
        const double layer_fraction =
            1.0 * compute_fast_layer_level(1.5, std::max(depth, 0.0), spacing_mm) / kFastLayerLevelCount;
        for (int i = 0; i < 3; ++i) {
          cell.fibre[i] = static_cast<float>(frame[0][i]);
          cell.diffusivity_mm2_per_ms[i] = static_cast<float>(std::lerp(
              i == 0 ? longitudinal_diffusivity : transverse_diffusivity, layer_diffusivity, layer_fraction));
        }
        return cell.phase > 0.1;
      });
  tissue.prioritise_axial_velocities = true;
  MonodomainSolver solver(tissue, {});
  const auto is_stimulated = [&](const Position& position) {
    return dot3(to_wall_coordinates(position), to_wall_coordinates(position)) < 9;
  };
  solver.add_stimulus(
      {.slots = select_slots(*tissue.grid, is_stimulated), .duration_ms = 2, .amplitude_a_per_f = 40});
  solver.advance_to(24);
  const std::vector<CellSample> arc_samples =
      solver.sample_cells(select_slots(*tissue.grid, [&](const Position& position) {
        const auto [x, y, depth] = to_wall_coordinates(position);
        return std::abs(std::hypot(x, y) - 16) < 1 && depth < 1;
      }));
  double sum_ms = 0;
  for (const CellSample& cell : arc_samples) sum_ms += cell.activation_ms;
  return sum_ms / static_cast<double>(arc_samples.size());
}

TEST_CASE("corrected fast-layer activation times on coarse grids match a fine grid") {
  std::mt19937 generator(3);
  const FibreFrame frame = draw_random_frame(generator);
  const double fine_ms = measure_mean_activation_ms(frame, 0.25, false);
  CHECK(measure_mean_activation_ms(frame, 1, false) > 1.12 * fine_ms);
  for (const double spacing_mm : {1.0, 0.7, 0.5})
    CHECK(measure_mean_activation_ms(frame, spacing_mm, true) == doctest::Approx(fine_ms).epsilon(0.04));
}

}  // namespace
}  // namespace gheart::testing
