#include "kernels/eikonal/electrotonus.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/disjoint_sets.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/eikonal/contacts.hpp"
#include "kernels/grid/sides.hpp"

namespace gheart::eikonal {
namespace {

/// A constant current changes the reciprocal of the duration proportionally, so its effect grows with
/// duration squared. The scale factor was calibrated against monodomain beats of the built-in heart.
float compute_tau_ms(float duration_ms) { return duration_ms * duration_ms / 500; }

/// Calls `visit(from, to, axis)` once for each conducting link along a grid axis.
template <class Visit>
void for_each_open_link(const BrickGrid& grid, std::span<const Electrotonus::Cell> cells,
                        const Visit& visit) {
  for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
    for_each_side(grid, brick, [&](int side, int lane, std::int64_t to) {
      const std::int64_t from = brick * kBrickCells + lane;
      if (side % 2 == 1 &&
          is_axial_link_open(cells[from].diffusivity, cells[to].diffusivity, cells[from].cut_links, side / 2))
        visit(from, to, side / 2);
    });
  }
}

}  // namespace

Electrotonus::Cell::Cell(const TissueCell& cell, float uncoupled_duration_ms)
    : diffusivity(uncoupled_duration_ms < INFINITY ? std::ranges::min(cell.diffusivity_mm2_per_ms) : 0),
      mass_coefficient(cell.phase / compute_tau_ms(uncoupled_duration_ms)),
      phase(to_half(cell.phase)),
      cut_links(cell.cut_links) {}

Electrotonus::Electrotonus(std::shared_ptr<const BrickGrid> grid, std::span<const Cell> cells,
                           int thread_count)
    : grid_(std::move(grid)),
      thread_count_(thread_count),
      aggregate_by_slot_(cells.size(), -1),
      mass_coefficients_(cells.size()) {
  std::ranges::transform(cells, mass_coefficients_.begin(), &Cell::mass_coefficient);
  // The harmonic mean of tau D is dominated by the myocardium, and insensitive to a thin fast layer.
  double conducting_volume = 0, resistance = 1e-9;
  for (const Cell& cell : cells) {
    if (cell.diffusivity == 0) continue;
    conducting_volume += from_half(cell.phase);
    resistance += cell.mass_coefficient / cell.diffusivity;
  }
  constexpr double kAggregateWidthFactor = 0.7;
  build_aggregates(
      cells, std::max(1, static_cast<int>(kAggregateWidthFactor * std::sqrt(conducting_volume / resistance) /
                                          grid_->get_spacing_mm())));
  connect_aggregates(cells);
}

void Electrotonus::build_aggregates(std::span<const Cell> cells, int width) {
  DisjointSets sets(cells.size());
  for_each_open_link(*grid_, cells, [&](std::int64_t from, std::int64_t to, int axis) {
    if (grid_->get_point(to)[axis] % width != 0) sets.merge_sets(from, to);
  });
  for (std::int64_t slot = 0; slot < grid_->get_slot_count(); ++slot) {
    if (!(cells[slot].diffusivity > 0)) continue;
    const std::int64_t root_slot = sets.find_root(slot);
    aggregate_by_slot_[slot] =
        root_slot == slot ? static_cast<std::int32_t>(aggregates_.size()) : aggregate_by_slot_[root_slot];
    Aggregate& aggregate =
        root_slot == slot ? aggregates_.emplace_back() : aggregates_[aggregate_by_slot_[slot]];
    const float weight = mass_coefficients_[slot] / (aggregate.mass_coefficient += mass_coefficients_[slot]);
    const Index3 point = grid_->get_point(slot);
    for (int axis = 0; axis < 3; ++axis)
      aggregate.centre[axis] += weight * (static_cast<float>(point[axis]) - aggregate.centre[axis]);
  }
}

void Electrotonus::connect_aggregates(std::span<const Cell> cells) {
  const auto area_mm2 = static_cast<float>(grid_->get_spacing_mm() * grid_->get_spacing_mm());
  for_each_open_link(*grid_, cells, [&](std::int64_t from, std::int64_t to, int axis) {
    const std::int32_t lower_aggregate = aggregate_by_slot_[from], upper_aggregate = aggregate_by_slot_[to];
    if (lower_aggregate == upper_aggregate) return;
    const float distance =
        aggregates_[upper_aggregate].centre[axis] - aggregates_[lower_aggregate].centre[axis];
    const float coupling = from_half(std::min(cells[from].phase, cells[to].phase)) * 2 /
                           (1 / cells[from].diffusivity + 1 / cells[to].diffusivity) / (distance * area_mm2);
    const auto add_link = [&](std::vector<AggregateLink>& links, std::int32_t neighbour,
                              float signed_distance) {
      const auto existing = std::ranges::find(links, neighbour, &AggregateLink::neighbour);
      (existing == links.end() ? links.emplace_back(AggregateLink{neighbour, axis, 0, signed_distance})
                               : *existing)
          .coupling += coupling;
    };
    add_link(aggregates_[lower_aggregate].links, upper_aggregate, distance);
    add_link(aggregates_[upper_aggregate].links, lower_aggregate, -distance);
  });
}

/// Uses successive over-relaxation.
std::vector<float> Electrotonus::solve_aggregate_times(std::span<const float> uncoupled_ms) const {
  constexpr float kOverRelaxation = 1.6F, kToleranceMs = 0.02F;
  constexpr int kMaxSweeps = 300;
  std::vector<float> times_ms(uncoupled_ms.begin(), uncoupled_ms.end());
  float max_change_ms = INFINITY;
  for (int sweep = 0; sweep < kMaxSweeps && max_change_ms > kToleranceMs; ++sweep) {
    max_change_ms = 0;
    for (std::size_t i = 0; i < aggregates_.size(); ++i) {
      if (std::isnan(uncoupled_ms[i])) continue;
      float weight = aggregates_[i].mass_coefficient, residual = weight * (uncoupled_ms[i] - times_ms[i]);
      for (const AggregateLink& link : aggregates_[i].links) {
        if (std::isnan(times_ms[link.neighbour])) continue;
        weight += link.coupling;
        residual += link.coupling * (times_ms[link.neighbour] - times_ms[i]);
      }
      times_ms[i] += kOverRelaxation * residual / weight;
      max_change_ms = std::max(max_change_ms, std::abs(residual / weight));
    }
  }
  return times_ms;
}

/// Returns the mean of the one-sided gradients along each axis. The gradient towards a surface is 0 (no-flux
/// boundary).
Electrotonus::Position Electrotonus::compute_gradient(std::size_t aggregate_index,
                                                      std::span<const float> times_ms) const {
  Position gradient{}, lower_coupling{}, upper_coupling{};
  for (const AggregateLink& link : aggregates_[aggregate_index].links) {
    if (std::isnan(times_ms[link.neighbour])) continue;
    gradient[link.axis] +=
        link.coupling * (times_ms[link.neighbour] - times_ms[aggregate_index]) / link.distance;
    (link.distance < 0 ? lower_coupling : upper_coupling)[link.axis] += link.coupling;
  }
  for (int axis = 0; axis < 3; ++axis)
    gradient[axis] /= 2 * std::max({lower_coupling[axis], upper_coupling[axis], 1e-20F});
  return gradient;
}

void Electrotonus::smooth_repolarisation_times(std::span<float> times_ms) const {
  const auto is_coupled = [&](std::int64_t slot) {
    return aggregate_by_slot_[slot] >= 0 && times_ms[slot] < INFINITY;
  };
  std::vector<float> uncoupled_ms(aggregates_.size()), masses(aggregates_.size());
  for (std::int64_t slot = 0; slot < grid_->get_slot_count(); ++slot) {
    if (!is_coupled(slot)) continue;
    uncoupled_ms[aggregate_by_slot_[slot]] += mass_coefficients_[slot] * times_ms[slot];
    masses[aggregate_by_slot_[slot]] += mass_coefficients_[slot];
  }
  for (std::size_t i = 0; i < aggregates_.size(); ++i)
    uncoupled_ms[i] = masses[i] > 0 ? uncoupled_ms[i] / masses[i] : NAN;
  const std::vector<float> smoothed_ms = solve_aggregate_times(uncoupled_ms);
  std::vector<Position> gradients(aggregates_.size());
  parallel_for(std::ssize(aggregates_), thread_count_,
               [&](std::int64_t i) { gradients[i] = compute_gradient(i, smoothed_ms); });
  parallel_for(grid_->get_brick_count(), thread_count_, [&](std::int64_t brick) {
    for (std::int64_t slot = brick * kBrickCells; slot < (brick + 1) * kBrickCells; ++slot) {
      if (!is_coupled(slot)) continue;
      const std::int32_t aggregate_index = aggregate_by_slot_[slot];
      const Index3 point = grid_->get_point(slot);
      times_ms[slot] = smoothed_ms[aggregate_index];
      for (int axis = 0; axis < 3; ++axis)
        times_ms[slot] += gradients[aggregate_index][axis] *
                          (static_cast<float>(point[axis]) - aggregates_[aggregate_index].centre[axis]);
    }
  });
}

}  // namespace gheart::eikonal
