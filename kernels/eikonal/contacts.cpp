#include "kernels/eikonal/contacts.hpp"

#include <algorithm>
#include <map>

namespace gheart::eikonal {

std::vector<MembraneContact> find_membrane_contacts(const Tissue& tissue) {
  const BrickGrid& grid = *tissue.grid;
  // Only ratios are used, so a sample of the bricks suffices. Lengths are in grid spacings.
  constexpr std::int64_t kSampledBrickCount = 6000;
  // Averaged over orientations, a voxelised surface has 3/2 the area of the smooth surface.
  constexpr double kFaceAreaFactor = 2.0 / 3;
  std::vector<double> volumes(tissue.membranes.size()), areas(tissue.membranes.size());
  std::map<std::pair<int, int>, double> area_times_diffusivity;
  for (std::int64_t brick = 0; brick < grid.get_brick_count();
       brick += 1 + grid.get_brick_count() / kSampledBrickCount) {
    std::array<TissueCell, kBrickCells> cells;
    tissue.fill_brick_cells(brick, cells);
    const auto get_min_diffusivity = [&](int lane) {
      return grid.is_tissue(brick * kBrickCells + lane) ? std::ranges::min(cells[lane].diffusivity_mm2_per_ms)
                                                        : 0;
    };
    for (int lane = 0; lane < kBrickCells; ++lane) {
      if (get_min_diffusivity(lane) == 0) continue;
      const TissueCell& cell = cells[lane];
      volumes[cell.membrane] += cell.phase;
      for (int axis = 0; axis < 3; ++axis) {
        Index3 neighbour_offset = get_lane_offset(lane);
        if (++neighbour_offset[axis] == kBrickShape[axis]) continue;
        const int neighbour_lane = get_lane_index(neighbour_offset);
        const TissueCell& neighbour = cells[neighbour_lane];
        if (neighbour.membrane == cell.membrane ||
            !is_axial_link_open(get_min_diffusivity(lane), get_min_diffusivity(neighbour_lane),
                                cell.cut_links, axis))
          continue;
        const float diffusivity = std::min(get_min_diffusivity(lane), get_min_diffusivity(neighbour_lane));
        // Faces inside a brick are scaled up to account for the faces between bricks.
        const double area = kFaceAreaFactor * std::min(cell.phase, neighbour.phase) * kBrickShape[axis] /
                            (kBrickShape[axis] - 1);
        for (const std::pair<int, int> membrane_pair :
             {std::pair(cell.membrane, neighbour.membrane), std::pair(neighbour.membrane, cell.membrane)}) {
          areas[membrane_pair.first] += area;
          area_times_diffusivity[membrane_pair] += area * diffusivity;
        }
      }
    }
  }
  std::vector<MembraneContact> contacts;
  for (const auto& [membrane_pair, conductance] : area_times_diffusivity) {
    // The distance from a layer's centre to either face is its volume divided by its surface area.
    const auto [target_membrane, source_membrane] = membrane_pair;
    const double distance =
        volumes[target_membrane] / areas[target_membrane] + volumes[source_membrane] / areas[source_membrane];
    contacts.push_back({target_membrane, source_membrane,
                        static_cast<float>(conductance / (distance * volumes[target_membrane] *
                                                          grid.get_spacing_mm() * grid.get_spacing_mm()))});
  }
  return contacts;
}

}  // namespace gheart::eikonal
