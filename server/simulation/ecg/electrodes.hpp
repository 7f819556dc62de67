#pragma once

#include <array>
#include <optional>
#include <string>

#include "gheart/v1/scenario.pb.h"
#include "server/anatomy/model.hpp"

namespace gheart::simulation {

inline constexpr std::array kElectrodeNames{"RA", "LA", "LL", "V1", "V2", "V3", "V4", "V5", "V6"};
inline constexpr std::array kLeadNames{"I",  "II", "III", "aVR", "aVL", "aVF",
                                       "V1", "V2", "V3",  "V4",  "V5",  "V6"};
/// Leads I, II and V1 to V6; the other four are linear combinations of I and II.
inline constexpr int kIndependentLeadCount = 8;

struct ElectrodeSet {
  /// In the order of kElectrodeNames.
  std::array<glm::dvec3, kElectrodeNames.size()> positions_mm;
  /// User-facing description of how the electrodes were positioned.
  std::string placement;
  /// The anatomy has no usable chest pose, and `ecg.pose` is "auto".
  bool is_pose_estimated = false;
};

/// Returns nullopt if the scenario has no ECG. Throws SettingError.
std::optional<ElectrodeSet> resolve_electrodes(const v1::EcgSettings& settings, const anatomy::Model& model);

/// Computes the independent leads from the potentials of the nine electrodes, or from any quantity that is
/// linear in them.
template <class T>
std::array<T, kIndependentLeadCount> compute_independent_leads(const T* electrodes) {
  const T& ra = electrodes[0];
  const T central_terminal = (ra + electrodes[1] + electrodes[2]) / 3.0F;
  std::array<T, kIndependentLeadCount> leads{electrodes[1] - ra, electrodes[2] - ra};
  for (int chest_index = 0; chest_index < 6; ++chest_index)
    leads[2 + chest_index] = electrodes[3 + chest_index] - central_terminal;
  return leads;
}

/// Computes the leads of kLeadNames from the independent leads.
std::array<double, kLeadNames.size()> compute_twelve_leads(const double* independent);

}  // namespace gheart::simulation
