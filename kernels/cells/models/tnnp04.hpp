#pragma once

#include "kernels/cells/models/ten_tusscher.hpp"

namespace gheart::models {

/// The model of ten Tusscher, Noble, Noble and Panfilov 2004, following its CellML definition. The authors'
/// code differs in tau_f and in the voltage above which fCa and g cannot increase, and its action potentials
/// are 5 to 9 ms longer.
struct Tnnp04 : TenTusscher {
  static constexpr const char* kName = "tnnp04";

  enum State { kFCa = kSharedStateCount, kG, kNaCarry, kKCarry, kStateCount };
  static constexpr std::array kStateNames{"m", "h", "j",       "Xr1",      "Xr2",     "Xs",     "r",   "s",
                                          "d", "f", "Ca_i_mM", "Ca_SR_mM", "Na_i_mM", "K_i_mM", "fCa", "g"};

  using Parameters = SharedParameters;
  static constexpr std::array kParameterNames{"g_na",   "g_cal",  "g_kr",    "g_ks",    "g_k1",
                                              "g_to",   "g_pca",  "g_pk",    "g_nak",   "g_naca",
                                              "g_katp", "k_o_mM", "na_o_mM", "ca_o_mM", "endocardial"};

  static Membrane make_default_membrane(CellType type) {
    const bool is_endo = type == CellType::kEndo;
    return {.parameters = {14.838, 1.75e-4, 0.096, type == CellType::kMid ? 0.062 : 0.245, 5.405,
                           is_endo ? 0.073 : 0.294, 0.825, 0.0146, 1.362, 1000, 0, 5.4, 140, 2,
                           is_endo ? 1.0 : 0.0},
            .voltage_mv = -86.2,
            .states = {0, 0.75, 0.75, 0, 1, 0, 0, 1, 0, 1, 0.0002, 0.2, 11.6, 138.3, 1, 1}};
  }

  static Constants<double> compute_constants(const Parameters& p) { return compute_shared_constants(p, 1); }

  template <class T>
  struct Rates {
    SharedRates<T> shared;
    Gate<T> f;
    /// Rush-Larsen step fraction of fCa and g, which both have a time constant of 2 ms.
    T calcium_gate_fraction;
    /// Goldman flux of I_CaL per mM of Ca_i and of Ca_o.
    T cal_out, cal_in;
  };

  static Rates<double> compute_rates(double v, double dt, int variant) {
    const double tau_xs = 1100 * std::sqrt(falling_sigmoid((-10 - v) / 6)) * falling_sigmoid((v - 60) / 20);
    const double tau_f = 1125 * std::exp(-square(v + 27) / 240) + 80 + 165 * falling_sigmoid((25 - v) / 10);
    const double reduced_voltage = 2 * v / kThermalMv;
    return {.shared = compute_shared_rates(v, dt, variant, tau_xs, -5),
            .f = make_gate(falling_sigmoid((v + 20) / 7), tau_f, dt),
            .calcium_gate_fraction = compute_step_fraction(dt, 2),
            .cal_out = 2 * kFaraday * bernoulli(-reduced_voltage),
            .cal_in = 2 * kFaraday * 0.341 * bernoulli(reduced_voltage)};
  }

  template <class T>
  GHEART_KERNEL static T step(StateView<T> s, T v, const Rates<T>& r, const Constants<T>& c, T dt,
                              T stimulus_mv) {
    const SharedCurrents<T> shared = step_shared_currents(s, kNaCarry, v, r.shared, c, dt, stimulus_mv);
    const T ca = s[kCa], ca_sr = s[kCaSr];

    // Both exponentials of fCa are powers of e^(Ca_i / 0.0008).
    const T slow_exponential = exp(min(ca, 0.008) * 1250.0),
            fast_exponential = square(square(square(slow_exponential)));
    const T f_ca_inf = (1.0 / (1.0 + square(square(square(min(ca * (1 / 0.000325), 100.0))))) +
                        0.1 / (1.0 + 0.006737946999 * fast_exponential) +
                        0.2 / (1.0 + 0.391605626677 * slow_exponential) + 0.23) *
                       (1 / 1.46);
    const T ratio = min(ca * (1 / 0.00035), 100.0), squared = square(ratio);
    const T g_inf = 1.0 / (1.0 + T::select(ratio < 1.0, cube(squared), square(square(square(squared)))));
    const auto is_depolarised = v > -60.0;
    const T f_ca =
        s.relax(kFCa, T::select(is_depolarised, min(f_ca_inf, s[kFCa]), f_ca_inf), r.calcium_gate_fraction);
    const T g = s.relax(kG, T::select(is_depolarised, min(g_inf, s[kG]), g_inf), r.calcium_gate_fraction);

    const T d = s.relax(kD, r.shared.d);
    const T i_cal = c.g_cal * d * s.relax(kF, r.f) * f_ca * (r.cal_out * ca - r.cal_in * c.ca_o);
    const T release = (0.016464 * square(ca_sr) / (0.0625 + square(ca_sr)) + 0.008232) * d * g;
    const T net_release = release + 8e-5 * (ca_sr - ca) - 0.000425 * compute_uptake_saturation(ca);
    s.set(kCaSr, ca_sr - dt * compute_free_fraction(ca_sr, 10, 0.3) * (kCytosolVolume / kReticulumVolume) *
                             net_release);
    s.set(kCa, ca + dt * compute_free_fraction(ca, 0.15, 0.001) *
                        (net_release - 0.5 * kFluxPerCurrent * (shared.calcium + i_cal)));
    return shared.total + i_cal;
  }
};

}  // namespace gheart::models
