#include "kernels/monodomain/niederer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/tissue/box.hpp"

namespace gheart::niederer {

Tissue make_slab(double spacing_mm, const Point& size_mm, double twist_degrees, std::string_view model) {
  return make_box_tissue(size_mm, spacing_mm, {get_cell_model(model).make_default_membrane(CellType::kEpi)},
                         [=](const Point& position, TissueCell& cell) {
                           cell.diffusivity_mm2_per_ms = kDiffusivity;
                           if (twist_degrees == 0) return true;
                           const auto angle = static_cast<float>((position[2] / size_mm[2] - 0.5) *
                                                                 twist_degrees * std::numbers::pi / 180);
                           cell.fibre = {std::cos(angle), std::sin(angle), 0};
                           cell.sheet = {0, 0, 1};
                           return true;
                         });
}

Stimulus make_corner_stimulus(const BrickGrid& grid) {
  return {select_slots(grid,
                       [](const Point& position) {
                         return std::max({position[0], position[1], position[2]}) < 1.5 + 1e-6;
                       }),
          0, 2, 35.714};
}

}  // namespace gheart::niederer
