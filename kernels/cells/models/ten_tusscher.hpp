#pragma once

#include "kernels/cells/models/model_helpers.hpp"

// Equations common to the human ventricular models of ten Tusscher et al. 2004
// (doi:10.1152/ajpheart.00794.2003) and ten Tusscher and Panfilov 2006 (doi:10.1152/ajpheart.00109.2006): all
// sodium and potassium currents, and all calcium currents except the L-type.
namespace gheart::models {

struct TenTusscher {
  static constexpr double kFaraday = 96485.3415;
  static constexpr double kThermalMv = 8314.472 * 310 / kFaraday;
  static constexpr double kCapacitance = 0.185, kCytosolVolume = 0.016404, kReticulumVolume = 0.001094;
  /// Cytosolic concentration change in mM/ms per A/F of monovalent current.
  static constexpr double kFluxPerCurrent = kCapacitance / (kCytosolVolume * kFaraday);

  static constexpr VoltageRange kVoltageRange = kDefaultVoltages;
  /// Variant 1 has the endocardial inactivation of I_to.
  static constexpr int kVariantCount = 2;

  enum SharedState { kM, kH, kJ, kXr1, kXr2, kXs, kR, kS, kD, kF, kCa, kCaSr, kNa, kK, kSharedStateCount };

  template <class T>
  struct SharedRates {
    Gate<T> m, h;
    T j_fraction;
    Gate<T> xr1, xr2, xs, r, s, d;
    T plateau_open, pump;
    /// Coefficients of Na_i^3 Ca_o and Na_o^3 Ca_i in I_NaCa.
    T exchange_in, exchange_out;
  };

  struct SharedParameters {
    double g_na, g_cal, g_kr, g_ks, g_k1, g_to, g_pca, g_pk, g_nak, g_naca, g_katp, k_o, na_o, ca_o,
        endocardial;
  };

  template <class T>
  struct Constants {
    T variant, g_na, g_cal, g_kr, g_ks, g_k1, g_to, g_pca, g_pk, g_nak, g_katp, exchange_in, exchange_out;
    /// (RT/F) ln of the extracellular concentration in each Nernst potential, in mV.
    T outer_k, outer_ks, outer_na, outer_ca;
    T ca_o, inverse_tau_f_factor;
  };

  static Constants<double> compute_shared_constants(const SharedParameters& p, double tau_f_factor) {
    const double sqrt_k_ratio = std::sqrt(p.k_o / 5.4);
    const double exchange = p.g_naca / ((cube(87.5) + cube(p.na_o)) * (1.38 + p.ca_o));
    return {.variant = p.endocardial > 0 ? 1.0 : 0.0,
            .g_na = p.g_na,
            .g_cal = p.g_cal,
            .g_kr = p.g_kr * sqrt_k_ratio,
            .g_ks = p.g_ks,
            .g_k1 = p.g_k1 * sqrt_k_ratio,
            .g_to = p.g_to,
            .g_pca = p.g_pca,
            .g_pk = p.g_pk,
            .g_nak = p.g_nak * p.k_o / (p.k_o + 1),
            .g_katp = compute_katp_conductance(p.g_katp, p.k_o),
            .exchange_in = exchange * p.ca_o,
            .exchange_out = exchange * 2.5 * cube(p.na_o),
            .outer_k = kThermalMv * std::log(p.k_o),
            .outer_ks = kThermalMv * std::log(p.k_o + 0.03 * p.na_o),
            .outer_na = kThermalMv * std::log(p.na_o),
            .outer_ca = 0.5 * kThermalMv * std::log(p.ca_o),
            .ca_o = p.ca_o,
            .inverse_tau_f_factor = 1 / tau_f_factor};
  }

  static double compute_tau_h(double v) {
    using std::exp;
    return 1 / (v < -40 ? 0.057 * exp(-(v + 80) / 6.8) + 2.7 * exp(0.079 * v) + 3.1e5 * exp(0.3485 * v)
                        : 0.77 / 0.13 * falling_sigmoid(-(v + 10.66) / 11.1));
  }

  static double compute_tau_j(double v) {
    using std::exp;
    if (v >= -40) return 1 / (0.6 * exp(0.057 * v) * falling_sigmoid(-0.1 * (v + 32)));
    return 1 / ((-25428 * exp(0.2444 * v) - 6.948e-6 * exp(-0.04391 * v)) * (v + 37.78) *
                    falling_sigmoid(0.311 * (v + 79.23)) +
                0.02424 * exp(-0.01052 * v) * falling_sigmoid(-0.1378 * (v + 40.14)));
  }

  /// `tau_xs` (time constant of Xs) and `d_half_mv` (half-activation voltage of d) differ between the two
  /// models.
  static SharedRates<double> compute_shared_rates(double v, double dt, int variant, double tau_xs,
                                                  double d_half_mv) {
    using std::exp;
    const double tau_m = falling_sigmoid((-60 - v) / 5) * 0.1 *
                         (falling_sigmoid((v + 35) / 5) + falling_sigmoid((v - 50) / 200));
    const double tau_d = (1.4 * falling_sigmoid((-35 - v) / 13) + 0.25) * 1.4 * falling_sigmoid((v + 5) / 5) +
                         falling_sigmoid((50 - v) / 20);
    const double reduced_voltage = v / kThermalMv, saturation = 1 + 0.1 * exp(-0.65 * reduced_voltage);
    return {
        .m = make_gate(square(falling_sigmoid((-56.86 - v) / 9.03)), tau_m, dt),
        .h = make_gate(square(falling_sigmoid((v + 71.55) / 7.43)), compute_tau_h(v), dt),
        .j_fraction = compute_step_fraction(dt, compute_tau_j(v)),
        .xr1 = make_gate(falling_sigmoid((-26 - v) / 7),
                         450 * falling_sigmoid((-45 - v) / 10) * 6 * falling_sigmoid((v + 30) / 11.5), dt),
        .xr2 = make_gate(falling_sigmoid((v + 88) / 24),
                         3 * falling_sigmoid((-60 - v) / 20) * 1.12 * falling_sigmoid((v - 60) / 20), dt),
        .xs = make_gate(falling_sigmoid((-5 - v) / 14), tau_xs, dt),
        .r = make_gate(falling_sigmoid((20 - v) / 6), 9.5 * exp(-square(v + 40) / 1800) + 0.8, dt),
        .s = variant == 1
                 ? make_gate(falling_sigmoid((v + 28) / 5), 1000 * exp(-square(v + 67) / 1000) + 8, dt)
                 : make_gate(falling_sigmoid((v + 20) / 5),
                             85 * exp(-square(v + 45) / 320) + 5 * falling_sigmoid((v - 20) / 5) + 3, dt),
        .d = make_gate(falling_sigmoid((d_half_mv - v) / 7.5), tau_d, dt),
        .plateau_open = falling_sigmoid((25 - v) / 5.98),
        .pump = 1 / (1 + 0.1245 * exp(-0.1 * reduced_voltage) + 0.0353 * exp(-reduced_voltage)),
        .exchange_in = exp(0.35 * reduced_voltage) / saturation,
        .exchange_out = exp(-0.65 * reduced_voltage) / saturation};
  }

  /// Returns the open fraction alpha / (alpha + beta) of I_K1 at x = V - E_K, where
  ///   alpha = 0.1 / (1 + e^(0.06 (x - 200))),
  ///   beta = (3 e^(0.0002 (x + 100)) + e^(0.1 (x - 10))) / (1 + e^(-0.5 x)).
  /// Three exponentials are powers of e^(0.02 x); the fourth has a small argument and uses a Taylor series.
  template <class T>
  GHEART_KERNEL static T compute_k1_open_fraction(T x) {
    const T base = exp(min(x, 250.0) * 0.02), base_cubed = cube(base), base_fifth = base_cubed * square(base);
    const T capped = min(base_fifth, 100.0), steep = square(square(capped)) * capped;
    const T y = x * 0.0002 + 0.02, slow_term = 3.0 + y * (3.0 + y * 1.5);
    const T alpha = 0.1 + 0.1 * steep;
    return alpha /
           (alpha + steep * (1.0 + 6.1442123533e-6 * base_cubed) * (slow_term + 0.36787944117 * base_fifth));
  }

  template <class T>
  struct SharedCurrents {
    T total;
    /// The component of `total` that removes calcium from the cytosol.
    T calcium;
  };

  /// Advances the sodium and potassium gates and concentrations. `first_carry_index` is the first of the two
  /// hidden Kahan compensation states.
  template <class T>
  GHEART_KERNEL static SharedCurrents<T> step_shared_currents(StateView<T> s, int first_carry_index, T v,
                                                              const SharedRates<T>& r, const Constants<T>& c,
                                                              T dt, T stimulus_mv) {
    const T na = s[kNa], k = s[kK], ca = s[kCa];
    const T drive_k = v - c.outer_k + kThermalMv * log(k);
    const T drive_ks = v - c.outer_ks + kThermalMv * log(k + 0.03 * na);
    const T drive_na = v - c.outer_na + kThermalMv * log(na);
    const T drive_ca = v - c.outer_ca + 0.5 * kThermalMv * log(ca);

    const T sodium_conductance =
        c.g_na * cube(s.relax(kM, r.m)) * s.relax(kH, r.h) * s.relax(kJ, r.h.steady_state, r.j_fraction) +
        0.00029;
    const T gated_k_conductance = c.g_kr * s.relax(kXr1, r.xr1) * s.relax(kXr2, r.xr2) +
                                  c.g_to * s.relax(kR, r.r) * s.relax(kS, r.s) + c.g_pk * r.plateau_open +
                                  c.g_katp;
    const T i_ks = c.g_ks * square(s.relax(kXs, r.xs)) * drive_ks;
    const T i_nak = c.g_nak * r.pump * na / (na + 40.0);
    const T i_naca = c.exchange_in * r.exchange_in * cube(na) - c.exchange_out * r.exchange_out * ca;

    const T i_na = sodium_conductance * drive_na + 3.0 * (i_nak + i_naca);
    const T i_ca = 0.000592 * drive_ca + c.g_pca * ca / (ca + 0.0005) - 2.0 * i_naca;
    const T i_k =
        (gated_k_conductance + c.g_k1 * compute_k1_open_fraction(drive_k)) * drive_k + i_ks - 2.0 * i_nak;
    s.accumulate(kNa, first_carry_index, -kFluxPerCurrent * dt * i_na);
    s.accumulate(kK, first_carry_index + 1, kFluxPerCurrent * (stimulus_mv - dt * i_k));
    return {i_na + i_ca + i_k, i_ca};
  }

  /// Returns the fraction of added calcium that remains unbound, given a buffer's `capacity` and
  /// `dissociation_constant`.
  template <class T>
  GHEART_KERNEL static T compute_free_fraction(T calcium, double capacity, double dissociation_constant) {
    const T squared = square(calcium + dissociation_constant);
    return squared / (squared + capacity * dissociation_constant);
  }

  /// Returns the saturation of the sarcoplasmic reticulum uptake pump.
  template <class T>
  GHEART_KERNEL static T compute_uptake_saturation(T ca) {
    return square(ca) / (square(ca) + 0.00025 * 0.00025);
  }
};

}  // namespace gheart::models
