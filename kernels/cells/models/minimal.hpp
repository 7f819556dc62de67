#pragma once

#include "kernels/cells/models/model_helpers.hpp"

namespace gheart::models {

/// The minimal ventricular model of Bueno-Orovio, with the parameters of the 2007 thesis and V = 85.7 u - 84
/// mV. The model has no ion concentrations. g_na, g_cal, g_kr and g_k1 scale the fast inward current, the
/// slow inward current, and the outward current above and below u = 0.13, respectively. M cells use the
/// endocardial parameters.
struct Minimal {
  static constexpr const char* kName = "minimal";
  static constexpr double kAmplitudeMv = 85.7, kRestMv = -84;
  /// Every threshold in u is a multiple of the row width, 0.002.
  static constexpr VoltageRange kVoltageRange{kRestMv - 0.9 * kAmplitudeMv, 0.002 * kAmplitudeMv, 1700};
  /// Variant 1 is endocardial.
  static constexpr int kVariantCount = 2;

  enum State { kV, kW, kS, kStateCount };
  static constexpr std::array kStateNames{"v", "w", "s"};

  struct Parameters {
    double g_na, g_cal, g_kr, g_k1, endocardial;
  };
  static constexpr std::array kParameterNames{"g_na", "g_cal", "g_kr", "g_k1", "endocardial"};

  static Membrane make_default_membrane(CellType type) {
    return {.parameters = {1, 1, 1, 1, type == CellType::kEpi ? 0.0 : 1.0},
            .voltage_mv = kRestMv,
            .states = {1, 1, 0}};
  }

  template <class T>
  struct Constants {
    T variant, g_na, g_cal, g_kr, g_k1;
  };
  static Constants<double> compute_constants(const Parameters& p) {
    return {p.endocardial > 0 ? 1.0 : 0.0, p.g_na, p.g_cal, p.g_kr, p.g_k1};
  }

  template <class T>
  struct Rates {
    Gate<T> v, w, s;
    /// Currents in A/F with fully open gates.
    T fast_inward, slow_inward, plateau_outward, resting_outward;
  };

  static Rates<double> compute_rates(double voltage, double dt, int variant) {
    const auto select_by_variant = [&](double epi, double endo) { return variant == 1 ? endo : epi; };
    const double u = (voltage - kRestMv) / kAmplitudeMv;
    const auto blend_sigmoid = [&](double low, double high, double slope, double midpoint) {
      return low + (high - low) * (1 + std::tanh(slope * (u - midpoint))) / 2;
    };
    const bool is_above_theta_v = u >= 0.3, is_above_theta_w = u >= 0.13, is_above_theta_o = u >= 0.006,
               is_recovering = u < select_by_variant(0.006, 0.024);
    const double tau_w = blend_sigmoid(select_by_variant(60, 6), select_by_variant(15, 140),
                                       select_by_variant(65, 200), select_by_variant(0.03, 0.016));
    const double tau_so = blend_sigmoid(select_by_variant(30.0181, 40), select_by_variant(0.9957, 1.2),
                                        select_by_variant(2.0458, 2), 0.65);
    return {
        .v = is_above_theta_v ? make_gate(0, 1.4506, dt)
             : is_recovering  ? make_gate(1, select_by_variant(60, 75), dt)
                              : make_gate(0, select_by_variant(1150, 10), dt),
        .w = is_above_theta_o ? make_gate(0, select_by_variant(200, 280), dt)
                              : make_gate(1 - u / select_by_variant(0.07, 0.0273), tau_w, dt),
        .s = make_gate(blend_sigmoid(0, 1, 2.0994, 0.9087),
                       is_above_theta_w ? select_by_variant(16, 2) : 2.7342, dt),
        .fast_inward = is_above_theta_v ? -kAmplitudeMv * (u - 0.3) * (select_by_variant(1.55, 1.56) - u) /
                                              select_by_variant(0.11, 0.104)
                                        : 0,
        .slow_inward = is_above_theta_w ? -kAmplitudeMv / select_by_variant(1.8875, 2.9013) : 0,
        .plateau_outward = is_above_theta_w ? kAmplitudeMv / tau_so : 0,
        .resting_outward =
            is_above_theta_w ? 0 : kAmplitudeMv * u / (is_above_theta_o ? 6 : select_by_variant(400, 470))};
  }

  template <class T>
  GHEART_KERNEL static T step(StateView<T> s, T /*voltage*/, const Rates<T>& r, const Constants<T>& c,
                              T /*dt*/, T /*stimulus_mv*/) {
    return c.g_na * r.fast_inward * s.relax(kV, r.v) +
           c.g_cal * r.slow_inward * s.relax(kW, r.w) * s.relax(kS, r.s) + c.g_kr * r.plateau_outward +
           c.g_k1 * r.resting_outward;
  }
};

}  // namespace gheart::models
