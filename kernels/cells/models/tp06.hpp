#pragma once

#include "kernels/cells/models/ten_tusscher.hpp"

namespace gheart::models {

/// The model of ten Tusscher and Panfilov 2006, following its CellML definition.
struct Tp06 : TenTusscher {
  static constexpr const char* kName = "tp06";

  enum State { kF2 = kSharedStateCount, kFCass, kCaSs, kRyr, kNaCarry, kKCarry, kStateCount };
  static constexpr std::array kStateNames{"m",       "h",      "j",  "Xr1",   "Xr2",      "Xs",
                                          "r",       "s",      "d",  "f",     "Ca_i_mM",  "Ca_SR_mM",
                                          "Na_i_mM", "K_i_mM", "f2", "fCass", "Ca_ss_mM", "R_prime"};

  struct Parameters {
    SharedParameters shared;
    /// Scales tau_f above 0 mV. The paper's restitution parameter sets vary this factor.
    double tau_f_factor;
  };
  static constexpr std::array kParameterNames{
      "g_na",  "g_cal",  "g_kr",   "g_ks",   "g_k1",    "g_to",    "g_pca",       "g_pk",
      "g_nak", "g_naca", "g_katp", "k_o_mM", "na_o_mM", "ca_o_mM", "endocardial", "tau_f_factor"};

  static Membrane make_default_membrane(CellType type) {
    const bool is_endo = type == CellType::kEndo, is_mid = type == CellType::kMid;
    Membrane cell;
    cell.parameters = {14.838,
                       3.98e-5,
                       0.153,
                       is_mid ? 0.098 : 0.392,
                       5.405,
                       is_endo ? 0.073 : 0.294,
                       0.1238,
                       0.0146,
                       2.724,
                       1000,
                       0,
                       5.4,
                       140,
                       2,
                       is_endo ? 1.0 : 0.0,
                       1};
    if (is_endo) {
      cell.voltage_mv = -86.709;
      cell.states = {0.00155, 0.7573,  0.7225, 0.00448, 0.476, 0.0087, 2.235e-8, 0.3212,  3.164e-5,
                     0.8009,  0.00013, 3.715,  10.355,  138.4, 0.9778, 0.9953,   0.00036, 0.9068};
    } else if (is_mid) {
      cell.voltage_mv = -85.423;
      cell.states = {0.00165, 0.749,    0.6788, 0.0165, 0.473,  0.0174, 2.347e-8, 0.999998, 3.288e-5,
                     0.7026,  0.000153, 4.272,  10.132, 138.52, 0.9526, 0.9942,   0.00042,  0.8978};
    } else {
      cell.voltage_mv = -85.23;
      cell.states = {0.00172, 0.7444,   0.7045, 0.00621, 0.4712, 0.0095, 2.42e-8, 0.999998, 3.373e-5,
                     0.7888,  0.000126, 3.64,   8.604,   136.89, 0.9755, 0.9953,  0.00036,  0.9073};
    }
    return cell;
  }

  static Constants<double> compute_constants(const Parameters& p) {
    return compute_shared_constants(p.shared, p.tau_f_factor);
  }

  template <class T>
  struct Rates {
    SharedRates<T> shared;
    /// Steady state of f, and dt / tau_f before `tau_f_factor` is applied.
    T f_inf, dt_over_tau_f;
    Gate<T> f2;
    /// Goldman flux of I_CaL per mM of Ca_ss and of Ca_o.
    T cal_out, cal_in;
  };

  static Rates<double> compute_rates(double v, double dt, int variant) {
    using std::exp;
    const double tau_xs =
        1400 * std::sqrt(falling_sigmoid((5 - v) / 6)) * falling_sigmoid((v - 35) / 15) + 80;
    const double tau_f = 1102.5 * exp(-square(v + 27) / 225) + 200 * falling_sigmoid((13 - v) / 10) +
                         180 * falling_sigmoid((v + 30) / 10) + 20;
    const double tau_f2 = 562 * exp(-square(v + 27) / 240) + 31 * falling_sigmoid((25 - v) / 10) +
                          80 * falling_sigmoid((v + 30) / 10);
    const double reduced_voltage = 2 * (v - 15) / kThermalMv;
    return {.shared = compute_shared_rates(v, dt, variant, tau_xs, -8),
            .f_inf = falling_sigmoid((v + 20) / 7),
            .dt_over_tau_f = dt / tau_f,
            .f2 = make_gate(0.67 * falling_sigmoid((v + 35) / 7) + 0.33, tau_f2, dt),
            .cal_out = 2 * kFaraday * 0.25 * bernoulli(-reduced_voltage),
            .cal_in = 2 * kFaraday * bernoulli(reduced_voltage)};
  }

  template <class T>
  GHEART_KERNEL static T step(StateView<T> s, T v, const Rates<T>& r, const Constants<T>& c, T dt,
                              T stimulus_mv) {
    constexpr double kSubspaceVolume = 5.468e-5, kTransferRate = 0.0038;
    constexpr double kSubspaceFlux = kCapacitance / (2 * kSubspaceVolume * kFaraday);
    const SharedCurrents<T> shared = step_shared_currents(s, kNaCarry, v, r.shared, c, dt, stimulus_mv);
    const T ca = s[kCa], ca_sr = s[kCaSr], ca_ss = s[kCaSs];

    // tau_f >= 20 ms, so two Taylor terms suffice for 1 - e^(-dt / tau_f).
    const T dt_over_tau_f = T::select(v > 0.0, r.dt_over_tau_f * c.inverse_tau_f_factor, r.dt_over_tau_f);
    // With q = 1 + (Ca_ss / 0.05)^2, fCass has steady state 0.6 / q + 0.4 and time constant 80 / q + 2 ms. It
    // is integrated with the trapezoidal rule.
    const T q = 1.0 + 400.0 * square(ca_ss), f_cass = s[kFCass];
    const T cal_permeability =
        c.g_cal * s.relax(kD, r.shared.d) *
        s.relax(kF, r.f_inf, dt_over_tau_f * (1.0 - 0.5 * dt_over_tau_f)) * s.relax(kF2, r.f2) *
        s.set(kFCass, f_cass + dt * (0.6 + q * (0.4 - f_cass)) / (80.0 + q * (2.0 + 0.5 * dt)));
    const T i_cal = cal_permeability * (r.cal_out * ca_ss - r.cal_in * c.ca_o);

    const T k_casr = 2.5 - 1.5 * square(ca_sr) / (square(ca_sr) + 2.25);
    const T r_prime = s[kRyr];
    const T trigger =
        square(ca_ss) * s.set(kRyr, r_prime + dt * (0.005 - r_prime * (0.005 + 0.045 * k_casr * ca_ss)));
    const T release_rate = 0.102 * trigger / (0.4 * k_casr + square(ca_ss));

    // The subspace time constant is below 1 ms, so the step is implicit in Ca_ss. The fluxes then use the
    // updated Ca_ss, which conserves calcium.
    const T reticulum_rate = release_rate * (kReticulumVolume / kSubspaceVolume);
    constexpr double kCytosolTransferRate = kTransferRate * kCytosolVolume / kSubspaceVolume;
    const T inflow =
        reticulum_rate * (ca_sr - ca_ss) - kCytosolTransferRate * (ca_ss - ca) - kSubspaceFlux * i_cal;
    const T squared = square(ca_ss + 0.00025), scaled_dt = dt * squared;
    const T new_ss = s.set(
        kCaSs, ca_ss + scaled_dt * inflow /
                           (squared + 0.4 * 0.00025 + scaled_dt * (reticulum_rate + kCytosolTransferRate)));

    const T net_uptake = 0.006375 * compute_uptake_saturation(ca) - 0.00036 * (ca_sr - ca);
    s.set(kCaSr, ca_sr + dt * compute_free_fraction(ca_sr, 10, 0.3) *
                             (net_uptake - release_rate * (ca_sr - new_ss)));
    s.set(kCa, ca + dt * compute_free_fraction(ca, 0.2, 0.001) *
                        (kTransferRate * (new_ss - ca) - (kReticulumVolume / kCytosolVolume) * net_uptake -
                         0.5 * kFluxPerCurrent * shared.calcium));
    return shared.total + i_cal;
  }
};

}  // namespace gheart::models
