#pragma once

#include <functional>

#include "kernels/tissue/tissue.hpp"

namespace gheart {

/// Fills `cell` for `position_mm`, or returns false if there is no tissue.
using CellFunction = std::function<bool(const std::array<double, 3>& position_mm, TissueCell& cell)>;

/// Creates a procedural tissue for benchmarks and tests. It fills a box at the origin whose faces pass
/// through grid points. The phase of the cells on the faces is set before `fill_cell` is called.
Tissue make_box_tissue(const std::array<double, 3>& size_mm, double spacing_mm,
                       std::vector<Membrane> membranes, const CellFunction& fill_cell);

/// Returns the tissue slots whose position satisfies `predicate`.
std::vector<std::int64_t> select_slots(const BrickGrid& grid,
                                       const std::function<bool(const std::array<double, 3>&)>& predicate);

}  // namespace gheart
