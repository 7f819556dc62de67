#include "server/simulation/ecg/lead_field.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/core/thread_budget.hpp"
#include "kernels/grid/sides.hpp"

namespace gheart::simulation {
namespace {

/// A cell's phase times its diffusivity tensor, quantised relative to the maximum diffusivity.
struct CellConductivity {
  static constexpr float kFullScale = 32767;
  /// xx, yy, zz, xy, xz, yz.
  std::array<std::int16_t, 6> tensor{};
  /// Bit a: the link along +a is not cut. Bit 3: the cell conducts.
  std::uint8_t intact_link_mask = 0;
  /// Bit 2a: connected to the neighbour along -a. Bit 2a + 1: connected to the neighbour along +a.
  std::uint8_t connection_mask = 0;

  /// The cell's contribution to a link along `axis`: half the tensor row, or the full row if it is the only
  /// link on that axis.
  glm::vec3 get_link_row(int axis) const {
    constexpr std::array<std::array<int, 3>, 3> kEntries{{{0, 3, 4}, {3, 1, 5}, {4, 5, 2}}};
    const glm::vec3 row(tensor[kEntries[axis][0]], tensor[kEntries[axis][1]], tensor[kEntries[axis][2]]);
    return (connection_mask >> 2 * axis & 3) == 3 ? row / 2.0F : row;
  }
};

std::vector<CellConductivity> compute_cell_conductivities(const Physiology& physiology) {
  const BrickGrid& grid = *physiology.get_model().get_grid();
  const auto scale = static_cast<float>(CellConductivity::kFullScale /
                                        std::max(1e-9, physiology.compute_max_muscle_diffusivity()));
  std::vector<CellConductivity> conductivities(grid.get_slot_count());
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic, 256)
  for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
    std::array<anatomy::Cell, kBrickCells> cells;
    physiology.get_model().fill_brick_cells(brick, cells);
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const std::int64_t slot = brick * kBrickCells + lane;
      if (!physiology.get_map().is_excitable(slot)) continue;
      const glm::mat3 d =
          physiology.compute_muscle_diffusivity(slot, cells[lane]) * (cells[lane].phase * scale);
      const std::array entries{d[0][0], d[1][1], d[2][2], d[0][1], d[0][2], d[1][2]};
      std::ranges::transform(entries, conductivities[slot].tensor.begin(), [](float entry) {
        return static_cast<std::int16_t>(
            std::clamp(entry, -CellConductivity::kFullScale, CellConductivity::kFullScale));
      });
      if (d[0][0] + d[1][1] + d[2][2] > 0)
        conductivities[slot].intact_link_mask =
            8 | (~(cells[lane].cut_links | physiology.get_map().get_cut_links(slot)) & 7);
    }
  }
#pragma omp parallel for num_threads(get_thread_budget()) schedule(static)
  for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
    for_each_side(grid, brick, [&](int side, int lane, std::int64_t neighbour_slot) {
      CellConductivity& cell = conductivities[brick * kBrickCells + lane];
      const CellConductivity& owner = side % 2 == 1 ? cell : conductivities[neighbour_slot];
      if ((cell.intact_link_mask & conductivities[neighbour_slot].intact_link_mask & 8) != 0 &&
          (owner.intact_link_mask >> side / 2 & 1) != 0)
        cell.connection_mask |= 1 << side;
    });
  }
  return conductivities;
}

/// Computes lead-field weights one brick at a time.
class LeadField {
 public:
  LeadField(const ScenarioSetup& setup, const Physiology& physiology, const v1::Scenario& scenario)
      : grid_(*physiology.get_model().get_grid()),
        conductivities_(compute_cell_conductivities(physiology)),
        has_ecg_(setup.get_electrodes()) {
    if (has_ecg_)
      electrodes_.assign(setup.get_electrodes()->positions_mm.begin(),
                         setup.get_electrodes()->positions_mm.end());
    for (const ResolvedProbe& electrode : setup.get_electrograms())
      electrodes_.push_back(electrode.position_mm);
    const double full_scale_s_per_m =
        physiology.compute_max_muscle_diffusivity() * compute_conductivity_per_diffusivity(scenario.tissue());
    factor_ = static_cast<float>(full_scale_s_per_m / CellConductivity::kFullScale *
                                 std::pow(grid_.get_spacing_mm(), 2) /
                                 (4 * std::numbers::pi * scenario.ecg().conductivity_s_per_m()));
  }

  int get_functional_count() const { return static_cast<int>(electrodes_.size()) - (has_ecg_ ? 1 : 0); }

  void fill_weights(std::int64_t brick, std::span<float> weights) const {
    const Links links = compute_links(brick);
    const glm::dvec3 corner_mm = get_cell_position(grid_, brick * kBrickCells);
    std::vector<LaneWeights> potentials(electrodes_.size());
    for (std::size_t i = 0; i < electrodes_.size(); ++i)
      potentials[i] = compute_electrode_weights(links, electrodes_[i] - corner_mm);
    const int ecg_electrode_count = has_ecg_ ? kElectrodeNames.size() : 0;
    for (int lane = 0; lane < kBrickCells; ++lane) {
      int functional_index = 0;
      std::array<float, kElectrodeNames.size()> chest{};
      for (int i = 0; i < ecg_electrode_count; ++i) chest[i] = potentials[i][lane];
      if (has_ecg_)
        for (const float lead : compute_independent_leads(chest.data()))
          weights[functional_index++ * kBrickCells + lane] = lead;
      for (std::size_t i = ecg_electrode_count; i < potentials.size(); ++i)
        weights[functional_index++ * kBrickCells + lane] = potentials[i][lane];
    }
  }

 private:
  using LaneWeights = std::array<float, kBrickCells>;
  /// For each side of each lane: the link's tensor row, signed to point out of the cell; zero if there is no
  /// link.
  using Links = std::array<std::array<LaneWeights, 3>, 6>;

  Links compute_links(std::int64_t brick) const {
    Links links{};
    for_each_side(grid_, brick, [&](int side, int lane, std::int64_t neighbour_slot) {
      const CellConductivity& cell = conductivities_[brick * kBrickCells + lane];
      if ((cell.connection_mask >> side & 1) == 0) return;
      const glm::vec3 row =
          (cell.get_link_row(side / 2) + conductivities_[neighbour_slot].get_link_row(side / 2)) *
          (side % 2 == 1 ? factor_ : -factor_);
      for (int k = 0; k < 3; ++k) links[side][k][lane] = row[k];
    });
    return links;
  }

  /// The electrode radius regularises 1 / r, so that the potential is finite on and inside the tissue.
  LaneWeights compute_electrode_weights(const Links& links, glm::vec3 electrode_mm) const {
    constexpr float kElectrodeRadiusMm = 0.5F;
    const auto spacing = static_cast<float>(grid_.get_spacing_mm());
    const float radius = std::max(kElectrodeRadiusMm, spacing);
    LaneWeights sums{};
    for (int side = 0; side < 6; ++side) {
      glm::vec3 offset_from_midpoint = electrode_mm;
      offset_from_midpoint[side / 2] -= (side % 2 == 0 ? -0.5F : 0.5F) * spacing;
      for (int lane = 0; lane < kBrickCells; ++lane) {
        const float x = offset_from_midpoint.x - static_cast<float>(lane & 3) * spacing;
        const float y = offset_from_midpoint.y - static_cast<float>(lane >> 2 & 3) * spacing;
        const float z = offset_from_midpoint.z - static_cast<float>(lane >> 4) * spacing;
        const float r2 = x * x + y * y + z * z + radius * radius;
        sums[lane] += (links[side][0][lane] * x + links[side][1][lane] * y + links[side][2][lane] * z) /
                      (r2 * std::sqrt(r2));
      }
    }
    return sums;
  }

  const BrickGrid& grid_;
  std::vector<CellConductivity> conductivities_;
  bool has_ecg_;
  std::vector<glm::dvec3> electrodes_;
  float factor_ = 0;
};

}  // namespace

void set_lead_fields(Solver& solver, const ScenarioSetup& setup, const Physiology& physiology,
                     const v1::Scenario& scenario) {
  if (!setup.get_electrodes() && setup.get_electrograms().empty()) return;
  const LeadField field(setup, physiology, scenario);
  solver.set_linear_functionals(
      field.get_functional_count(),
      [&](std::int64_t brick, std::span<float> weights) { field.fill_weights(brick, weights); });
}

}  // namespace gheart::simulation
