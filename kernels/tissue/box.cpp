#include "kernels/tissue/box.hpp"

#include <cmath>

namespace gheart {

Tissue make_box_tissue(const std::array<double, 3>& size_mm, double spacing_mm,
                       std::vector<Membrane> membranes, const CellFunction& fill_cell) {
  Index3 dims{};
  for (int axis = 0; axis < 3; ++axis)
    dims[axis] = static_cast<int>(std::lround(size_mm[axis] / spacing_mm)) + 1;
  const auto fill_brick = [=](const Index3& brick, std::span<TissueCell, kBrickCells> cells) {
    std::uint32_t lanes = 0;
    for (int lane = 0; lane < kBrickCells; ++lane) {
      std::array<double, 3> position{};
      bool is_inside = true;
      cells[lane] = {};
      for (int axis = 0; axis < 3; ++axis) {
        const int index = brick[axis] * kBrickShape[axis] + get_lane_offset(lane)[axis];
        position[axis] = index * spacing_mm;
        is_inside = is_inside && index < dims[axis];
        if (dims[axis] > 1 && (index == 0 || index == dims[axis] - 1)) cells[lane].phase /= 2;
      }
      if (is_inside && fill_cell(position, cells[lane])) lanes |= 1U << lane;
    }
    return lanes;
  };
  std::vector<Index3> bricks;
  std::vector<std::uint32_t> tissue_lanes;
  std::array<TissueCell, kBrickCells> scratch;
  for (int z = 0; z * kBrickShape[2] < dims[2]; ++z) {
    for (int y = 0; y * kBrickShape[1] < dims[1]; ++y) {
      for (int x = 0; x * kBrickShape[0] < dims[0]; ++x) {
        const std::uint32_t lanes = fill_brick({x, y, z}, scratch);
        if (lanes == 0) continue;
        bricks.push_back({x, y, z});
        tissue_lanes.push_back(lanes);
      }
    }
  }
  auto grid = std::make_shared<const BrickGrid>(dims, spacing_mm, std::array<double, 3>{}, std::move(bricks),
                                                std::move(tissue_lanes));
  return {grid, std::move(membranes), [=](std::int64_t brick, std::span<TissueCell, kBrickCells> cells) {
            fill_brick(grid->get_bricks()[brick], cells);
          }};
}

std::vector<std::int64_t> select_slots(const BrickGrid& grid,
                                       const std::function<bool(const std::array<double, 3>&)>& predicate) {
  std::vector<std::int64_t> slots;
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    if (grid.is_tissue(slot) && predicate(grid.get_position_mm(slot))) slots.push_back(slot);
  }
  return slots;
}

}  // namespace gheart
