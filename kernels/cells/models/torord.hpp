#pragma once

#include "kernels/cells/models/torord_rates.hpp"

namespace gheart::models {

/// The human ventricular model ToR-ORd of Tomek et al. 2019 (doi:10.7554/eLife.48890). The suffix p denotes
/// channels phosphorylated by CaMKII.
struct Torord : TorordRates {
  static constexpr const char* kName = "torord";

  enum State {
    kCamk,
    kNa,
    kNaSs,
    kK,
    kKSs,
    kCaSs,
    kCaNsr,
    kCaJsr,
    kCa,
    kM,
    kH,
    kJ,
    kHp,
    kJp,
    kMl,
    kHl,
    kHlp,
    kA,
    kIf,
    kIs,
    kAp,
    kIfp,
    kIsp,
    kD,
    kFf,
    kFs,
    kFcaf,
    kFcas,
    kJca,
    kFfp,
    kFcafp,
    kNcaSs,
    kNca,
    kC1,
    kC2,
    kC3,
    kInactive,
    kOpen,
    kXs1,
    kXs2,
    kRelease,
    kReleaseP,
    kNaCarry,
    kNaSsCarry,
    kKCarry,
    kKSsCarry,
    kStateCount
  };
  static constexpr std::array kStateNames{
      "CaMKt", "Na_i_mM", "Na_ss_mM", "K_i_mM", "K_ss_mM",  "Ca_ss_mM", "Ca_NSR_mM", "Ca_JSR_mM", "Ca_i_mM",
      "m",     "h",       "j",        "hp",     "jp",       "mL",       "hL",        "hLp",       "a",
      "iF",    "iS",      "ap",       "iFp",    "iSp",      "d",        "ff",        "fs",        "fcaf",
      "fcas",  "jca",     "ffp",      "fcafp",  "nca_ss",   "nca_i",    "C1",        "C2",        "C3",
      "I",     "O",       "xs1",      "xs2",    "J_rel_np", "J_rel_p"};

  struct Parameters {
    double g_na, g_nal, g_cal, g_kr, g_ks, g_k1, g_to, g_kb, g_pca, g_nak, g_naca, g_katp, k_o, na_o, ca_o;
    double release_factor, uptake_factor, calmodulin, epicardial;
  };
  static constexpr std::array kParameterNames{
      "g_na",    "g_nal",          "g_cal",         "g_kr",          "g_ks",      "g_k1",   "g_to",
      "g_kb",    "g_pca",          "g_nak",         "g_naca",        "g_katp",    "k_o_mM", "na_o_mM",
      "ca_o_mM", "release_factor", "uptake_factor", "calmodulin_mM", "epicardial"};

  static Membrane make_default_membrane(CellType type) {
    const auto select_by_type = [&](double endo, double mid, double epi) {
      return type == CellType::kEndo ? endo : type == CellType::kMid ? mid : epi;
    };
    Membrane cell;
    cell.parameters = {11.7802,
                       0.0279 * select_by_type(1, 1, 0.6),
                       8.3757e-5 * select_by_type(1, 2, 1.2),
                       0.0321 * select_by_type(1, 0.8, 1.3),
                       0.0011 * select_by_type(1, 1, 1.4),
                       0.6992 * select_by_type(1, 1.3, 1.2),
                       0.16 * select_by_type(1, 2, 2),
                       0.0189 * select_by_type(1, 1, 0.6),
                       5e-4,
                       15.4509 * select_by_type(1, 0.7, 0.9),
                       0.0034 * select_by_type(1, 1.4, 1.1),
                       0,
                       5,
                       140,
                       1.8,
                       select_by_type(1, 1.7, 1),
                       select_by_type(1, 1, 1.3),
                       0.05 * select_by_type(1, 1, 1.3),
                       select_by_type(0, 0, 1)};
    cell.voltage_mv = select_by_type(-88.7638, -89.1704, -89.14);
    if (type == CellType::kEndo) {
      cell.states = {0.0111,    12.1025,    12.1029,    142.3002,   142.3002,   7.0305e-05, 1.5211,
                     1.5214,    8.1583e-05, 0.00080572, 0.8286,     0.8284,     0.6707,     0.8281,
                     0.0001629, 0.5255,     0.2872,     0.00095098, 0.9996,     0.5936,     0.00048454,
                     0.9996,    0.6538,     8.1084e-09, 1,          0.939,      1,          0.9999,
                     1,         1,          1,          0.00066462, 0.0012,     0.00070344, 0.00085109,
                     0.9981,    1.3289e-05, 0.00037585, 0.248,      0.00017707, 0,          0};
    } else if (type == CellType::kMid) {
      cell.states = {0.0192,     15.0038,    15.0043,    143.0403,   143.0402,   6.5781e-05, 1.9557,
                     1.9593,     8.166e-05,  0.00073818, 0.8365,     0.8363,     0.6838,     0.8358,
                     0.00015079, 0.5327,     0.2834,     0.00092527, 0.9996,     0.5671,     0.00047143,
                     0.9996,     0.6261,     0,          1,          0.92,       1,          0.9998,
                     1,          1,          1,          0.00051399, 0.0012,     0.0006956,  0.00082672,
                     0.9979,     1.8784e-05, 0.00054206, 0.2653,     0.00016921, 0,          0};
    } else {
      cell.states = {0.0129,     12.8363,    12.8366,    142.6951,   142.6951,   5.7672e-05, 1.8119,
                     1.8102,     6.6309e-05, 0.00074303, 0.836,      0.8359,     0.6828,     0.8357,
                     0.00015166, 0.5401,     0.3034,     0.00092716, 0.9996,     0.9996,     0.0004724,
                     0.9996,     0.9996,     0,          1,          0.9485,     1,          0.9999,
                     1,          1,          1,          0.00030853, 0.00053006, 0.00067941, 0.00082869,
                     0.9982,     9.5416e-06, 0.00027561, 0.2309,     0.00016975, 0,          0};
    }
    return cell;
  }

  template <class T>
  struct Constants {
    T variant, g_na, g_nal, g_cal, g_kr, g_ks, g_k1, g_to, g_kb, g_pca, g_nak, g_naca, g_katp;
    /// (RT/F) ln of the extracellular concentration in each Nernst potential, in mV.
    T outer_k, outer_ks, outer_na;
    /// Extracellular concentrations multiplied by their activity coefficients.
    T active_k, active_na, active_ca;
    T na_o, pump_k, exchange_k1, exchange_h11, release, uptake, calmodulin;
  };

  static Constants<double> compute_constants(const Parameters& p) {
    const double sqrt_k_ratio = std::sqrt(p.k_o / 5),
                 ionic_strength = 0.0005 * (p.na_o + p.k_o + 150 + 4 * p.ca_o);
    const double activity = std::exp(
        -kDavies * (std::sqrt(ionic_strength) / (1 + std::sqrt(ionic_strength)) - 0.3 * ionic_strength));
    const double h10 = 13.5 + p.na_o / 15 * (1 + p.na_o / 5);
    return {p.epicardial > 0 ? 1.0 : 0.0,
            p.g_na,
            p.g_nal,
            p.g_cal,
            p.g_kr * sqrt_k_ratio,
            p.g_ks,
            p.g_k1 * sqrt_k_ratio,
            p.g_to,
            p.g_kb,
            p.g_pca,
            p.g_nak,
            p.g_naca,
            compute_katp_conductance(p.g_katp, p.k_o),
            kThermalMv * std::log(p.k_o),
            kThermalMv * std::log(p.k_o + 0.01833 * p.na_o),
            kThermalMv * std::log(p.na_o),
            activity * p.k_o,
            activity * p.na_o,
            square(square(activity)) * p.ca_o,
            p.na_o,
            p.k_o / 0.3582,
            1.5e6 * p.ca_o / h10,
            square(p.na_o) / (75 * h10),
            p.release_factor,
            p.uptake_factor,
            p.calmodulin};
  }

  template <class T>
  GHEART_KERNEL static T step(StateView<T> s, T v, const Rates<T>& r, const Constants<T>& c, T dt,
                              T stimulus_mv) {
    const T na = s[kNa], k = s[kK], ca = s[kCa], na_ss = s[kNaSs], k_ss = s[kKSs], ca_ss = s[kCaSs];
    const T trapped = s[kCamk], bound = 0.05 * (1.0 - trapped) * ca_ss / (ca_ss + 0.0015),
            kinase = bound + trapped;
    s.set(kCamk, trapped + dt * (0.05 * bound * kinase - 0.00068 * trapped));
    const T p = kinase / (kinase + 0.15);

    const T i_nak = c.g_nak * compute_pump_rate(r, c, na, k);
    const T sodium_current = compute_midstep_current(step_sodium_gates(s, r, c, p, dt),
                                                     v - c.outer_na + kThermalMv * log(na), dt, stimulus_mv) +
                             1.9239e-9 * (r.monovalent_out * na - r.monovalent_in * c.na_o) + 3.0 * i_nak;
    const T drive_k = v - c.outer_k + kThermalMv * log(k);
    const T i_ks = c.g_ks * (1.0 + 0.6 / (1.0 + exp(1.4 * (-10.177924 - log(ca))))) *
                   s.relax(kXs1, r.xs1) *  // ln 3.8e-5
                   s.relax(kXs2, r.xs1.steady_state, r.xs2_fraction) *
                   (v - c.outer_ks + kThermalMv * log(k + 0.01833 * na));
    const T potassium_current = (c.g_to * step_ito_gates(s, r, p) + c.g_kr * step_ikr_chain(s, r) +
                                 c.g_k1 * compute_k1_open_fraction(drive_k) + c.g_kb * r.kb_open + c.g_katp) *
                                    drive_k +
                                i_ks - 2.0 * i_nak;
    const T chloride_current =
        (0.2843 * ca_ss / (ca_ss + 0.1) + 1.98e-3) * (v + 48.952537);  // Cl_i = 24 mM, Cl_o = 150 mM

    const LTypePermeability<T> gates = step_l_type_gates(s, r, c, p, dt);
    CompartmentCurrents<T> cytosol = step_compartment(s, kNca, r, c, gates, 0.2, 0.65, na, k, ca, dt);
    const CompartmentCurrents<T> subspace =
        step_compartment(s, kNcaSs, r, c, gates, 0.8, 0.35, na_ss, k_ss, ca_ss, dt);
    cytosol.na = cytosol.na + sodium_current;
    cytosol.k = cytosol.k + potassium_current;
    cytosol.ca = cytosol.ca + 5.9194e-8 * cytosol.calcium_drive + c.g_pca * ca / (ca + 0.0005);

    s.accumulate(kNa, kNaCarry, dt * (0.5 * kSubspaceVolumeRatio * (na_ss - na) - kCytosolFlux * cytosol.na));
    s.accumulate(kNaSs, kNaSsCarry, dt * (0.5 * (na - na_ss) - kSubspaceFlux * subspace.na));
    s.accumulate(kK, kKCarry,
                 dt * (0.5 * kSubspaceVolumeRatio * (k_ss - k) - kCytosolFlux * cytosol.k) +
                     kCytosolFlux * stimulus_mv);
    s.accumulate(kKSs, kKSsCarry, dt * (0.5 * (k - k_ss) - kSubspaceFlux * subspace.k));
    step_calcium(s, c, p, cytosol, subspace, dt);
    return cytosol.na + cytosol.k + cytosol.ca + subspace.na + subspace.k + subspace.ca + chloride_current;
  }

 private:
  /// The constant of the Davies equation at 37 C: 1.82e6 (74 x 310)^-1.5.
  static constexpr double kDavies = 0.52381902;
  /// Membrane area in cm^2 and cell volume in uL. The cytosol is 68% of the volume and the subspace 2%.
  static constexpr double kArea = 4 * 3.14 * 0.0011 * 0.0111, kVolume = 1000 * 3.14 * 0.0011 * 0.0011 * 0.01;
  static constexpr double kCytosolFlux = kArea / (kFaraday * 0.68 * kVolume),
                          kSubspaceFlux = kArea / (kFaraday * 0.02 * kVolume);
  static constexpr double kSubspaceVolumeRatio = 0.02 / 0.68;

  template <class T>
  GHEART_KERNEL static T lerp(T from, T to, T fraction) {
    return from + (to - from) * fraction;
  }

  template <class T>
  GHEART_KERNEL static T step_sodium_gates(StateView<T> s, const Rates<T>& r, const Constants<T>& c, T p,
                                           T dt) {
    const T fast =
        lerp(s.relax(kH, r.h) * s.relax(kJ, r.h.steady_state, r.j_fraction),
             s.relax(kHp, r.hp_inf, r.h.step_fraction) * s.relax(kJp, r.h.steady_state, r.jp_fraction), p);
    const T late =
        lerp(s.relax(kHl, r.hl_inf, dt * (1.0 / 200)), s.relax(kHlp, r.hlp_inf, dt * (1.0 / 600)), p);
    return c.g_na * cube(s.relax(kM, r.m)) * fast +
           c.g_nal * s.relax(kMl, r.ml_inf, r.m.step_fraction) * late;
  }

  template <class T>
  GHEART_KERNEL static T step_ito_gates(StateView<T> s, const Rates<T>& r, T p) {
    const T unphosphorylated =
        lerp(s.relax(kIs, r.i_inf, r.is_fraction), s.relax(kIf, r.i_inf, r.if_fraction), r.i_fast_weight);
    const T phosphorylated =
        lerp(s.relax(kIsp, r.i_inf, r.isp_fraction), s.relax(kIfp, r.i_inf, r.ifp_fraction), r.i_fast_weight);
    return lerp(s.relax(kA, r.a) * unphosphorylated,
                s.relax(kAp, r.ap_inf, r.a.step_fraction) * phosphorylated, p);
  }

  /// Advances the I_Kr Markov chain and returns the open probability. Each pair of states is integrated
  /// exactly in sequence, which is unconditionally stable.
  template <class T>
  GHEART_KERNEL static T step_ikr_chain(StateView<T> s, const Rates<T>& r) {
    T c3 = s[kC3], c2 = s[kC2], c1 = s[kC1], open = s[kOpen], inactive = s[kInactive];
    r.c3_c2.apply(c3, c2);
    r.c2_c1.apply(c2, c1);
    r.c1_open.apply(c1, open);
    r.c1_inactive.apply(c1, inactive);
    r.open_inactive.apply(open, inactive);
    s.set(kC3, 1.0 - (s.set(kC2, c2) + s.set(kC1, c1) + s.set(kInactive, inactive) + open));
    return s.set(kOpen, open);
  }

  /// Returns the open fraction of I_K1 at x = V - E_K. A term that never exceeds 1e-15 of beta is omitted.
  template <class T>
  GHEART_KERNEL static T compute_k1_open_fraction(T x) {
    const T alpha = 4.094 * (1.0 + exp(-0.1629 * (x + 14.207)));
    return alpha / (alpha + 15.72 * exp(0.0674 * (x - 3.257)) * (1.0 + exp(0.1217 * (x - 49.934))));
  }

  /// Returns the net charge per ms moved by the four-state cycle of the sodium-potassium pump.
  template <class T>
  GHEART_KERNEL static T compute_pump_rate(const Rates<T>& r, const Constants<T>& c, T na, T k) {
    constexpr double kAtp = 9.8 / 1.698e-7, kA2 = 687.2, kA4 = 639 * kAtp / (1 + kAtp), kB1 = 182.4 * 0.05;
    const T na_in = na * r.pump_in, na_out = c.na_o * r.pump_out, k_in = k * 2.0;
    const T inside = 1.0 / (cube(1.0 + na_in) + k_in * (2.0 + k_in));
    const T outside = 1.0 / (cube(1.0 + na_out) + c.pump_k * (2.0 + c.pump_k));
    const T a1 = 949.5 * cube(na_in) * inside, b4 = 40.0 * square(k_in) * inside;
    const T a3 = 1899.0 * square(c.pump_k) * outside, b2 = 39.4 * cube(na_out) * outside;
    // The rate b3 = 2e-10 /ms is omitted: it is far below float resolution relative to the other rates.
    const T x1 = (kA4 * kA2) * a1, x2 = kB1 * b4 * (b2 + a3) + kA2 * a3 * (a1 + b4);
    const T x3 = kA4 * (a3 * (kA2 + kB1) + kB1 * b2), x4 = kA4 * a1 * (a3 + b2);
    return (3.0 * x1 * a3 + 2.0 * (x4 * kB1 - x3 * a1)) / (x1 + x2 + x3 + x4);
  }

  /// Returns the net charge turnover rate of the sodium-calcium exchanger.
  template <class T>
  GHEART_KERNEL static T compute_exchanger_rate(const Rates<T>& r, const Constants<T>& c, T na, T ca) {
    constexpr double kOffRate = 5e3, kTurnoverRate = 6e4;
    const T h9 = 1.0 / (1.0 + c.na_o * (1 / 88.12 + r.exchange_out)), h8 = c.na_o * r.exchange_out * h9;
    const T h3 = 1.0 / (1.0 + na * (1 / 88.12 + r.exchange_in)), h2 = na * r.exchange_in * h3;
    const T h6 = 1.0 / (1.0 + na * (1.0 / 15 + na * (1.0 / 75)));
    const T k1 = c.exchange_k1, k3 = kTurnoverRate * h9 + kOffRate * h8,
            k4 = r.exchange_calcium * h3 + kOffRate * h2;
    const T k6 = 1.5e6 * h6 * ca, k7 = (kTurnoverRate / 75) * square(na) * h6 * h2,
            k8 = kTurnoverRate * h8 * c.exchange_h11;
    const T x1 = kOffRate * (k4 * (k7 + k6) + k7 * (kOffRate + k3)),
            x2 = k1 * k7 * (k4 + kOffRate) + k4 * k6 * (k1 + k8);
    const T x3 = k1 * k3 * (k7 + k6) + k8 * k6 * (kOffRate + k3),
            x4 = kOffRate * (k8 * (k4 + kOffRate) + k3 * (k1 + k8));
    const T charges =
        3.0 * (x4 * k7 - x1 * k8) + kOffRate * (x3 * h2 - x2 * h8) + 2.0 * (kOffRate * x2 - x1 * k1);
    return charges * square(ca) / ((square(ca) + 2.25e-8) * (x1 + x2 + x3 + x4));
  }

  /// Permeability of the L-type channels in the voltage-dependent and calcium-dependent inactivation modes.
  template <class T>
  struct LTypePermeability {
    T voltage_mode, calcium_mode, recovery;
  };

  template <class T>
  GHEART_KERNEL static LTypePermeability<T> step_l_type_gates(StateView<T> s, const Rates<T>& r,
                                                              const Constants<T>& c, T p, T dt) {
    const T open = c.g_cal * s.relax(kD, r.d), recovery = s.relax(kJca, r.jca_inf, dt * (1.0 / 75));
    const T slow = 0.4 * s.relax(kFs, r.f_inf, r.fs_fraction),
            slow_ca = s.relax(kFcas, r.f_inf, r.fcas_fraction);
    const T f = 0.6 * s.relax(kFf, r.f_inf, r.ff_fraction) + slow,
            fp = 0.6 * s.relax(kFfp, r.f_inf, r.ffp_fraction) + slow;
    const T fca = lerp(slow_ca, s.relax(kFcaf, r.f_inf, r.fcaf_fraction), r.fca_fast_weight);
    const T fcap = lerp(slow_ca, s.relax(kFcafp, r.f_inf, r.fcafp_fraction), r.fca_fast_weight);
    return {open * lerp(f, 1.1 * fp, p), open * recovery * lerp(fca, 1.1 * fcap, p), recovery};
  }

  /// Outward current of each ion from one compartment.
  template <class T>
  struct CompartmentCurrents {
    T na, k, ca, l_type_calcium, calcium_drive;
  };

  template <class T>
  GHEART_KERNEL static CompartmentCurrents<T> step_compartment(StateView<T> s, int mode_state_index,
                                                               const Rates<T>& r, const Constants<T>& c,
                                                               const LTypePermeability<T>& gates,
                                                               double channel_fraction,
                                                               double exchanger_fraction, T na, T k, T ca,
                                                               T dt) {
    const T bound = square(square(ca)), previous_mode = s[mode_state_index];
    const T mode_inf = 500.0 * bound / (500.0 * bound + gates.recovery * square(square(ca + 0.002)));
    const T mode = s.set(mode_state_index, previous_mode + dt * gates.recovery * (mode_inf - previous_mode));
    const T permeability = channel_fraction * lerp(gates.voltage_mode, gates.calcium_mode, mode);
    const T ionic_strength = 0.0005 * (na + k + 24.0 + 4.0 * ca), root = sqrt(ionic_strength);
    const T activity = exp(kDavies * (0.3 * ionic_strength - root / (1.0 + root)));
    const T drive = r.divalent_out * square(square(activity)) * ca - r.divalent_in * c.active_ca;
    const T i_naca = exchanger_fraction * c.g_naca * compute_exchanger_rate(r, c, na, ca),
            i_cal = permeability * drive;
    return {0.00125 * permeability * (r.monovalent_out * activity * na - r.monovalent_in * c.active_na) +
                3.0 * i_naca,
            3.574e-4 * permeability * (r.monovalent_out * activity * k - r.monovalent_in * c.active_k),
            i_cal - 2.0 * i_naca, i_cal, drive};
  }

  template <class T>
  GHEART_KERNEL static void step_calcium(StateView<T> s, const Constants<T>& c, T p,
                                         const CompartmentCurrents<T>& cytosol,
                                         const CompartmentCurrents<T>& subspace, T dt) {
    const T ca = s[kCa], ca_ss = s[kCaSs], ca_nsr = s[kCaNsr], ca_jsr = s[kCaJsr];
    const T load_term = square(square(square(ca_jsr * (1 / 1.7))));
    const T trigger = -2.375 * c.release * subspace.l_type_calcium * load_term / (1.0 + load_term);
    const T scaled_dt = dt * (ca_jsr + 0.0123), half_scaled_dt = 0.5 * scaled_dt;
    const T unlimited_release =
        1.5378 *
        lerp(s.relax(kRelease, trigger, min(scaled_dt / (4.75 * ca_jsr + half_scaled_dt), 1.0)),
             s.relax(kReleaseP, 1.25 * trigger, min(scaled_dt / (5.9375 * ca_jsr + half_scaled_dt), 1.0)), p);
    // M cells deplete the junctional SR on every beat. The time constants then approach zero, which
    // terminates the release.
    const T transfer = (ca_nsr - ca_jsr) * (1.0 / 60);
    const T release = min(unlimited_release, transfer + ca_jsr * (1.0 + 10.0 / (ca_jsr + 0.8)) / dt);
    const T uptake = 0.005425 * c.uptake * ca * lerp(1.0 / (ca + 0.00092), 2.75 / (ca + 0.00075), p) -
                     (0.0048825 / 15) * ca_nsr;
    // Diffusion out of the subspace has a time constant of 0.2 ms, so this step is implicit.
    const T inflow = 0.24 * release - 0.5 * kSubspaceFlux * subspace.ca - 5.0 * (ca_ss - ca);
    const T new_ss = s.set(
        kCaSs, solve_free_calcium<T>(ca_ss, dt * inflow, 1.0 + 5.0 * dt, {0.047, 0.00087}, {1.124, 0.0087}));
    const T added =
        5 * kSubspaceVolumeRatio * (new_ss - ca) - (0.0552 / 0.68) * uptake - 0.5 * kCytosolFlux * cytosol.ca;
    s.set(kCa, solve_free_calcium<T>(ca, dt * added, 1.0, {c.calmodulin, 0.00238}, {0.07, 0.0005}));
    s.set(kCaNsr, ca_nsr + dt * (uptake - (0.0048 / 0.0552) * transfer));
    s.set(kCaJsr, solve_free_calcium<T>(ca_jsr, dt * (transfer - release), 1.0, {10.0, 0.8}, {0.0, 1.0}));
  }

  template <class T>
  struct CalciumBuffer {
    T capacity, dissociation_constant;
  };

  /// Returns the free calcium concentration after total calcium changes by `added` mM. The buffer slope is
  /// the secant to a first estimate; using only the tangent loses calcium on every beat, in proportion to dt.
  template <class T>
  GHEART_KERNEL static T solve_free_calcium(T free, T added, T unbuffered, CalciumBuffer<T> first,
                                            CalciumBuffer<T> second) {
    const T a = first.capacity * first.dissociation_constant / (free + first.dissociation_constant),
            b = second.capacity * second.dissociation_constant / (free + second.dissociation_constant);
    T estimate = free;
    GHEART_UNROLL
    for (int iteration = 0; iteration < 2; ++iteration) {
      const T x = estimate + first.dissociation_constant, y = estimate + second.dissociation_constant;
      estimate = max(free + added * x * y / (unbuffered * x * y + a * y + b * x), 0.1 * free);
    }
    return estimate;
  }
};

}  // namespace gheart::models
