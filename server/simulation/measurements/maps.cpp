#include "server/simulation/measurements/maps.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/thread_budget.hpp"

namespace gheart::simulation {

std::vector<float> read_field(const Solver& solver, const BrickGrid& grid, Field field) {
  std::vector<float> values(grid.get_slot_count());
  solver.read_field(field, values);
  return values;
}

std::optional<double> compute_median(std::vector<float> values) {
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

BeatMaps::BeatMaps(const Solver& solver, const anatomy::Model& model, const TissueMap& tissue,
                   double start_ms)
    : grid_(*model.get_grid()),
      start_ms_(start_ms),
      activation_ms_(read_field(solver, grid_, Field::kActivation)),
      repolarisation_ms_(read_field(solver, grid_, Field::kRepolarisation)),
      first_ms_(INFINITY) {
  std::int64_t ever_activated_count = 0;
  std::int64_t activated_count = 0;
  for (std::int64_t slot = 0; slot < grid_.get_slot_count(); ++slot) {
    float& activation_ms = activation_ms_[slot];
    if (!tissue.is_excitable(slot)) activation_ms = NAN;
    ever_activated_count += !std::isnan(activation_ms);
    if (activation_ms >= static_cast<float>(start_ms)) {
      ++activated_count;
      first_ms_ = std::min(first_ms_, activation_ms);
      last_ms_ = std::max(last_ms_, activation_ms);
    } else {
      activation_ms = NAN;
    }
    if (!(repolarisation_ms_[slot] > activation_ms)) repolarisation_ms_[slot] = NAN;
  }
  const auto excitable_count =
      static_cast<double>(std::max<std::int64_t>(1, tissue.get_excitable_cell_count()));
  activated_fraction_ = static_cast<double>(activated_count) / excitable_count;
  ever_activated_fraction_ = static_cast<double>(ever_activated_count) / excitable_count;
}

std::vector<float> BeatMaps::compute_apd90_ms() const {
  std::vector<float> durations(activation_ms_.size());
  std::ranges::transform(repolarisation_ms_, activation_ms_, durations.begin(), std::minus<>());
  return durations;
}

float BeatMaps::compute_cell_velocity(std::int64_t slot) const {
  // Velocities below this range indicate a line of block, and those above it simultaneous activation.
  constexpr float kMinVelocityMPerS = 0.02F;
  constexpr float kMaxVelocityMPerS = 10;
  if (std::isnan(activation_ms_[slot])) return NAN;
  const auto spacing_mm = static_cast<float>(grid_.get_spacing_mm());
  glm::vec3 slowness(0);
  for (int axis = 0; axis < 3; ++axis) {
    float neighbour_count = 0;
    for (const int step : {-1, 1}) {
      const std::int64_t neighbour_slot = find_neighbour(grid_, slot, axis, step);
      const float delay_ms = neighbour_slot < 0 ? NAN : activation_ms_[neighbour_slot] - activation_ms_[slot];
      if (!(std::abs(delay_ms) < spacing_mm / kMinVelocityMPerS)) continue;
      slowness[axis] += delay_ms * static_cast<float>(step) / spacing_mm;
      ++neighbour_count;
    }
    slowness[axis] /= std::max(neighbour_count, 1.0F);
  }
  const float velocity = 1 / glm::length(slowness);
  return velocity <= kMaxVelocityMPerS ? velocity : NAN;
}

std::vector<float> BeatMaps::compute_velocity_m_per_s() const {
  std::vector<float> velocities(activation_ms_.size());
#pragma omp parallel for num_threads(get_thread_budget()) schedule(static)
  for (std::int64_t slot = 0; slot < grid_.get_slot_count(); ++slot)
    velocities[slot] = compute_cell_velocity(slot);
  return velocities;
}

std::optional<double> BeatMaps::get_latest_activation_ms() const {
  return activated_fraction_ > 0 ? std::optional<double>(last_ms_) : std::nullopt;
}

bool BeatMaps::has_repolarised() const {
  return std::ranges::equal(activation_ms_, repolarisation_ms_,
                            [](float activation_ms, float repolarisation_ms) {
                              return std::isnan(activation_ms) == std::isnan(repolarisation_ms);
                            });
}

v1::Beat BeatMaps::measure_beat() const {
  constexpr std::int64_t kSampleCellCount = 8000;
  v1::Beat beat;
  beat.set_start_ms(start_ms_);
  beat.set_activated_fraction(activated_fraction_);
  if (activated_fraction_ == 0) return beat;
  beat.set_total_activation_ms(last_ms_ - first_ms_);
  std::vector<float> durations;
  std::vector<float> velocities;
  std::size_t activated_count = 0;
  for (const std::int64_t slot : sample_tissue_cells(grid_, kSampleCellCount)) {
    activated_count += !std::isnan(activation_ms_[slot]);
    if (!std::isnan(repolarisation_ms_[slot]))
      durations.push_back(repolarisation_ms_[slot] - activation_ms_[slot]);
    if (const float velocity = compute_cell_velocity(slot); !std::isnan(velocity))
      velocities.push_back(velocity);
  }
  // Require 90% of the activated cells to have repolarised; otherwise the median is biased towards short
  // durations.
  if (!durations.empty() && 10 * durations.size() >= 9 * activated_count)
    beat.set_median_apd90_ms(*compute_median(durations));
  if (const auto velocity = compute_median(velocities)) beat.set_median_velocity_m_per_s(*velocity);
  return beat;
}

}  // namespace gheart::simulation
