#include "server/simulation/measurements/reentry_detector.hpp"

#include <algorithm>
#include <cmath>

#include "server/simulation/measurements/maps.hpp"

namespace gheart::simulation {
namespace {

constexpr std::int64_t kSentinelCount = 500;
/// A second threshold crossing within this interval is a notch of the same action potential.
constexpr float kMinCycleMs = 40;
constexpr int kCycleHistoryLength = 5;

}  // namespace

ReentryDetector::ReentryDetector(const BrickGrid& grid) : cells_(sample_tissue_cells(grid, kSentinelCount)) {
  for (std::size_t i = 0; i < cells_.size(); ++i) progress_.add_sentinels();
}

void ReentryDetector::expect_beat(int recent_beat_count) {
  for (auto& sentinel : *progress_.mutable_sentinels())
    sentinel.set_expected(1 + std::min<unsigned>(sentinel.expected(), recent_beat_count));
}

void ReentryDetector::update(const Solver& solver) {
  const std::vector<CellSample> cells = solver.sample_cells(cells_);
  for (int i = 0; i < progress_.sentinels_size(); ++i) {
    v1::Progress::Sentinel& sentinel = *progress_.mutable_sentinels(i);
    const float activation_ms = cells[i].activation_ms;
    if (cells[i].repolarisation_ms > progress_.last_repolarisation_ms())
      progress_.set_last_repolarisation_ms(cells[i].repolarisation_ms);
    const float cycle_ms = sentinel.has_activation_ms() ? activation_ms - sentinel.activation_ms() : INFINITY;
    if (std::isnan(activation_ms) || cycle_ms < kMinCycleMs) continue;
    sentinel.set_activation_ms(activation_ms);
    progress_.set_last_activation_ms(std::max<double>(progress_.last_activation_ms(), activation_ms));
    if (sentinel.expected() > 0) {
      sentinel.set_expected(sentinel.expected() - 1);
    } else if (std::isfinite(cycle_ms)) {
      if (sentinel.cycles_ms_size() == kCycleHistoryLength)
        sentinel.mutable_cycles_ms()->erase(sentinel.cycles_ms().begin());
      sentinel.add_cycles_ms(cycle_ms);
      if (!progress_.has_first_reentry_ms()) progress_.set_first_reentry_ms(activation_ms);
      progress_.set_last_reentry_ms(std::max<double>(progress_.last_reentry_ms(), activation_ms));
    }
  }
}

bool ReentryDetector::is_wavebreak_possible(double time_ms) const {
  constexpr double kRecentWindowMs = 50;
  return progress_.has_last_activation_ms() && time_ms - progress_.last_activation_ms() < kRecentWindowMs &&
         progress_.has_last_repolarisation_ms() &&
         time_ms - progress_.last_repolarisation_ms() < kRecentWindowMs;
}

bool ReentryDetector::has_excited_cell(const Solver& solver) const {
  return std::ranges::any_of(solver.sample_cells(cells_),
                             [](const CellSample& cell) { return cell.voltage_mv > -30; });
}

v1::Reentry ReentryDetector::compute_reentry(const Solver& solver) const {
  std::vector<float> cycles_ms;
  int reentrant_sentinel_count = 0;
  for (const auto& sentinel : progress_.sentinels()) {
    cycles_ms.insert(cycles_ms.end(), sentinel.cycles_ms().begin(), sentinel.cycles_ms().end());
    reentrant_sentinel_count += !sentinel.cycles_ms().empty();
  }
  v1::Reentry reentry;
  // A single wave can drive a few cells on a line of block across the threshold twice.
  if (reentrant_sentinel_count <= progress_.sentinels_size() / 100) return reentry;
  reentry.set_detected(true);
  reentry.set_cycle_ms(*compute_median(cycles_ms));
  reentry.set_first_ms(progress_.first_reentry_ms());
  reentry.set_last_ms(progress_.last_reentry_ms());
  reentry.set_sustained(solver.get_time_ms() - reentry.last_ms() < reentry.cycle_ms() / 2 &&
                        has_excited_cell(solver));
  return reentry;
}

}  // namespace gheart::simulation
