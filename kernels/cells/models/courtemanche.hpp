#pragma once

#include "kernels/cells/models/model_helpers.hpp"

namespace gheart::models {

/// The human atrial model of Courtemanche, Ramirez and Nattel 1998 (doi:10.1152/ajpheart.1998.275.1.H301),
/// following its CellML definition. The model has one cell type, and the stimulus current does not change ion
/// concentrations.
struct Courtemanche {
  static constexpr const char* kName = "courtemanche";
  static constexpr double kFaraday = 96.4867, kThermalMv = 8.3143 * 310 / kFaraday, kCapacitancePf = 100;
  /// Compartment volumes in um^3.
  static constexpr double kCytosolVolume = 0.68 * 20100, kReleaseVolume = 0.0048 * 20100,
                          kUptakeVolume = 0.0552 * 20100;

  static constexpr VoltageRange kVoltageRange = kDefaultVoltages;
  static constexpr int kVariantCount = 1;

  enum State {
    kM,
    kH,
    kJ,
    kOa,
    kOi,
    kUa,
    kUi,
    kXr,
    kXs,
    kD,
    kF,
    kFCa,
    kU,
    kV,
    kW,
    kNa,
    kK,
    kCa,
    kCaRel,
    kCaUp,
    kNaCarry,
    kKCarry,
    kStateCount
  };
  static constexpr std::array kStateNames{"m",  "h",       "j",      "oa",      "oi",        "ua",      "ui",
                                          "xr", "xs",      "d",      "f",       "f_Ca",      "u",       "v",
                                          "w",  "Na_i_mM", "K_i_mM", "Ca_i_mM", "Ca_rel_mM", "Ca_up_mM"};

  struct Parameters {
    double g_na, g_cal, g_kr, g_ks, g_k1, g_to, g_kur, g_pca, g_nak, g_naca, g_katp, k_o, na_o, ca_o;
  };
  /// g_kur is a dimensionless scale factor, because the I_Kur conductance is voltage-dependent.
  static constexpr std::array kParameterNames{"g_na",   "g_cal",  "g_kr",    "g_ks",   "g_k1",
                                              "g_to",   "g_kur",  "g_pca",   "g_nak",  "g_naca",
                                              "g_katp", "k_o_mM", "na_o_mM", "ca_o_mM"};

  static Membrane make_default_membrane(CellType /*type*/) {
    return {
        .parameters = {7.8, 0.12375, 0.029411765, 0.12941176, 0.09, 0.1652, 1, 0.275, 0.59933874, 1600, 0,
                       5.4, 140, 1.8},
        .voltage_mv = -81.18,
        .states = {0.002908, 0.9649, 0.9775, 0.03043, 0.9992, 0.004966, 0.9986, 3.296e-5,  0.01869, 0.0001367,
                   0.9996,   0.7755, 0,      1,       0.9992, 11.17,    139,    0.0001013, 1.488,   1.488}};
  }

  template <class T>
  struct Constants {
    T variant, g_na, g_cal, g_kr, g_ks, g_k1, g_to, g_kur, g_pca, g_nak, g_katp, pump_sigma, exchange_in,
        exchange_out;
    /// (RT/zF) ln of each extracellular concentration, in mV.
    T outer_k, outer_na, outer_ca;
  };

  static Constants<double> compute_constants(const Parameters& p) {
    const double exchange = p.g_naca / ((cube(87.5) + cube(p.na_o)) * (1.38 + p.ca_o));
    return {0,
            p.g_na,
            p.g_cal,
            p.g_kr,
            p.g_ks,
            p.g_k1,
            p.g_to,
            p.g_kur,
            p.g_pca,
            p.g_nak * p.k_o / (p.k_o + 1.5),
            compute_katp_conductance(p.g_katp, p.k_o),
            std::expm1(p.na_o / 67.3) / 7,
            exchange * p.ca_o,
            exchange * cube(p.na_o),
            kThermalMv * std::log(p.k_o),
            kThermalMv * std::log(p.na_o),
            0.5 * kThermalMv * std::log(p.ca_o)};
  }

  template <class T>
  struct Rates {
    Gate<T> m, h, j, oa, oi;
    T ua_inf;
    Gate<T> ui, xr, xs, d, f, w;
    T k1_open, kr_open, kur_conductance, pump_constant, pump_sodium, exchange_in, exchange_out;
    /// Rush-Larsen step fractions for time constants of 2 and 8 ms.
    T f_ca_fraction, u_fraction;
  };

  static Rates<double> compute_rates(double v, double dt, int /*variant*/) {
    using std::exp;
    const auto make_gate_from_rates = [&](double alpha, double beta) {
      return make_gate(alpha / (alpha + beta), 1 / (alpha + beta), dt);
    };
    const bool is_below_threshold = v < -40;
    const double oa_rate =
        0.65 / (exp(-(v + 10) / 8.5) + exp(-(v - 30) / 59)) + 0.65 / (2.5 + exp((v + 82) / 17));
    const double oi_rate = 1 / (18.53 + exp((v + 113.7) / 10.95)) + 1 / (35.56 + exp(-(v + 1.26) / 7.44));
    const double ui_rate = 1 / (21 + exp(-(v - 185) / 28)) + exp((v - 158) / 16);
    const double xr_rate =
        0.0015 * bernoulli(-(v + 14.1) / 5) + 7.3898e-5 * 5.1237 * bernoulli((v - 3.3328) / 5.1237);
    const double xs_rate = 0.00068 * bernoulli(-(v - 19.9) / 17) + 0.000315 * bernoulli((v - 19.9) / 9);
    const double tau_d = falling_sigmoid(-(v + 10) / 6.24) / (0.035 * 6.24 * bernoulli(-(v + 10) / 6.24));
    const double tau_w = 1.2 / (bernoulli(-(v - 7.9) / 5) * (1 + 0.3 * exp(-(v - 7.9) / 5)));
    const double reduced_voltage = v / kThermalMv, saturation = 1 + 0.1 * exp(-0.65 * reduced_voltage);
    return {
        .m = make_gate_from_rates(3.2 * bernoulli(-0.1 * (v + 47.13)), 0.08 * exp(-v / 11)),
        .h = is_below_threshold ? make_gate_from_rates(0.135 * exp(-(v + 80) / 6.8),
                                                       3.56 * exp(0.079 * v) + 3.1e5 * exp(0.35 * v))
                                : make_gate_from_rates(0, falling_sigmoid(-(v + 10.66) / 11.1) / 0.13),
        .j = is_below_threshold
                 ? make_gate_from_rates((-127140 * exp(0.2444 * v) - 3.474e-5 * exp(-0.04391 * v)) *
                                            (v + 37.78) * falling_sigmoid(0.311 * (v + 79.23)),
                                        0.1212 * exp(-0.01052 * v) * falling_sigmoid(-0.1378 * (v + 40.14)))
                 : make_gate_from_rates(0, 0.3 * exp(-2.535e-7 * v) * falling_sigmoid(-0.1 * (v + 32))),
        .oa = make_gate(falling_sigmoid(-(v + 20.47) / 17.54), 1 / (3 * oa_rate), dt),
        .oi = make_gate(falling_sigmoid((v + 43.1) / 5.3), 1 / (3 * oi_rate), dt),
        .ua_inf = falling_sigmoid(-(v + 30.3) / 9.6),
        .ui = make_gate(falling_sigmoid((v - 99.45) / 27.48), 1 / (3 * ui_rate), dt),
        .xr = make_gate(falling_sigmoid(-(v + 14.1) / 6.5), 1 / xr_rate, dt),
        .xs = make_gate(std::sqrt(falling_sigmoid(-(v - 19.9) / 12.7)), 0.5 / xs_rate, dt),
        .d = make_gate(falling_sigmoid(-(v + 10) / 8), tau_d, dt),
        .f = make_gate(falling_sigmoid((v + 28) / 6.9), 9 / (0.0197 * exp(-square(0.0337 * (v + 10))) + 0.02),
                       dt),
        .w = make_gate(falling_sigmoid((v - 40) / 17), tau_w, dt),
        .k1_open = falling_sigmoid(0.07 * (v + 80)),
        .kr_open = falling_sigmoid((v + 15) / 22.4),
        .kur_conductance = 0.005 + 0.05 * falling_sigmoid(-(v - 15) / 13),
        .pump_constant = 1 + 0.1245 * exp(-0.1 * reduced_voltage),
        .pump_sodium = 0.0365 * exp(-reduced_voltage),
        .exchange_in = exp(0.35 * reduced_voltage) / saturation,
        .exchange_out = exp(-0.65 * reduced_voltage) / saturation,
        .f_ca_fraction = compute_step_fraction(dt, 2),
        .u_fraction = compute_step_fraction(dt, 8)};
  }

  template <class T>
  GHEART_KERNEL static T step(StateView<T> s, T v, const Rates<T>& r, const Constants<T>& c, T dt,
                              T stimulus_mv) {
    constexpr double kFluxPerCurrent = kCapacitancePf / (kCytosolVolume * kFaraday);
    const T na = s[kNa], ca = s[kCa], ca_rel = s[kCaRel], ca_up = s[kCaUp];

    const T sodium_conductance =
        c.g_na * cube(s.relax(kM, r.m)) * s.relax(kH, r.h) * s.relax(kJ, r.j) + 6.744375e-4;
    const T potassium_conductance =
        c.g_k1 * r.k1_open + c.g_to * cube(s.relax(kOa, r.oa)) * s.relax(kOi, r.oi) +
        c.g_kur * r.kur_conductance * cube(s.relax(kUa, r.ua_inf, r.oa.step_fraction)) * s.relax(kUi, r.ui) +
        c.g_kr * r.kr_open * s.relax(kXr, r.xr) + c.g_ks * square(s.relax(kXs, r.xs)) + c.g_katp;
    const T i_cal = c.g_cal * s.relax(kD, r.d) * s.relax(kF, r.f) *
                    s.relax(kFCa, 0.00035 / (0.00035 + ca), r.f_ca_fraction) * (v - 65.0);
    const T na_power = na * sqrt(na);
    const T i_nak =
        c.g_nak * na_power / ((na_power + 31.6227766) * (r.pump_constant + c.pump_sigma * r.pump_sodium));
    const T i_naca = c.exchange_in * r.exchange_in * cube(na) - c.exchange_out * r.exchange_out * ca;
    const T i_na =
        compute_midstep_current(sodium_conductance, v - c.outer_na + kThermalMv * log(na), dt, stimulus_mv) +
        3.0 * (i_nak + i_naca);
    const T i_k = potassium_conductance * (v - c.outer_k + kThermalMv * log(s[kK])) - 2.0 * i_nak;
    const T i_ca = i_cal + 0.001131 * (v - c.outer_ca + 0.5 * kThermalMv * log(ca)) +
                   c.g_pca * ca / (ca + 0.0005) - 2.0 * i_naca;
    s.accumulate(kNa, kNaCarry, -kFluxPerCurrent * dt * i_na);
    s.accumulate(kK, kKCarry, -kFluxPerCurrent * dt * i_k);

    // The release rate reaches 30 /ms, so the flux is limited to what the release compartment can supply in
    // one step.
    const T buffered_dt = dt * square(ca_rel + 0.8) / (square(ca_rel + 0.8) + 8.0);
    const T release_rate = 30.0 * square(s[kU]) * s[kV] * s.relax(kW, r.w);
    const T release = release_rate * (ca_rel - ca) / (1.0 + 0.5 * buffered_dt * release_rate);
    // The flux signal Fn that drives the release gates, divided by their slope factor of 1.367e-15.
    const T trigger_flux = (1000 / 1.367) * (kReleaseVolume * release -
                                             kCapacitancePf / (2 * kFaraday) * (0.5 * i_cal - 0.2 * i_naca));
    const T u_inf = 1.0 / (1.0 + exp(min(250.0 - trigger_flux, 60.0)));
    s.relax(kU, u_inf, r.u_fraction);
    s.relax(kV, 1.0 / (1.0 + exp(min(trigger_flux - 50.0, 60.0))), dt / (1.91 + 2.09 * u_inf + 0.5 * dt));

    const T transfer = (ca_up - ca_rel) * (1.0 / 180);
    const T net_uptake = 0.005 * ca / (ca + 0.00092) - (0.005 / 15) * ca_up;
    const T buffering = 1.0 + 0.07 * 0.0005 / square(ca + 0.0005) + 0.05 * 0.00238 / square(ca + 0.00238);
    s.set(kCaRel, ca_rel + buffered_dt * (transfer - release));
    s.set(kCaUp, ca_up + dt * (net_uptake - (kReleaseVolume / kUptakeVolume) * transfer));
    s.set(kCa, ca + dt *
                        ((kReleaseVolume / kCytosolVolume) * release -
                         (kUptakeVolume / kCytosolVolume) * net_uptake - 0.5 * kFluxPerCurrent * i_ca) /
                        buffering);
    return i_na + i_k + i_ca;
  }
};

}  // namespace gheart::models
