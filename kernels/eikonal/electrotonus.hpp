#pragma once

#include <span>
#include <vector>

#include "kernels/core/half.hpp"
#include "kernels/tissue/tissue.hpp"

namespace gheart::eikonal {

/// Electrotonic coupling smooths repolarisation times. To first order in their differences, the times R
/// satisfy the screened Poisson equation
///
///     R - tau div(D grad R) = activation time + uncoupled action potential duration,
///
/// where tau increases with that duration. It is solved on aggregates of cells slightly narrower than
/// sqrt(tau D).
class Electrotonus {
 public:
  /// Per-cell coefficients of the equation.
  struct Cell {
    Cell() = default;
    Cell(const TissueCell& cell, float uncoupled_duration_ms);

    /// Cross-fibre diffusivity in mm^2/ms, because times vary most transmurally. 0 excludes the cell.
    float diffusivity = 0;
    /// Mass coefficient `phase / tau` of the screened Poisson equation.
    float mass_coefficient = 0;
    Half phase = 0;
    std::uint16_t cut_links = 0;
  };

  /// `cells` is indexed by slot.
  Electrotonus(std::shared_ptr<const BrickGrid> grid, std::span<const Cell> cells, int thread_count);

  /// Converts each slot's uncoupled repolarisation time to its time in coupled tissue. Infinite times are
  /// unchanged and do not affect other slots.
  void smooth_repolarisation_times(std::span<float> times_ms) const;

 private:
  using Position = std::array<float, 3>;
  /// Coupling between two aggregates. Lengths are in grid spacings.
  struct AggregateLink {
    std::int32_t neighbour;
    int axis;
    /// D * area / distance.
    float coupling = 0;
    /// Signed distance along `axis` from this aggregate's centre to the neighbour's.
    float distance = 0;
  };
  /// A connected component of the cells in one cube of the grid, so that no aggregate spans a lesion or a
  /// gap.
  struct Aggregate {
    /// Sum of the mass coefficients of its cells.
    float mass_coefficient = 0;
    Position centre{};
    std::vector<AggregateLink> links;
  };

  void build_aggregates(std::span<const Cell> cells, int width);
  void connect_aggregates(std::span<const Cell> cells);
  /// NaN marks an aggregate without a repolarisation time.
  std::vector<float> solve_aggregate_times(std::span<const float> uncoupled_ms) const;
  Position compute_gradient(std::size_t aggregate_index, std::span<const float> times_ms) const;

  std::shared_ptr<const BrickGrid> grid_;
  int thread_count_;
  std::vector<Aggregate> aggregates_;
  /// -1 for an uncoupled cell.
  std::vector<std::int32_t> aggregate_by_slot_;
  std::vector<float> mass_coefficients_;
};

}  // namespace gheart::eikonal
