#include "server/simulation/ecg/electrodes.hpp"

#include <algorithm>

#include "server/settings/settings.hpp"
#include "server/simulation/geometry/cell_queries.hpp"

namespace gheart::simulation {
namespace {

/// Electrode offsets on an adult chest, in mm (left, posterior, superior) from the centre of the ventricular
/// muscle. The limb electrodes are at the junctions of the limbs and the trunk.
constexpr std::array<std::array<double, 3>, kElectrodeNames.size()> kStandardChestMm{{{-130, 0, 115},
                                                                                      {85, 0, 115},
                                                                                      {25, 0, -160},
                                                                                      {-58, -72, 32},
                                                                                      {-8, -80, 32},
                                                                                      {25, -80, 8},
                                                                                      {58, -70, -15},
                                                                                      {95, -35, -15},
                                                                                      {112, 15, -15}}};

/// Minimum distance from any electrode to the muscle, which matters for large hearts.
constexpr double kChestWallMm = 25;

glm::dvec3 compute_standard_electrode_position(std::size_t electrode_index, const glm::dmat3& chest,
                                               const anatomy::Model& model) {
  const auto [left, posterior, superior] = kStandardChestMm[electrode_index];
  const glm::dvec3 offset = chest * glm::dvec3(left, posterior, superior);
  glm::dvec3 position = model.get_heart_frame()->centre_mm + offset;
  for (int iteration = 0; iteration < 8; ++iteration) {
    const double clearance_deficit_mm = kChestWallMm - model.find_nearest_cell(position).distance_mm;
    if (clearance_deficit_mm < 0.5) break;
    position += clearance_deficit_mm * glm::normalize(offset);
  }
  return position;
}

}  // namespace

std::optional<ElectrodeSet> resolve_electrodes(const v1::EcgSettings& settings, const anatomy::Model& model) {
  const v1::Electrodes& specified = settings.electrodes_mm();
  std::vector<const google::protobuf::FieldDescriptor*> specified_fields;
  specified.GetReflection()->ListFields(specified, &specified_fields);
  const bool has_all_electrodes = specified_fields.size() == kElectrodeNames.size();
  const anatomy::HeartFrame* const heart = model.get_heart_frame();
  if (!(settings.has_enabled() ? settings.enabled() : heart != nullptr || !specified_fields.empty()))
    return std::nullopt;
  if (heart == nullptr && !has_all_electrodes)
    throw settings::SettingError(
        "ecg", "without ventricles, all nine electrodes must be given in ecg.electrodes_mm");
  ElectrodeSet electrodes{.placement = "The electrodes are where the scenario puts them."};
  if (!has_all_electrodes) {
    electrodes.is_pose_estimated = settings.pose() == "auto" && !heart->has_chest_pose;
    const bool uses_heart_axes = electrodes.is_pose_estimated || settings.pose() == "heart";
    electrodes.placement =
        electrodes.is_pose_estimated
            ? "The anatomy holds no chest pose, so the ECG electrodes follow the heart's own axes."
        : uses_heart_axes ? "The electrodes lie on a standard chest, turned to follow the heart's own axes."
                          : "The electrodes lie on a standard chest, along the patient axes of the anatomy.";
    if (!specified_fields.empty()) electrodes.placement += " Those that the scenario gives replace them.";
    for (std::size_t i = 0; i < electrodes.positions_mm.size(); ++i)
      electrodes.positions_mm[i] = compute_standard_electrode_position(
          i, uses_heart_axes ? heart->fitted_chest_axes : glm::dmat3(1), model);
  }
  for (const auto* field : specified_fields)
    electrodes.positions_mm[field->index()] =
        to_point(static_cast<const v1::Vec3&>(specified.GetReflection()->GetMessage(specified, field)));
  return electrodes;
}

std::array<double, kLeadNames.size()> compute_twelve_leads(const double* independent) {
  const double lead_i = independent[0];
  const double lead_ii = independent[1];
  std::array<double, kLeadNames.size()> leads{
      lead_i, lead_ii, lead_ii - lead_i, -(lead_i + lead_ii) / 2, lead_i - lead_ii / 2, lead_ii - lead_i / 2};
  std::copy_n(independent + 2, 6, leads.begin() + 6);
  return leads;
}

}  // namespace gheart::simulation
