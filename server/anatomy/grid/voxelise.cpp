#include "server/anatomy/grid/voxelise.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <iterator>

#include "kernels/core/error.hpp"
#include "kernels/core/thread_budget.hpp"
#include "server/anatomy/solid/sampling.hpp"

namespace gheart::anatomy {
namespace {

constexpr int kMaxCellSamples = 64;
/// A voxel whose tissue fraction is below this is discarded, and one within this of 1 counts as full. The two
/// volume errors cancel, and the solver avoids its stiffest cells.
constexpr double kMinTissueFraction = 0.12;

/// Conduction classes: two materials conduct to each other if their masks share a bit.
constexpr std::uint8_t kVentricularBit = 1;
constexpr std::uint8_t kAtrialBit = 2;
using ConductionMasks = std::array<std::uint8_t, kMaxMaterials>;

ConductionMasks make_conduction_masks(const Materials& materials, const MaterialSet& simulated) {
  ConductionMasks masks{};
  for (std::size_t id = 0; id < materials.size(); ++id) {
    const Role role = materials[id].role;
    if (!simulated[id] || role == Role::kScar) continue;
    masks[id] = role == Role::kTissue ? kVentricularBit | kAtrialBit
                : is_atrial(role)     ? kAtrialBit
                                      : kVentricularBit;
  }
  return masks;
}

class Voxeliser {
 public:
  Voxeliser(const Solid& solid, const Materials& materials, const MaterialSet& simulated,
            const io::ImageGeometry& grid)
      : solid_(solid),
        simulated_(simulated),
        conduction_masks_(make_conduction_masks(materials, simulated)),
        grid_(grid),
        spacing_mm_(grid.steps_mm[0][0]),
        samples_(make_cube_samples(spacing_mm_ > 1.5 * solid.get_resolution_mm()    ? kMaxCellSamples
                                   : spacing_mm_ > 0.45 * solid.get_resolution_mm() ? 32
                                                                                    : 16)) {}

  std::vector<SampledBrick> sample_bricks() const {
    const glm::ivec3 shape = to_vector(kBrickShape);
    std::vector<std::vector<SampledBrick>> layers(grid_.dims.z / (shape.z * kBlocksPerLayer) + 1);
    for_each_block(solid_, simulated_, grid_, shape, [&](glm::ivec3 brick_position, int uniform_material) {
      SampledBrick brick{to_index(brick_position)};
      for (int lane = 0; lane < kBrickCells; ++lane)
        sample_cell(brick, lane, brick_position * shape + to_vector(get_lane_offset(lane)), uniform_material);
      if (brick.phase != decltype(brick.phase){})
        layers[brick_position.z / kBlocksPerLayer].push_back(std::move(brick));
    });
    std::vector<SampledBrick> bricks;
    for (std::vector<SampledBrick>& layer : layers) {
      std::ranges::sort(layer, precedes_in_grid_order);
      bricks.insert(bricks.end(), std::make_move_iterator(layer.begin()),
                    std::make_move_iterator(layer.end()));
      layer = std::vector<SampledBrick>();
    }
    return bricks;
  }

  /// Sets `cells.cut_links`. Returns whether any atrial cell is adjacent to a ventricular cell.
  bool cut_links(const std::vector<SampledBrick>& bricks, GridCells& cells) const {
    bool chambers_touch = false;
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic, 256) \
    reduction(|| : chambers_touch)
    for (std::int64_t brick = 0; brick < cells.grid->get_brick_count(); ++brick) {
      const BrickNeighbours neighbours(*cells.grid, brick);
      for (int lane = 0; lane < kBrickCells; ++lane) {
        const std::int64_t slot = brick * kBrickCells + lane;
        if (cells.phase[slot] == 0) continue;
        const glm::dvec3 centre = to_vector(cells.grid->get_position_mm(slot));
        const std::uint8_t cell_mask = conduction_masks_[cells.material[slot]];
        for (int link = 0; link < kLinkCount; ++link) {
          const std::int64_t neighbour_slot = neighbours.find_slot(lane, kLinkOffsets[link]);
          if (neighbour_slot < 0 || cells.phase[neighbour_slot] == 0) continue;
          const std::uint8_t neighbour_mask = conduction_masks_[cells.material[neighbour_slot]];
          const SampledBrick& neighbour_brick = bricks[neighbour_slot / kBrickCells];
          const int neighbour_lane = static_cast<int>(neighbour_slot % kBrickCells);
          bool is_conducting = (cell_mask & neighbour_mask) != 0;
          chambers_touch = chambers_touch || (!is_conducting && cell_mask != 0 && neighbour_mask != 0);
          if (is_conducting &&
              ((bricks[brick].mixed_lane_mask >> lane | neighbour_brick.mixed_lane_mask >> neighbour_lane) &
               1) != 0) {
            const glm::dvec3 neighbour_centre =
                centre + spacing_mm_ * glm::dvec3(to_vector(kLinkOffsets[link]));
            is_conducting = is_segment_conducting(
                centre + to_offset_mm(bricks[brick].get_anchor(lane)),
                neighbour_centre + to_offset_mm(neighbour_brick.get_anchor(neighbour_lane)),
                cell_mask & neighbour_mask);
          }
          if (!is_conducting) cells.cut_links[slot] |= std::uint16_t(1U << link);
        }
      }
    }
    return chambers_touch;
  }

 private:
  glm::dvec3 to_offset_mm(SampledBrick::Anchor anchor) const {
    return glm::dvec3(anchor) * (spacing_mm_ / SampledBrick::kAnchorSteps);
  }

  void sample_cell(SampledBrick& brick, int lane, glm::ivec3 point, int uniform_material) const {
    if (uniform_material == Solid::kMixed)
      uniform_material = solid_.find_uniform_material(compute_voxel_range_box(grid_, point, point + 1));
    if (uniform_material != Solid::kMixed) {
      if (!simulated_[uniform_material]) return;
      brick.phase[lane] = kFullPhase;
      brick.material[lane] = static_cast<MaterialId>(uniform_material);
      return;
    }
    const glm::dvec3 centre = grid_.get_position_mm(point);
    const int sample_count = static_cast<int>(samples_.size());
    std::array<MaterialId, kMaxCellSamples> sampled_materials{};
    MaterialHistogram histogram;
    int inside_count = 0;
    for (int k = 0; k < sample_count; ++k) {
      sampled_materials[k] = solid_.sample_material(centre + spacing_mm_ * samples_[k]);
      if (!simulated_[sampled_materials[k]]) continue;
      ++inside_count;
      histogram.add_sample(sampled_materials[k]);
    }
    if (inside_count < kMinTissueFraction * sample_count) return;
    const bool is_full = sample_count - inside_count < kMinTissueFraction * sample_count;
    brick.phase[lane] =
        static_cast<std::uint16_t>(is_full ? kFullPhase : kFullPhase * inside_count / sample_count);
    brick.material[lane] = histogram.get_most_frequent();

    // The anchor is the centroid of the samples in the majority conduction class. If the centroid falls in a
    // gap that splits the cell, the nearest such sample is used.
    const auto has_majority_conduction = [&](MaterialId id) {
      return conduction_masks_[id] == conduction_masks_[histogram.get_most_frequent()];
    };
    glm::dvec3 centroid(0);
    int member_count = 0;
    for (int k = 0; k < sample_count; ++k) {
      if (!has_majority_conduction(sampled_materials[k])) continue;
      centroid += samples_[k];
      ++member_count;
    }
    glm::dvec3 anchor = centroid /= member_count;
    if (!has_majority_conduction(solid_.sample_material(centre + spacing_mm_ * centroid))) {
      double min_distance = std::numeric_limits<double>::infinity();
      for (int k = 0; k < sample_count; ++k) {
        const double distance = glm::distance(samples_[k], centroid);
        if (!has_majority_conduction(sampled_materials[k]) || distance >= min_distance) continue;
        min_distance = distance;
        anchor = samples_[k];
      }
    }
    brick.set_anchor(lane, glm::round(anchor * SampledBrick::kAnchorSteps));
  }

  bool is_segment_conducting(glm::dvec3 start_mm, glm::dvec3 end_mm, std::uint8_t conduction_mask) const {
    const int step_count =
        std::clamp(int(glm::distance(start_mm, end_mm) / (0.4 * solid_.get_resolution_mm())) + 1, 2, 32);
    const glm::dvec3 step = (end_mm - start_mm) / double(step_count);
    for (int k = 1; k < step_count; ++k)
      if ((conduction_masks_[solid_.sample_material(start_mm + double(k) * step)] & conduction_mask) == 0)
        return false;
    return true;
  }

  const Solid& solid_;
  const MaterialSet& simulated_;
  ConductionMasks conduction_masks_;
  io::ImageGeometry grid_;
  double spacing_mm_;
  std::vector<glm::dvec3> samples_;
};

/// Estimates the cell count from the volume and surface area of a coarse raster.
double estimate_cell_count(const Solid& solid, const MaterialSet& simulated, double spacing_mm,
                           int margin_cells) {
  const Box box = solid.compute_bounds(simulated);
  const double pitch_mm = std::max(box.get_longest_side() / 48, spacing_mm);
  double filled_voxels = 0;
  double surface_voxels = 0;
  const Raster raster = rasterise(solid, simulated, io::make_covering_grid(box, pitch_mm, 0), 16);
  for (const int fraction : raster.fraction.values) {
    filled_voxels += fraction / 255.0;
    surface_voxels += fraction > 0 && fraction < 255 ? 1 : 0;
  }
  const double ratio = pitch_mm / spacing_mm;
  return ratio * ratio * (filled_voxels * ratio + (0.3 + margin_cells) * surface_voxels);
}

}  // namespace

GridCells make_grid_cells(const std::vector<SampledBrick>& bricks, const io::ImageGeometry& geometry) {
  GridCells cells;
  std::vector<Index3> places;
  cells.phase.reserve(bricks.size() * kBrickCells);
  cells.material.reserve(bricks.size() * kBrickCells);
  for (const SampledBrick& brick : bricks) {
    places.push_back(brick.position);
    cells.phase.insert(cells.phase.end(), brick.phase.begin(), brick.phase.end());
    cells.material.insert(cells.material.end(), brick.material.begin(), brick.material.end());
  }
  cells.cut_links.assign(cells.phase.size(), 0);
  assign_grid(cells, geometry, places);
  return cells;
}

VoxeliseResult voxelise(const Solid& solid, const Materials& materials, const MaterialSet& simulated,
                        double spacing_mm, double interface_mm, std::int64_t max_cell_count) {
  const int margin_cells = compute_relaxation_margin_cells(interface_mm, spacing_mm);
  validate_cell_count(estimate_cell_count(solid, simulated, spacing_mm, margin_cells), spacing_mm,
                      max_cell_count);
  const io::ImageGeometry grid =
      io::make_covering_grid(solid.compute_bounds(simulated), spacing_mm, margin_cells + 1);
  const Voxeliser voxeliser(solid, materials, simulated, grid);
  std::vector<SampledBrick> bricks = voxeliser.sample_bricks();
  if (interface_mm > 0) relax_phase(bricks, grid, interface_mm);
  if (bricks.empty())
    throw InputError(std::format("no cell of a {:g} mm grid contains tissue; decrease anatomy.spacing_mm{}",
                                 spacing_mm, interface_mm > 0 ? " or anatomy.interface_mm" : ""));
  VoxeliseResult result{make_grid_cells(bricks, grid)};
  result.atria_touch_ventricles = voxeliser.cut_links(bricks, result.cells);
  return result;
}

}  // namespace gheart::anatomy
