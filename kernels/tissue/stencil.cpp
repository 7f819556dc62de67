#include "kernels/tissue/stencil.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/tissue/brick_stencil.hpp"
#include "kernels/tissue/couplings.hpp"
#include "kernels/tissue/edge_factor.hpp"

namespace gheart {
namespace {

void validate_tissue_cell(const TissueCell& cell, std::size_t membrane_count) {
  const std::array<float, 3>& diffusivity = cell.diffusivity_mm2_per_ms;
  if (!std::ranges::all_of(diffusivity, [](float value) { return value >= 0 && std::isfinite(value); })) {
    throw InputError(std::format("diffusivities must be finite and >= 0, got [{:g}, {:g}, {:g}] mm^2/ms",
                                 diffusivity[0], diffusivity[1], diffusivity[2]));
  }
  if (!(std::abs(dot3(cell.fibre, cell.fibre) - 1) < 0.1 && std::isfinite(dot3(cell.sheet, cell.sheet))))
    throw InputError(
        std::format("the fibre must be a unit vector and the sheet finite, got squared lengths {:g} and {:g}",
                    dot3(cell.fibre, cell.fibre), dot3(cell.sheet, cell.sheet)));
  if (!(cell.phase > 0)) throw InputError(std::format("cell phase must be > 0, got {:g}", cell.phase));
  if (cell.membrane >= membrane_count)
    throw InputError(std::format("membrane index {} is out of range [0, {})", cell.membrane, membrane_count));
}

/// Processes the bricks in order. Each pass needs the result of the previous pass on the next layer of
/// bricks, so only a few layers of cells are in memory at a time.
class StencilAssembler {
 public:
  StencilAssembler(const Tissue& tissue, double corrected_dt_ms, int thread_count)
      : tissue_(tissue),
        grid_(*tissue.grid),
        thread_count_(thread_count),
        couplings_(tissue, corrected_dt_ms, thread_count),
        cells_(grid_.get_brick_count()) {
    for (int axis = 0; axis < 3; ++axis) is_flat_axis_[axis] = grid_.get_dims()[axis] == 1;
    result_.layouts.resize(grid_.get_brick_count());
    result_.max_stable_dt_ms.resize(grid_.get_brick_count());
    result_.membrane_indices.resize(grid_.get_slot_count());
    result_.rows.reserve(grid_.get_slot_count() * (1 + kDirectionCount));
  }

  Stencils assemble(const std::vector<bool>& is_ghost) {
    constexpr std::int64_t kBatchSize = 2048;
    std::int64_t linked_end = 0, edge_factor_end = 0, released_end = 0;
    const auto run_pass_until = [&](std::int64_t& processed_end, std::int64_t end,
                                    void (StencilAssembler::*pass)(std::int64_t)) {
      parallel_for(end - processed_end, thread_count_,
                   [&](std::int64_t i) { (this->*pass)(processed_end + i); });
      processed_end = end;
    };
    for (std::int64_t first_brick = 0; first_brick < grid_.get_brick_count(); first_brick += kBatchSize) {
      const std::int64_t end = std::min(first_brick + kBatchSize, grid_.get_brick_count()),
                         layer = grid_.get_bricks()[end - 1][2];
      run_pass_until(linked_end, find_layer_end(layer + 2), &StencilAssembler::build_brick_links);
      run_pass_until(edge_factor_end, find_layer_end(layer + 1), &StencilAssembler::compute_edge_factors);
      std::vector<std::optional<BrickStencil>> batch(end - first_brick);
      parallel_for(end - first_brick, thread_count_, [&](std::int64_t i) {
        if (is_ghost.empty() || !is_ghost[first_brick + i])
          batch[i].emplace(get_neighbourhood(first_brick + i));
      });
      for (std::int64_t brick = first_brick; brick < end; ++brick)
        if (batch[brick - first_brick]) store_stencil(brick, *batch[brick - first_brick]);
      for (const std::int64_t stale_end = find_layer_end(layer - 2); released_end < stale_end; ++released_end)
        cells_[released_end].reset();
    }
    return std::move(result_);
  }

 private:
  std::int64_t find_layer_end(std::int64_t z) const {
    return std::partition_point(grid_.get_bricks().begin(), grid_.get_bricks().end(),
                                [&](const Index3& brick) { return brick[2] <= z; }) -
           grid_.get_bricks().begin();
  }

  Neighbourhood get_neighbourhood(std::int64_t brick) const {
    return {cells_, brick, result_.layouts[brick]};
  }

  void build_brick_links(std::int64_t brick) {
    BrickLayout& layout = result_.layouts[brick];
    std::ranges::copy(grid_.find_neighbours(brick), layout.neighbours);
    layout.tissue_lanes = grid_.get_tissue_lanes()[brick];
    std::array<TissueCell, kBrickCells> cells;
    tissue_.fill_brick_cells(brick, cells);
    cells_[brick] = std::make_unique<BrickLinks>();
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const bool is_tissue = (layout.tissue_lanes >> lane & 1U) != 0;
      const TissueCell& cell = cells[is_tissue ? lane : std::countr_zero(layout.tissue_lanes) % kBrickCells];
      validate_tissue_cell(cell, tissue_.membranes.size());
      result_.membrane_indices[brick * kBrickCells + lane] = cell.membrane;
      layout.model_mask |= 1U << tissue_.membranes[cell.membrane].model_index;
      if (is_tissue) (*cells_[brick])[lane] = make_cell_links(cell);
    }
  }

  /// The tissue is treated as invariant along a flat axis, so links are projected onto the plane.
  template <class Triple>
  Triple project_to_grid_plane(Triple vector) const {
    for (int axis = 0; axis < 3; ++axis) vector[axis] *= is_flat_axis_[axis] ? 0 : 1;
    return vector;
  }

  CellLinks make_cell_links(const TissueCell& cell) {
    constexpr float kMinPhase = 1.0F / 256;
    const std::array<float, 3>& diffusivity = cell.diffusivity_mm2_per_ms;
    // Rounds the phase to the value whose reciprocal is stored in half precision.
    CellLinks links{.phase = 1 / from_half(to_half(1 / std::clamp(cell.phase, kMinPhase, 1.0F))),
                    .diffusivity_trace = diffusivity[0] + diffusivity[1] + diffusivity[2],
                    .cut_links = cell.cut_links};
    if (links.diffusivity_trace == 0) return links;
    const Coupling coupling = couplings_.get_coupling(cell);
    const auto add_link_weight = [&](const Index3& offset, double weight) {
      if (const int direction = get_direction_index(project_to_grid_plane(offset)); direction >= 0)
        links.weights[direction / 2] += static_cast<float>(weight);
    };
    for (int link = 0; link < kLinkCount; ++link) {
      if (coupling.links[link] > 0) add_link_weight(kLinkOffsets[link], coupling.links[link]);
    }
    for (int axis = 0; axis < 3; ++axis) {
      const Vector3 vector = project_to_grid_plane(coupling.rays[axis]);
      if (dot3(vector, vector) == 0) continue;
      std::array<float, 3>& stored = links.rays[axis];
      std::ranges::copy(vector, stored.begin());
      const RayStencil ray({stored[0], stored[1], stored[2]});
      for (int i = 0; i < 3; ++i) {
        add_link_weight(ray.corners[i], ray.outward_weights[i]);
        links.has_rays = links.has_rays || ray.corner_weights[i] > 0;
      }
    }
    return links;
  }

  void compute_edge_factors(std::int64_t brick) {
    const Neighbourhood cells = get_neighbourhood(brick);
    for (int lane = 0; lane < kBrickCells; ++lane) {
      CellLinks& cell = (*cells_[brick])[lane];
      if (cell.diffusivity_trace > 0)
        cell.edge_factor =
            compute_edge_factor(cells, Neighbourhood::to_cell_index(get_lane_offset(lane)), is_flat_axis_);
    }
  }

  void store_stencil(std::int64_t brick, const BrickStencil& stencil) {
    const std::span<const Half> rows(stencil.rows.data(),
                                     std::size_t{kBrickCells} * (1 + 2 * stencil.link_count));
    const std::size_t hash =
        std::hash<std::string_view>()({reinterpret_cast<const char*>(rows.data()), rows.size_bytes()});
    std::vector<Half>& all_rows = result_.rows;
    std::size_t& start = offset_by_hash_.emplace(hash, all_rows.size()).first->second;
    if (start + rows.size() > all_rows.size() || !std::equal(rows.begin(), rows.end(), &all_rows[start])) {
      start = all_rows.size();
      all_rows.insert(all_rows.end(), rows.begin(), rows.end());
    }
    result_.layouts[brick].stencil_row = static_cast<std::uint32_t>(start / kBrickCells);
    result_.layouts[brick].link_count = static_cast<std::uint8_t>(stencil.link_count);
    result_.max_stable_dt_ms[brick] = stencil.max_stable_dt_ms;
  }

  const Tissue& tissue_;
  const BrickGrid& grid_;
  int thread_count_;
  std::array<bool, 3> is_flat_axis_{};
  CouplingCache couplings_;
  std::vector<std::unique_ptr<BrickLinks>> cells_;
  std::unordered_map<std::size_t, std::size_t> offset_by_hash_;
  Stencils result_;
};

}  // namespace

Stencils assemble_stencils(const Tissue& tissue, double corrected_dt_ms, int thread_count,
                           const std::vector<bool>& is_ghost) {
  constexpr std::int64_t kMaxBricks = (std::int64_t{1} << 32) / (1 + kDirectionCount);
  if (tissue.grid->get_cell_count() == 0) throw InputError("there is no tissue to simulate");
  if (tissue.grid->get_brick_count() > kMaxBricks)
    throw InputError(
        std::format("the grid has {} bricks; one solver supports at most {} (5 billion grid points)",
                    tissue.grid->get_brick_count(), kMaxBricks));
  return std::make_unique<StencilAssembler>(tissue, corrected_dt_ms, thread_count)->assemble(is_ghost);
}

}  // namespace gheart
