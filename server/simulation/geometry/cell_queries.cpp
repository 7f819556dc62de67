#include "server/simulation/geometry/cell_queries.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "server/base/low_discrepancy.hpp"

namespace gheart::simulation {

std::int64_t find_containing_cell(const BrickGrid& grid, glm::dvec3 position_mm) {
  Index3 point{};
  for (int axis = 0; axis < 3; ++axis) {
    const double index = std::round((position_mm[axis] - grid.get_origin_mm()[axis]) / grid.get_spacing_mm());
    if (index < 0 || index >= grid.get_dims()[axis]) return -1;
    point[axis] = static_cast<int>(index);
  }
  return grid.find_cell(point);
}

std::vector<CellAtDistance> find_surrounding_cells(const BrickGrid& grid, std::span<const std::int64_t> core,
                                                   double radius_mm, const LinkPredicate& is_passable) {
  std::vector<CellAtDistance> result;
  if (std::ssize(core) == grid.get_cell_count()) return result;
  std::vector<bool> visited(grid.get_slot_count());
  for (const std::int64_t slot : core) visited[slot] = true;
  // Each cell propagates its nearest core cell, so distances are Euclidean rather than path lengths.
  using Entry = std::tuple<double, std::int64_t, std::int64_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  const auto enqueue_neighbours = [&](std::int64_t slot, std::int64_t core_slot) {
    for (int side = 0; side < 6; ++side) {
      const std::int64_t neighbour_slot = find_neighbour(grid, slot, side / 2, side % 2 * 2 - 1);
      if (neighbour_slot < 0 || visited[neighbour_slot] || !is_passable(slot, neighbour_slot, side / 2))
        continue;
      const double distance =
          glm::distance(get_cell_position(grid, neighbour_slot), get_cell_position(grid, core_slot));
      if (distance <= radius_mm + 1e-9) queue.emplace(distance, neighbour_slot, core_slot);
    }
  };
  for (const std::int64_t slot : core) enqueue_neighbours(slot, slot);
  while (!queue.empty()) {
    const auto [distance, slot, core_slot] = queue.top();
    queue.pop();
    if (visited[slot]) continue;
    visited[slot] = true;
    result.push_back({slot, distance});
    enqueue_neighbours(slot, core_slot);
  }
  return result;
}

Slots subsample_slots(const Slots& slots, std::size_t count) {
  if (slots.size() <= count) return slots;
  Slots samples(count);
  for (std::size_t i = 0; i < count; ++i) samples[i] = slots[(2 * i + 1) * slots.size() / (2 * count)];
  return samples;
}

Slots sample_tissue_cells(const BrickGrid& grid, std::int64_t count) {
  const std::int64_t candidate_count =
      std::min(grid.get_slot_count(), count * grid.get_slot_count() / grid.get_cell_count());
  const double stride = static_cast<double>(grid.get_slot_count()) / static_cast<double>(candidate_count);
  Slots slots;
  for (std::int64_t i = 0; i < candidate_count; ++i) {
    const double offset = get_low_discrepancy_fraction(i);
    const auto slot = std::min(grid.get_slot_count() - 1,
                               static_cast<std::int64_t>((static_cast<double>(i) + offset) * stride));
    if (grid.is_tissue(slot) && (slots.empty() || slots.back() != slot)) slots.push_back(slot);
  }
  return slots;
}

}  // namespace gheart::simulation
