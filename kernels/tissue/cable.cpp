#include "kernels/tissue/cable.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "kernels/cells/activation.hpp"
#include "kernels/cells/cell_batch.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/flush_denormals.hpp"
#include "kernels/core/memoization_cache.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/tissue/tissue.hpp"

namespace gheart {
namespace {

/// Relaxes a membrane to rest. Its state may be inconsistent with its parameters, e.g. just after K_o is
/// raised, but a wave reaches equilibrated cells.
Membrane equilibrate_membrane(Membrane membrane) {
  const FlushDenormals flush_denormals;
  CellBatch<float> cell({&membrane, 1});
  for (int step = 0; step < 300; ++step) cell.step(0.5);
  cell.copy_to_membrane(0, membrane);
  return membrane;
}

/// Length in cells of the optional long-range links.
constexpr int kFarLinkDistance = 3;

/// Simulates a cable with the solver's scheme, with its first cells clamped at a depolarised voltage. Returns
/// the lag in ms, or 0 on conduction block.
double measure_lag_ms(const Membrane& membrane, double weight, double dt_ms, double far_weight = 0) {
  constexpr float kThresholdMv = kActivationMv, kClampMv = 20;
  constexpr double kTimeoutMs = 60;
  // The wave is steady after about 7 length scales, and is affected by the far end within 2.
  const int length_scale =
      static_cast<int>(std::lround(std::sqrt(weight + kFarLinkDistance * kFarLinkDistance * far_weight))) +
      (far_weight > 0 ? 1 : 0);
  const int first_cell = 6 + 7 * length_scale, last_cell = first_cell + 6 + 3 * length_scale,
            cell_count = last_cell + 4 + 2 * length_scale;
  int substep_count = 1;
  while (4 * (weight + far_weight) * dt_ms / substep_count > 1.8) substep_count *= 2;
  const auto substep_ms = static_cast<float>(dt_ms / substep_count),
             near_coupling = static_cast<float>(weight), far_coupling = static_cast<float>(far_weight);

  const FlushDenormals flush_denormals;
  CellBatch<float> cells({&membrane, 1}, cell_count);
  float* const v = cells.get_voltage_mv();
  std::vector<float> padded(cell_count + 2 * kFarLinkDistance);
  float* const previous_mv = &padded[kFarLinkDistance];
  std::vector<double> activation_ms{0, 0};
  for (std::int64_t step = 0; static_cast<double>(step) * dt_ms < activation_ms.back() + kTimeoutMs; ++step) {
    cells.step_reaction(dt_ms);
    for (int substep = 0; substep < substep_count; ++substep) {
      const double now_ms = static_cast<double>(step) * dt_ms + substep * double{substep_ms};
      if (std::ssize(activation_ms) < 4 + 2 * length_scale) v[0] = v[1] = kClampMv;
      std::fill_n(padded.begin(), kFarLinkDistance, v[0]);
      std::fill_n(std::copy(v, v + cell_count, previous_mv), kFarLinkDistance, v[cell_count - 1]);
      for (int i = 0; i < cell_count; ++i) {
        v[i] += substep_ms * (near_coupling * (previous_mv[i - 1] + previous_mv[i + 1] - 2 * previous_mv[i]) +
                              far_coupling * (previous_mv[i - kFarLinkDistance] +
                                              previous_mv[i + kFarLinkDistance] - 2 * previous_mv[i]) -
                              cells.get_currents()[i]);
      }
      for (std::size_t next_index = activation_ms.size(); v[next_index] >= kThresholdMv; ++next_index) {
        activation_ms.push_back(now_ms + substep_ms * (kThresholdMv - previous_mv[next_index]) /
                                             (v[next_index] - previous_mv[next_index]));
        if (std::ssize(activation_ms) > last_cell)
          return std::max(0.0,
                          (activation_ms[last_cell] - activation_ms[first_cell]) / (last_cell - first_cell));
      }
    }
  }
  return 0;
}

/// The error is O(h^2) + O(dt), so halving h and quartering dt allows Richardson extrapolation.
double compute_converged_speed_factor(const Membrane& membrane) {
  const double coarse = measure_lag_ms(membrane, 25, 1.0 / 128),
               fine = measure_lag_ms(membrane, 100, 1.0 / 512);
  return coarse > 0 && fine > 0 ? (4 / (10 * fine) - 1 / (5 * coarse)) / 3 : 0;
}

/// A membrane and the time step in ms.
using MembraneKey = std::pair<Membrane, double>;

/// The model index, and the lags for strong and weak links quantised to about 1% and 4%.
using ConductionSignature = std::array<long, 3>;
ConductionSignature compute_signature(const Membrane& membrane, double dt_ms) {
  static MemoizationCache<MembraneKey, ConductionSignature> cache(1 << 16);
  return cache.get_or_compute({membrane, dt_ms}, [&] {
    const Membrane resting = equilibrate_membrane(membrane);
    const auto quantise_lag = [&](double weight, double bin_width) {
      return std::lround(std::log(1e-9 + measure_lag_ms(resting, weight, dt_ms)) / bin_width);
    };
    return ConductionSignature{membrane.model_index, quantise_lag(1, 0.01), quantise_lag(0.06, 0.04)};
  });
}

}  // namespace

Cable::Cable(const Membrane& membrane, double dt_ms)
    : speed_factor_(compute_converged_speed_factor(membrane)) {
  tabulate_lags(membrane, dt_ms);
  if (is_conducting()) measure_mixing_loss(membrane, dt_ms);
}

void Cable::tabulate_lags(const Membrane& membrane, double dt_ms) {
  // Near conduction block the lag grows rapidly while w barely changes. The table ends before -d ln(w) / d
  // ln(lag) falls below this value.
  constexpr double kMinSlope = 0.35;
  for (double weight = 64, ratio = 1.5; speed_factor_ > 0 && weight > 1e-4; weight /= ratio) {
    const double lag_ms = measure_lag_ms(membrane, weight, dt_ms);
    if (lag_ms == 0) break;
    const double log_lag = std::log(lag_ms), log_resistance = -std::log(weight);
    if (!log_lags_.empty()) {
      if (log_lag <= log_lags_.back()) continue;
      const double slope = (log_resistance - log_resistances_.back()) / (log_lag - log_lags_.back());
      if (slope < kMinSlope) break;
      ratio = std::exp(std::min(0.4, 0.15 * slope * slope + 0.02));
    }
    log_lags_.push_back(log_lag);
    log_resistances_.push_back(log_resistance);
  }
  for (std::size_t i = 0; i < log_lags_.size(); ++i) {
    const std::size_t next_index = std::min(i + 1, log_lags_.size() - 1);
    slopes_.push_back(i == 0 ? 2
                             : std::min(2.0, (log_resistances_[next_index] - log_resistances_[i - 1]) /
                                                 (log_lags_[next_index] - log_lags_[i - 1])));
  }
}

/// Averages over trials with equal contributions from near and far links, at the lags where conduction
/// becomes saltatory.
void Cable::measure_mixing_loss(const Membrane& membrane, double dt_ms) {
  int trial_count = 0;
  for (std::size_t i = 0; i < slopes_.size(); ++i) {
    if (slopes_[i] > 1.85 || slopes_[i] < 1.4) continue;
    const double target_lag_ms = std::exp(log_lags_[i]);
    const double near_weight = 0.5 / get_link_response(target_lag_ms).resistance,
                 far_weight = 0.5 / get_link_response(kFarLinkDistance * target_lag_ms).resistance;
    const double lag_ms = measure_lag_ms(membrane, near_weight, dt_ms, far_weight);
    const LinkResponse near_response = get_link_response(lag_ms),
                       far_response = get_link_response(kFarLinkDistance * lag_ms);
    const double excess = near_weight * near_response.resistance + far_weight * far_response.resistance - 1;
    const double variance =
        (near_response.slope - far_response.slope) * (near_response.slope - far_response.slope) / 4;
    if (excess > 0 && variance > 0.01) mixing_loss_ += (excess / variance - mixing_loss_) / ++trial_count;
  }
}

Cable::LinkResponse Cable::get_link_response(double lag_ms) const {
  const double x = std::log(lag_ms + 1e-12);
  const auto upper_index =
      static_cast<std::size_t>(std::ranges::upper_bound(log_lags_, x) - log_lags_.begin());
  if (upper_index == 0) return {std::exp(log_resistances_[0] + 2 * (x - log_lags_[0])), 2};
  if (upper_index == log_lags_.size()) return {std::exp(log_resistances_.back()), slopes_.back()};
  const double fraction =
      (x - log_lags_[upper_index - 1]) / (log_lags_[upper_index] - log_lags_[upper_index - 1]);
  return {std::exp(std::lerp(log_resistances_[upper_index - 1], log_resistances_[upper_index], fraction)),
          std::lerp(slopes_[upper_index - 1], slopes_[upper_index], fraction)};
}

std::vector<std::shared_ptr<const Cable>> get_cables(std::span<const Membrane> membranes, double dt_ms,
                                                     int thread_count) {
  static MemoizationCache<MembraneKey, std::shared_ptr<const Cable>> cache(1 << 12);
  const std::int64_t membrane_count = std::ssize(membranes);
  std::vector<ConductionSignature> signatures(membrane_count);
  if (membrane_count > 1)
    parallel_for(membrane_count, thread_count,
                 [&](std::int64_t i) { signatures[i] = compute_signature(membranes[i], dt_ms); });
  std::map<ConductionSignature, std::int64_t> representatives;
  for (std::int64_t i = 0; i < membrane_count; ++i) representatives.emplace(signatures[i], i);
  std::vector<std::shared_ptr<const Cable>> cables(membrane_count);
  parallel_for(membrane_count, thread_count, [&](std::int64_t i) {
    if (representatives.at(signatures[i]) != i) return;
    cables[i] = cache.get_or_compute({membranes[i], dt_ms}, [&] {
      return std::make_shared<const Cable>(equilibrate_membrane(membranes[i]), dt_ms);
    });
  });
  for (std::int64_t i = 0; i < membrane_count; ++i) cables[i] = cables[representatives.at(signatures[i])];
  return cables;
}

double compute_diffusivity_for_velocity(const Membrane& membrane, double velocity_m_per_s) {
  static MemoizationCache<Membrane, double> cache(1 << 12);
  const double factor = cache.get_or_compute(
      membrane, [&] { return compute_converged_speed_factor(equilibrate_membrane(membrane)); });
  if (factor <= 0)
    throw InputError(
        std::format("cannot set a velocity of {:g} m/s: the cells do not propagate an action potential; "
                    "specify a conductivity instead",
                    velocity_m_per_s));
  return velocity_m_per_s * velocity_m_per_s / (factor * factor);
}

}  // namespace gheart
