#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/tissue/box.hpp"
#include "tests/kernels/devices.hpp"
#include "tests/kernels/measurements.hpp"

// A tissue that exercises every solver feature, and helpers that compare solver states.
namespace gheart::testing {

inline std::vector<std::int64_t> list_tissue_slots(const Tissue& tissue) {
  return select_slots(*tissue.grid, [](const Point&) { return true; });
}

/// Transmurally rotating fibres, three cell types, and a layer with ten times the diffusivity.
inline Tissue make_layered_wall(std::string_view model, const Point& size_mm) {
  std::vector<Membrane> membranes;
  for (const CellType type : {CellType::kEndo, CellType::kMid, CellType::kEpi})
    membranes.push_back(get_cell_model(model).make_default_membrane(type));
  return make_box_tissue(size_mm, 0.5, membranes, [=](const Point& position, TissueCell& cell) {
    const auto depth = static_cast<float>(position[2] / size_mm[2]);
    cell.fibre = {std::cos(1 - 2 * depth), std::sin(1 - 2 * depth), 0};
    cell.diffusivity_mm2_per_ms =
        depth == 0 && position[0] > 8 ? std::array{1.0F, 1.0F, 1.0F} : std::array{0.1F, 0.04F, 0.04F};
    cell.membrane = depth < 0.25 ? 0 : depth < 0.75 ? 1 : 2;
    return true;
  });
}

inline Stimulus make_corner_pulse(const Tissue& tissue, double start_ms) {
  return {select_slots(*tissue.grid,
                       [](const Point& position) { return position[0] < 2.1 && position[1] < 2.1; }),
          start_ms, 2, 50};
}

inline bool are_bitwise_equal(const SolverState& a, const SolverState& b) {
  REQUIRE_FALSE(a.arrays.empty());
  return a.step == b.step && std::ranges::equal(a.arrays, b.arrays, [](const auto& x, const auto& y) {
           return x.first == y.first && x.second.size() == y.second.size() &&
                  std::memcmp(x.second.data(), y.second.data(), x.second.size() * sizeof(float)) == 0;
         });
}

}  // namespace gheart::testing
