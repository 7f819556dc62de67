#include "server/anatomy/grid/cells.hpp"

#include <cmath>
#include <format>
#include <map>

#include "server/anatomy/model.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

struct TissueComponent {
  double cell_count = 0;
  bool is_atrial_only = true;
};

/// Returns the sets of cells that are connected by uncut face links.
DisjointSets find_conducting_sets(const GridCells& cells) {
  const BrickGrid& grid = *cells.grid;
  DisjointSets sets(grid.get_slot_count());
  for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
    const BrickNeighbours neighbours(grid, brick);
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const std::int64_t slot = brick * kBrickCells + lane;
      for (int link = 0; link < 3 && cells.phase[slot] != 0; ++link) {
        const std::int64_t neighbour_slot = neighbours.find_slot(lane, kLinkOffsets[link]);
        if (neighbour_slot >= 0 && cells.phase[neighbour_slot] != 0 &&
            (cells.cut_links[slot] >> link & 1) == 0)
          sets.merge_sets(std::uint32_t(slot), std::uint32_t(neighbour_slot));
      }
    }
  }
  return sets;
}

}  // namespace

void assign_grid(GridCells& cells, const io::ImageGeometry& geometry, const std::vector<Index3>& bricks) {
  std::vector<Index3> retained_bricks;
  std::vector<std::uint32_t> tissue_lanes;
  for (std::size_t brick = 0; brick < bricks.size(); ++brick) {
    std::uint32_t lane_mask = 0;
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const std::size_t source_slot = brick * kBrickCells + lane;
      const std::size_t target_slot = retained_bricks.size() * kBrickCells + lane;
      const bool is_tissue = cells.phase[source_slot] != 0;
      lane_mask |= std::uint32_t{is_tissue} << lane;
      cells.phase[target_slot] = cells.phase[source_slot];
      cells.material[target_slot] = is_tissue ? cells.material[source_slot] : 0;
      cells.cut_links[target_slot] = is_tissue ? cells.cut_links[source_slot] : 0;
    }
    if (lane_mask == 0) continue;
    retained_bricks.push_back(bricks[brick]);
    tissue_lanes.push_back(lane_mask);
  }
  cells.phase.resize(retained_bricks.size() * kBrickCells);
  cells.material.resize(cells.phase.size());
  cells.cut_links.resize(cells.phase.size());
  const glm::dvec3 origin = geometry.origin_mm;
  cells.grid = std::make_shared<BrickGrid>(to_index(geometry.dims), geometry.steps_mm[0][0],
                                           std::array<double, 3>{origin.x, origin.y, origin.z},
                                           std::move(retained_bricks), std::move(tissue_lanes));
}

void validate_cell_count(double cell_count, double spacing_mm, std::int64_t max_cell_count) {
  constexpr std::int64_t kMaxIndexableCells = 1'000'000'000;
  const auto effective_limit = static_cast<double>(
      max_cell_count > 0 ? std::min(max_cell_count, kMaxIndexableCells) : kMaxIndexableCells);
  if (cell_count <= effective_limit) return;
  throw TooManyCellsError(
      std::format("at a spacing of {:g} mm the tissue has about {:.3g} million cells, and the limit is "
                  "{:.3g} million; "
                  "set anatomy.spacing_mm to {:.2g} or more",
                  spacing_mm, cell_count / 1e6, effective_limit / 1e6,
                  1.15 * spacing_mm * std::cbrt(cell_count / effective_limit)),
      cell_count);
}

GridCells make_slab_cells(glm::dvec3 size_mm, double spacing_mm, std::int64_t max_cell_count) {
  // Each grid point represents the part of the slab within half a spacing of it.
  const glm::dvec3 steps = size_mm / spacing_mm;
  const glm::dvec3 point_counts = glm::floor(steps + 0.45) + 1.0;
  validate_cell_count(point_counts.x * point_counts.y * point_counts.z, spacing_mm, max_cell_count);
  const io::ImageGeometry geometry{glm::ivec3(point_counts), glm::dvec3(0), glm::dmat3(spacing_mm)};
  const auto compute_axis_fraction = [&](int axis, int grid_index) {
    if (geometry.dims[axis] == 1) return 1.0;
    return std::min(grid_index + 0.5, steps[axis]) - std::max(grid_index - 0.5, 0.0);
  };
  const glm::ivec3 shape = to_vector(kBrickShape);
  std::vector<Index3> bricks;
  GridCells cells;
  io::for_each_voxel({(geometry.dims + shape - 1) / shape}, [&](glm::ivec3 brick, std::int64_t) {
    bricks.push_back(to_index(brick));
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const glm::ivec3 grid_index = brick * shape + to_vector(get_lane_offset(lane));
      const double phase = geometry.contains(grid_index) ? compute_axis_fraction(0, grid_index.x) *
                                                               compute_axis_fraction(1, grid_index.y) *
                                                               compute_axis_fraction(2, grid_index.z)
                                                         : 0;
      cells.phase.push_back(static_cast<std::uint16_t>(std::lround(phase * kFullPhase)));
    }
  });
  cells.material.assign(cells.phase.size(), 1);
  cells.cut_links.assign(cells.phase.size(), 0);
  assign_grid(cells, geometry, bricks);
  return cells;
}

std::vector<std::string> remove_small_components(GridCells& cells, const Materials& materials) {
  const std::shared_ptr<const BrickGrid> grid = cells.grid;
  DisjointSets sets = find_conducting_sets(cells);
  const auto get_role = [&](std::int64_t slot) { return materials[cells.material[slot]].role; };
  const auto is_excitable = [&](std::int64_t slot) {
    return cells.phase[slot] != 0 && get_role(slot) != Role::kScar;
  };
  std::map<std::uint32_t, TissueComponent> components;
  std::array<double, 2> largest_cell_counts{};
  for (std::int64_t slot = 0; slot < grid->get_slot_count(); ++slot) {
    if (!is_excitable(slot)) continue;
    TissueComponent& component = components[sets.find_root(std::uint32_t(slot))];
    component.cell_count += double(cells.phase[slot]) / kFullPhase;
    component.is_atrial_only = component.is_atrial_only && is_atrial(get_role(slot));
  }
  for (const auto& [root, component] : components)
    largest_cell_counts[component.is_atrial_only] =
        std::max(largest_cell_counts[component.is_atrial_only], component.cell_count);
  const double min_cell_count =
      std::min(2.0, 0.002 * std::max(largest_cell_counts[0], largest_cell_counts[1]));
  for (std::int64_t slot = 0; slot < grid->get_slot_count(); ++slot)
    if (is_excitable(slot) && components[sets.find_root(std::uint32_t(slot))].cell_count < min_cell_count)
      cells.phase[slot] = 0;
  assign_grid(cells, make_grid_geometry(*grid), grid->get_bricks());

  std::vector<std::string> warnings;
  const double cell_ml = make_grid_geometry(*grid).get_voxel_volume_ml();
  for (const bool is_atrial_only : {false, true}) {
    int island_count = -1;
    double total_cell_count = 0;
    for (const auto& [root, component] : components) {
      if (component.is_atrial_only != is_atrial_only || component.cell_count < min_cell_count) continue;
      ++island_count;
      total_cell_count += component.cell_count;
    }
    if (island_count <= 0) continue;
    const double island_cell_count = total_cell_count - largest_cell_counts[is_atrial_only];
    warnings.push_back(std::format(
        "The {}muscle has {} island{} disconnected from its largest component, {:.2g} mL or {:.2g}% in "
        "total, which no wave from that component reaches.",
        is_atrial_only ? "atrial " : "", island_count, island_count == 1 ? "" : "s",
        island_cell_count * cell_ml, 100 * island_cell_count / total_cell_count));
  }
  return warnings;
}

}  // namespace gheart::anatomy
