#include "kernels/eikonal/volume.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/core/parallel.hpp"
#include "kernels/tissue/links.hpp"

namespace gheart::eikonal {
namespace {

static_assert(kPatchPoints == kBrickCells);

/// Keeps the metric invertible in single precision.
constexpr float kMaxVelocityRatio = 100;
/// Cells with a lower velocity are treated as scar.
constexpr double kMinVelocityMPerS = 1e-3;
/// Up to this velocity ratio, no stencil triangle is obtuse.
constexpr float kAcuteVelocityRatio = 1.93F;

/// Writes the metric of a conducting cell, and returns its lag (see `BrickAdjacency::lag_ms`).
float set_cell_metric(const TissueCell& cell, float factor_per_mm, BrickMetric& metric, int lane) {
  const auto& diffusivity = cell.diffusivity_mm2_per_ms;
  const float min_diffusivity = std::ranges::max(diffusivity) / (kMaxVelocityRatio * kMaxVelocityRatio);
  std::array<float, 3> squared_times{};
  for (int axis = 0; axis < 3; ++axis)
    squared_times[axis] = 1 / (factor_per_mm * factor_per_mm * std::max(diffusivity[axis], min_diffusivity));
  constexpr int kRows[6] = {0, 1, 2, 0, 0, 1}, kColumns[6] = {0, 1, 2, 1, 2, 2};
  GHEART_UNROLL
  for (int component = 0; component < 6; ++component) {
    const int i = kRows[component], j = kColumns[component];
    metric.components[component][lane] =
        (i == j ? squared_times[2] : 0) +
        (squared_times[0] - squared_times[2]) * cell.fibre[i] * cell.fibre[j] +
        (squared_times[1] - squared_times[2]) * cell.sheet[i] * cell.sheet[j];
  }
  const auto [min_squared, max_squared] = std::ranges::minmax(squared_times);
  return max_squared > kAcuteVelocityRatio * kAcuteVelocityRatio * min_squared ? std::sqrt(max_squared) : 0;
}

}  // namespace

VolumeEikonal::VolumeEikonal(const Tissue& tissue, std::span<const double> speed_factors, Device device,
                             int thread_count)
    : grid_(tissue.grid),
      solver_(grid_->get_brick_count(), device, thread_count),
      membrane_indices_(grid_->get_slot_count()),
      conducting_lanes_(grid_->get_brick_count()),
      max_step_ms_(grid_->get_brick_count()),
      metrics_(get_context(), grid_->get_brick_count()) {
  std::vector<BrickAdjacency> adjacencies(grid_->get_brick_count());
  build_cuts(build_metrics(tissue, speed_factors, adjacencies, thread_count), adjacencies);
  adjacencies_ = {get_context(), adjacencies};
  const auto conducting_brick_count =
      std::ranges::count_if(conducting_lanes_, [](std::uint32_t lanes) { return lanes != 0; });
  const double mean_step_ms = std::reduce(max_step_ms_.begin(), max_step_ms_.end(), 0.0) /
                              static_cast<double>(conducting_brick_count + 1);
  // Tuned on heart models. A narrower window needs more iterations, and a wider one more relaxations.
  constexpr double kWindowInSteps = 0.75;
  window_ms_ = static_cast<float>(kWindowInSteps * mean_step_ms);
}

std::int64_t VolumeEikonal::estimate_memory_bytes(std::int64_t brick_count) {
  constexpr std::size_t kBookkeepingBytes = 32;
  return brick_count * static_cast<std::int64_t>(sizeof(BrickMetric) + sizeof(BrickAdjacency) +
                                                 2 * sizeof(float) * kBrickCells + kBookkeepingBytes);
}

/// Returns the cut links of each slot.
std::vector<std::uint16_t> VolumeEikonal::build_metrics(const Tissue& tissue,
                                                        std::span<const double> speed_factors,
                                                        std::span<BrickAdjacency> adjacencies,
                                                        int thread_count) {
  constexpr std::int64_t kBatchSize = 256;
  std::vector<std::uint16_t> cut_links(grid_->get_slot_count());
  std::vector<double> checksums((grid_->get_brick_count() + kBatchSize - 1) / kBatchSize);
  parallel_for(std::ssize(checksums), thread_count, [&](std::int64_t batch_index) {
    const std::int64_t first_brick = batch_index * kBatchSize;
    std::vector<BrickMetric> metrics(std::min(kBatchSize, grid_->get_brick_count() - first_brick));
    std::array<TissueCell, kBrickCells> cells;
    double checksum = 0;
    for (std::int64_t brick = first_brick; brick < first_brick + std::ssize(metrics); ++brick) {
      tissue.fill_brick_cells(brick, cells);
      BrickMetric& metric = metrics[brick - first_brick];
      float lag_ms = 0, max_squared = 0;
      std::uint32_t conducting_lanes = 0;
      for (int lane = 0; lane < kBrickCells; ++lane) {
        const std::int64_t slot = brick * kBrickCells + lane;
        if (!grid_->is_tissue(slot)) continue;
        const TissueCell& cell = cells[lane];
        membrane_indices_[slot] = cell.membrane;
        const double factor = speed_factors[cell.membrane];
        if (!(factor * factor * std::ranges::max(cell.diffusivity_mm2_per_ms) >
              kMinVelocityMPerS * kMinVelocityMPerS))
          continue;
        const auto factor_per_mm = static_cast<float>(factor / grid_->get_spacing_mm());
        conducting_lanes |= 1U << lane;
        cut_links[slot] = cell.cut_links;
        lag_ms = std::max(lag_ms, set_cell_metric(cell, factor_per_mm, metric, lane));
        max_squared = std::max({max_squared, metric.components[0][lane], metric.components[1][lane],
                                metric.components[2][lane]});
        checksum += metric.components[0][lane] + 2 * metric.components[1][lane] +
                    3 * metric.components[2][lane] + static_cast<float>(cell.cut_links);
      }
      conducting_lanes_[brick] = conducting_lanes;
      max_step_ms_[brick] = std::sqrt(max_squared);
      adjacencies[brick].lag_ms = lag_ms;
      std::ranges::copy(grid_->find_neighbours(brick, grid_->get_brick_count()),
                        adjacencies[brick].neighbours);
    }
    checksums[batch_index] = checksum;
    metrics_.write(metrics, first_brick);
  });
  checksum_ = std::accumulate(checksums.begin(), checksums.end(), 0.0);
  return cut_links;
}

/// Stores only the cuts between two conducting cells; other cells never receive an arrival time.
void VolumeEikonal::build_cuts(std::span<const std::uint16_t> cut_links,
                               std::span<BrickAdjacency> adjacencies) {
  std::vector<BrickCuts> cuts;
  for (BrickAdjacency& adjacency : adjacencies) adjacency.cuts_index = -1;
  const auto cut_link = [&](std::int64_t slot, int neighbour) {
    std::int32_t& index = adjacencies[slot / kBrickCells].cuts_index;
    if (index < 0) {
      index = static_cast<std::int32_t>(cuts.size());
      cuts.emplace_back();
    }
    cuts[index].lanes[BrickCuts::get_index(TimeTile::get_stride(neighbour))] |= 1U << slot % kBrickCells;
  };
  for (std::int64_t slot = 0; slot < grid_->get_slot_count(); ++slot) {
    for (std::uint32_t links = cut_links[slot]; links != 0; links &= links - 1) {
      const Index3 &offset = kLinkOffsets[count_trailing_zeros(links)], from = grid_->get_point(slot);
      const std::int64_t other_slot =
          grid_->find_cell({from[0] + offset[0], from[1] + offset[1], from[2] + offset[2]});
      if (other_slot < 0 || !is_conducting(other_slot)) continue;
      cut_link(slot, get_neighbour_index(offset));
      cut_link(other_slot, kNeighbourhoodSize - 1 - get_neighbour_index(offset));
    }
  }
  cuts_ = {get_context(), cuts};
}

float VolumeEikonal::estimate_head_start_ms(std::span<const std::int64_t> slots) const {
  // Slightly more than half the extent, because anisotropy flattens the front of a spherical source along the
  // fibres.
  constexpr float kExtentFactor = 0.62F;
  Index3 low = grid_->get_dims(), high{};
  float step_ms = 0;
  for (const std::int64_t slot : slots) {
    const Index3 point = grid_->get_point(slot);
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
    step_ms = std::max(step_ms, max_step_ms_[slot / kBrickCells]);
  }
  return step_ms * static_cast<float>(std::max({high[0] - low[0], high[1] - low[1], high[2] - low[2]})) *
         kExtentFactor;
}

void VolumeEikonal::solve_arrival_times(std::span<float> times_ms, float focus_ms) {
  solver_.solve_arrival_times(BrickPatches{metrics_.data(), adjacencies_.data(), cuts_.data()}, times_ms,
                              focus_ms, window_ms_);
}

}  // namespace gheart::eikonal
