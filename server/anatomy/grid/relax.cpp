#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/core/thread_budget.hpp"
#include "server/anatomy/grid/voxelise.hpp"

namespace gheart::anatomy {
namespace {

/// Cells with a relaxed phase below this are discarded.
constexpr float kMinRelaxedPhase = 0.01F;
/// The profile converges at a rate of 3 to 4 per unit time. Longer relaxation only erodes thin walls.
constexpr double kRelaxationTime = 1.5;

/// Adds empty bricks within `margin_cells` of the existing ones, and returns a grid of all bricks.
BrickGrid add_margin(std::vector<SampledBrick>& bricks, const io::ImageGeometry& geometry, int margin_cells) {
  const glm::ivec3 shape = to_vector(kBrickShape);
  const io::ImageGeometry brick_space{(geometry.dims + shape - 1) / shape};
  std::set<std::int64_t> required_bricks;
  for (const SampledBrick& brick : bricks)
    required_bricks.insert(brick_space.get_linear_index(to_vector(brick.position)));
  for (int axis = 0; axis < 3; ++axis) {
    const int step_count = (margin_cells + shape[axis] - 1) / shape[axis];
    for (const std::int64_t index : std::set<std::int64_t>(required_bricks))
      for (int step = -step_count; step <= step_count; ++step) {
        glm::ivec3 brick_position = brick_space.get_voxel_coordinates(index);
        brick_position[axis] += step;
        if (brick_space.contains(brick_position))
          required_bricks.insert(brick_space.get_linear_index(brick_position));
      }
  }
  for (const SampledBrick& brick : bricks)
    required_bricks.erase(brick_space.get_linear_index(to_vector(brick.position)));
  for (const std::int64_t index : required_bricks)
    bricks.push_back({to_index(brick_space.get_voxel_coordinates(index))});
  std::ranges::sort(bricks, precedes_in_grid_order);
  std::vector<Index3> brick_positions;
  brick_positions.reserve(bricks.size());
  for (const SampledBrick& brick : bricks) brick_positions.push_back(brick.position);
  return {to_index(geometry.dims),
          1,
          {},
          brick_positions,
          std::vector<std::uint32_t>(brick_positions.size(), ~0U)};
}

/// Assigns each empty cell within `margin_cells` the material and anchor of the nearest tissue, so that it is
/// linked to only that side of a gap.
void adopt_nearest_tissue(std::vector<SampledBrick>& bricks, const BrickGrid& grid, int margin_cells) {
  using Anchor = SampledBrick::Anchor;
  for (int iteration = 0; iteration < 2 * margin_cells; ++iteration) {
    std::vector<std::tuple<std::int64_t, MaterialId, Anchor>> adopted;
    for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
      const BrickNeighbours neighbours(grid, brick);
      for (int lane = 0; lane < kBrickCells; ++lane) {
        if (bricks[brick].material[lane] != 0) continue;
        double min_distance = std::numeric_limits<double>::infinity();
        for (const glm::ivec3 step : io::kFaceSteps) {
          const std::int64_t neighbour_slot = neighbours.find_slot(lane, to_index(step));
          if (neighbour_slot < 0) continue;
          const SampledBrick& source_brick = bricks[neighbour_slot / kBrickCells];
          const int source_lane = static_cast<int>(neighbour_slot % kBrickCells);
          const glm::dvec3 anchor = glm::dvec3(source_brick.get_anchor(source_lane)) +
                                    glm::dvec3(step) * SampledBrick::kAnchorSteps;
          if (source_brick.material[source_lane] == 0 || glm::length(anchor) >= min_distance) continue;
          min_distance = glm::length(anchor);
          adopted.emplace_back(brick * kBrickCells + lane, source_brick.material[source_lane], anchor);
        }
      }
    }
    for (const auto& [slot, material, anchor] : adopted) {
      bricks[slot / kBrickCells].material[slot % kBrickCells] = material;
      bricks[slot / kBrickCells].set_anchor(static_cast<int>(slot % kBrickCells), anchor);
    }
  }
}

}  // namespace

int compute_relaxation_margin_cells(double xi_mm, double spacing_mm) {
  return static_cast<int>(std::ceil(std::atanh(1 - 2 * kMinRelaxedPhase) * xi_mm / spacing_mm));
}

void relax_phase(std::vector<SampledBrick>& bricks, const io::ImageGeometry& geometry, double xi_mm) {
  const double spacing_mm = geometry.steps_mm[0][0];
  const int margin_cells = compute_relaxation_margin_cells(xi_mm, spacing_mm);
  const BrickGrid grid = add_margin(bricks, geometry, margin_cells + 1);
  adopt_nearest_tissue(bricks, grid, margin_cells);
  std::vector<float> phase(grid.get_slot_count());
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    phase[slot] = float(bricks[slot / kBrickCells].phase[slot % kBrickCells]) / kFullPhase;

  // dphi/dt = xi^2 lap(phi) - G'(phi), with G' = u^3 - u and u = 2 phi - 1 (Fenton, Cherry, Karma, Rappel
  // 2005).
  const auto coupling = static_cast<float>(xi_mm * xi_mm / (spacing_mm * spacing_mm));
  const int step_count = static_cast<int>(std::ceil(kRelaxationTime * (7 * coupling + 8)));
  const auto dt = static_cast<float>(kRelaxationTime / step_count);
  std::vector<float> next_phase(phase.size());
  for (int step = 0; step < step_count; ++step) {
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic, 256)
    for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
      const BrickNeighbours neighbours(grid, brick);
      for (int lane = 0; lane < kBrickCells; ++lane) {
        const float centre_phase = phase[brick * kBrickCells + lane];
        float laplacian = 0;
        for (const glm::ivec3 face : io::kFaceSteps) {
          const std::int64_t neighbour_slot = neighbours.find_slot(lane, to_index(face));
          if (neighbour_slot >= 0) laplacian += phase[neighbour_slot] - centre_phase;
        }
        const float u = 2 * centre_phase - 1;
        next_phase[brick * kBrickCells + lane] = centre_phase + dt * (coupling * laplacian + u - u * u * u);
      }
    }
    phase.swap(next_phase);
  }
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    SampledBrick& brick = bricks[slot / kBrickCells];
    const bool is_retained = phase[slot] >= kMinRelaxedPhase && brick.material[slot % kBrickCells] != 0 &&
                             geometry.contains(to_vector(grid.get_point(slot)));
    brick.phase[slot % kBrickCells] =
        is_retained ? static_cast<std::uint16_t>(std::lround(std::min(phase[slot], 1.0F) * kFullPhase)) : 0;
  }
  std::erase_if(bricks, [](const SampledBrick& brick) { return brick.phase == decltype(brick.phase){}; });
}

}  // namespace gheart::anatomy
