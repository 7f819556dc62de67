#pragma once

#include "kernels/cells/models/ten_tusscher.hpp"

namespace gheart::models {

/// Voltage-dependent rates of ToR-ORd.
struct TorordRates {
  static constexpr double kFaraday = 96485, kThermalMv = 8314.0 * 310 / kFaraday;
  static constexpr VoltageRange kVoltageRange = kDefaultVoltages;
  /// Variant 1 has the epicardial recovery of I_to.
  static constexpr int kVariantCount = 2;

  /// Fractions of two Markov states that are transferred to each other in one step.
  template <class T>
  struct MarkovTransition {
    T forward, backward;
    GHEART_KERNEL void apply(T& from, T& to) const {
      const T net_flux = forward * from - backward * to;
      from = from - net_flux;
      to = to + net_flux;
    }
  };

  template <class T>
  struct Rates {
    Gate<T> m, h;
    T hp_inf, j_fraction, jp_fraction, ml_inf, hl_inf, hlp_inf;
    Gate<T> a;
    T ap_inf, i_inf, if_fraction, is_fraction, ifp_fraction, isp_fraction, i_fast_weight;
    Gate<T> d;
    T f_inf, ff_fraction, fs_fraction, fcaf_fraction, fcas_fraction, ffp_fraction, fcafp_fraction,
        fca_fast_weight, jca_inf;
    Gate<T> xs1;
    T xs2_fraction, kb_open;
    MarkovTransition<T> c3_c2, c2_c1, c1_open, c1_inactive, open_inactive;
    /// Goldman fluxes of monovalent and divalent ions, per mM of intracellular and extracellular
    /// concentration.
    T monovalent_out, monovalent_in, divalent_out, divalent_in;
    T exchange_in, exchange_out, exchange_calcium, pump_in, pump_out;
  };

  static Rates<double> compute_rates(double v, double dt, int variant) {
    using std::exp;
    const auto compute_fraction = [&](double tau_ms) { return compute_step_fraction(dt, tau_ms); };
    const auto make_transition = [&](double forward, double backward) {
      const double effective_dt = compute_fraction(1 / (forward + backward)) / (forward + backward);
      return MarkovTransition<double>{forward * effective_dt, backward * effective_dt};
    };
    const double u = v / kThermalMv, tau_j = TenTusscher::compute_tau_j(v);
    const double epicardial_factor = variant == 1 ? 1 - 0.95 * falling_sigmoid((v + 70) / 5) : 1;
    const double tau_if =
        epicardial_factor * (4.562 + 1 / (0.3933 * exp(-(v + 100) / 100) + 0.08004 * exp((v + 50) / 16.59)));
    const double tau_is =
        epicardial_factor *
        (23.62 + 1 / (0.001416 * exp(-(v + 96.52) / 59.05) + 1.78e-8 * exp((v + 114.1) / 8.079)));
    const double camk_tau_factor = (1.354 + 1e-4 / (exp((v - 167.4) / 15.89) + exp(-(v - 12.23) / 0.2154))) *
                                   (1 - 0.5 * falling_sigmoid((v + 70) / 20));
    const double tau_ff = 7 + 1 / (0.009 * std::cosh((v + 20) / 10)),
                 tau_fcaf = 7 + 1 / (0.08 * std::cosh((v - 4) / 7));
    const double opening_rate = 0.0578 * exp(0.971 * u), closing_rate = 0.349e-3 * exp(-1.062 * u);
    const double inactivation_rate = 0.2533 * exp(0.5953 * u), recovery_rate = 0.06525 * exp(-0.8209 * u),
                 direct_inactivation_rate = 0.52e-4 * exp(1.525 * u);
    return {
        .m = make_gate(
            square(falling_sigmoid(-(v + 56.86) / 9.03)),
            0.1292 * exp(-square((v + 45.79) / 15.54)) + 0.06487 * exp(-square((v - 4.823) / 51.12)), dt),
        .h = make_gate(square(falling_sigmoid((v + 71.55) / 7.43)), TenTusscher::compute_tau_h(v), dt),
        .hp_inf = square(falling_sigmoid((v + 77.55) / 7.43)),
        .j_fraction = compute_fraction(tau_j),
        .jp_fraction = compute_fraction(1.46 * tau_j),
        .ml_inf = falling_sigmoid(-(v + 42.85) / 5.264),
        .hl_inf = falling_sigmoid((v + 87.61) / 7.488),
        .hlp_inf = falling_sigmoid((v + 93.81) / 7.488),
        .a = make_gate(falling_sigmoid(-(v - 14.34) / 14.82),
                       1.0515 / (falling_sigmoid(-(v - 18.4099) / 29.3814) / 1.2089 +
                                 3.5 * falling_sigmoid((v + 100) / 29.3814)),
                       dt),
        .ap_inf = falling_sigmoid(-(v - 24.34) / 14.82),
        .i_inf = falling_sigmoid((v + 43.94) / 5.711),
        .if_fraction = compute_fraction(tau_if),
        .is_fraction = compute_fraction(tau_is),
        .ifp_fraction = compute_fraction(camk_tau_factor * tau_if),
        .isp_fraction = compute_fraction(camk_tau_factor * tau_is),
        .i_fast_weight = falling_sigmoid((v - 213.6) / 151.2),
        .d = make_gate(std::fmin(1, 1.0763 * exp(-1.007 * exp(-0.0829 * v))),
                       0.6 + 1 / (exp(-0.05 * (v + 6)) + exp(0.09 * (v + 14))), dt),
        .f_inf = falling_sigmoid((v + 19.58) / 3.696),
        .ff_fraction = compute_fraction(tau_ff),
        .fs_fraction = compute_fraction(1000 + 1 / (3.5e-5 * (exp(-(v + 5) / 4) + exp((v + 5) / 6)))),
        .fcaf_fraction = compute_fraction(tau_fcaf),
        .fcas_fraction = compute_fraction(100 + 1 / (1.2e-4 * (exp(-v / 3) + exp(v / 7)))),
        .ffp_fraction = compute_fraction(2.5 * tau_ff),
        .fcafp_fraction = compute_fraction(2.5 * tau_fcaf),
        .fca_fast_weight = 0.3 + 0.6 * falling_sigmoid((v - 10) / 10),
        .jca_inf = falling_sigmoid((v + 18.08) / 2.7916),
        .xs1 = make_gate(falling_sigmoid(-(v + 11.6) / 8.932),
                         817.3 + 1 / (2.326e-4 * exp((v + 48.28) / 17.8) + 0.001292 * exp(-(v + 210) / 230)),
                         dt),
        .xs2_fraction = compute_fraction(1 / (0.01 * exp((v - 50) / 20) + 0.0193 * exp(-(v + 66.54) / 31))),
        .kb_open = falling_sigmoid(-(v - 10.8968) / 23.9871),
        .c3_c2 = make_transition(0.1161 * exp(0.299 * u), 0.2442 * exp(-1.604 * u)),
        .c2_c1 = make_transition(0.154375, 0.1911),
        .c1_open = make_transition(opening_rate, closing_rate),
        .c1_inactive = make_transition(
            direct_inactivation_rate,
            closing_rate * recovery_rate * direct_inactivation_rate / (opening_rate * inactivation_rate)),
        .open_inactive = make_transition(inactivation_rate, recovery_rate),
        .monovalent_out = kFaraday * bernoulli(-u),
        .monovalent_in = kFaraday * bernoulli(u),
        .divalent_out = 2 * kFaraday * bernoulli(-2 * u),
        .divalent_in = 2 * kFaraday * bernoulli(2 * u),
        .exchange_in = exp(0.5224 * u) / 88.12,
        .exchange_out = exp(-0.5224 * u) / 88.12,
        .exchange_calcium = 6e4 * exp(-0.167 * u),
        .pump_in = exp(0.155 * u / 3) / 9.073,
        .pump_out = exp(-1.155 * u / 3) / 27.78};
  }
};

}  // namespace gheart::models
