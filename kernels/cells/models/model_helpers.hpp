#pragma once

#include <array>
#include <cmath>

#include "kernels/cells/cell_model.hpp"
#include "kernels/core/portable.hpp"
#include "kernels/grid/brick_grid.hpp"

// Building blocks for cell models; docs/cell-models.md describes the interface. Units: voltage in mV, time in
// ms, concentration in mM, current in A/F (outward positive).
namespace gheart::models {

/// Voltage grid of a model's look-up table. Tabulated functions may be discontinuous only at row boundaries,
/// and are clamped to their end values outside the range.
struct VoltageRange {
  double first_mv;
  double step_mv;
  int row_count;
};

/// -160 to +130 mV in rows of 0.25 mV.
inline constexpr VoltageRange kDefaultVoltages{-160, 0.25, 1160};

/// Rush-Larsen step of a Hodgkin-Huxley gate: x += (steady_state - x) * step_fraction.
template <class T>
struct Gate {
  T steady_state, step_fraction;
};

inline double compute_step_fraction(double dt_ms, double tau_ms) { return -std::expm1(-dt_ms / tau_ms); }
inline Gate<double> make_gate(double steady_state, double tau_ms, double dt_ms) {
  return {steady_state, compute_step_fraction(dt_ms, tau_ms)};
}

/// 1 / (1 + e^x)
inline double falling_sigmoid(double x) { return 1 / (1 + std::exp(x)); }
/// x / (e^x - 1), with the limit 1 at x = 0.
inline double bernoulli(double x) { return x == 0 ? 1 : x / std::expm1(x); }

template <class T>
GHEART_KERNEL T square(T x) {
  return x * x;
}
template <class T>
GHEART_KERNEL T cube(T x) {
  return x * x * x;
}

/// Returns the current through a large conductance at the mid-step voltage predicted from that current and
/// the stimulus. Evaluating it at the start of the step overshoots the action potential peak, to which the
/// plateau of some models is sensitive.
template <class T>
GHEART_KERNEL T compute_midstep_current(T conductance, T driving_force_mv, T dt, T stimulus_mv) {
  return conductance * (driving_force_mv + 0.5 * stimulus_mv) / (1.0 + 0.5 * dt * conductance);
}

/// Returns the I_KATP conductance in nS/pF at extracellular potassium concentration `k_o` (mM).
inline double compute_katp_conductance(double g_katp, double k_o) {
  return g_katp * std::pow(k_o / 5.4, 0.24);
}

/// View of the states of `T::kWidth` cells of a brick. Each state is stored as one row of 32 values.
template <class T>
struct StateView {
  typename T::Real* rows;

  GHEART_KERNEL T operator[](int state_index) const { return T::load(rows + state_index * kBrickCells); }
  GHEART_KERNEL T set(int state_index, T value) const {
    value.store(rows + state_index * kBrickCells);
    return value;
  }
  /// Applies a Rush-Larsen step to a gate and returns its new value.
  GHEART_KERNEL T relax(int state_index, T steady_state, T step_fraction) const {
    const T previous = (*this)[state_index];
    return set(state_index, previous + (steady_state - previous) * step_fraction);
  }
  GHEART_KERNEL T relax(int state_index, const Gate<T>& gate_step) const {
    return relax(state_index, gate_step.steady_state, gate_step.step_fraction);
  }
  /// Kahan summation: adds an `increment` that may be far below float resolution, and stores the rounding
  /// error in state `carry_index`.
  GHEART_KERNEL void accumulate(int state_index, int carry_index, T increment) const {
    const T previous = (*this)[state_index], compensated_change = increment + (*this)[carry_index];
    set(carry_index, compensated_change - (set(state_index, previous + compensated_change) - previous));
  }
};

/// Number of doubles in `Struct`, rounded up to a multiple of the load width, 4.
template <class Struct>
inline constexpr int kPaddedCount = (sizeof(Struct) / sizeof(double) + 3) / 4 * 4;

}  // namespace gheart::models
