#pragma once

#include <glm/gtc/type_precision.hpp>

#include "server/anatomy/model_data.hpp"
#include "server/io/stored/image_fields.hpp"

// The field list of model version 3. It is frozen: users' runs and the archives in
// tests/stored hold these bytes. To store anything else, add a version in serialise.cpp.
namespace gheart::anatomy::stored {

using namespace io::stored;

// The constants that give the stored numbers their meaning. Changing one needs a migration.
static_assert(
    are_numbered_in_order<Role::kBackground, Role::kUnmapped, Role::kContext, Role::kRvBlood, Role::kLvBlood,
                          Role::kRaWall, Role::kLaWall, Role::kTissue, Role::kVentricles, Role::kRvWall,
                          Role::kLvWall, Role::kBorderZone, Role::kScar>());
static_assert(are_numbered_in_order<Part::kNone, Part::kLeftVentricle, Part::kRightVentricle,
                                    Part::kLeftAtrium, Part::kRightAtrium, Part::kTissue, Part::kScar,
                                    Part::kBorderZone, Part::kContext>());
static_assert(kFullPhase == 32768 && kBrickShape == Index3{4, 4, 2});

void transfer_fibres(auto& archive, auto& fibres) {
  auto& rule = fibres.rule;
  transfer_values<double>(archive, fibres.twist_rad_per_mm, fibres.twist_origin_z_mm);
  transfer_values<float>(archive, rule.lv_helix_endo_rad, rule.lv_helix_epi_rad, rule.rv_helix_endo_rad,
                         rule.rv_helix_epi_rad, rule.sheet_endo_rad, rule.sheet_epi_rad);
  if (archive.transfer_presence(fibres.uniform_frame))
    transfer_values<glm::vec3>(archive, fibres.uniform_frame->fibre, fibres.uniform_frame->sheet);
  if (archive.transfer_presence(fibres.supplied_field)) {
    transfer_volume<glm::i8vec3>(archive, fibres.supplied_field->fibres);
    transfer_list<glm::i8vec3>(archive, fibres.supplied_field->sheets);
  }
}

void transfer_wall_field(auto& archive, auto& field) {
  transfer_volume<std::uint8_t>(archive, field.band);
  archive.transfer_size(field.samples);
  for (auto& sample : field.samples) {
    transfer_values<float>(archive, sample.lv_endo_mm, sample.rv_endo_mm, sample.epi_mm);
    transfer_values<glm::vec3>(archive, sample.left_outward, sample.right_outward);
    transfer_values<float>(archive, sample.apicobasal);
  }
  transfer_values<double>(archive, field.cavity_floor_mm, field.length_mm);
  transfer_values<bool>(archive, field.has_flat_base);
  auto& frame = field.frame;
  transfer_values<glm::dvec3>(archive, frame.apex_mm, frame.base_mm, frame.centre_mm, frame.lv_centre_mm,
                              frame.rv_centre_mm, frame.long_axis, frame.septal_axis, frame.anterior_axis);
  transfer_values<glm::dmat3>(archive, frame.chest_axes, frame.fitted_chest_axes);
  transfer_values<bool>(archive, frame.has_chest_pose, frame.has_right_ventricle);
  transfer_values<double>(archive, frame.lv_cavity_ml, frame.rv_cavity_ml, frame.lv_wall_mm, frame.septum_mm,
                          frame.rv_wall_mm);
}

/// The parts of a model that are stored in another form than `ModelData` has.
struct ModelExtras {
  io::ImageGeometry grid_geometry;
  std::vector<Index3> bricks;
  std::optional<io::Image> context_image;
};

void transfer_model_v3(auto& archive, auto& data, ModelExtras& extras) {
  transfer_geometry(archive, extras.grid_geometry);
  transfer_list<std::array<std::int32_t, 3>>(archive, extras.bricks);
  transfer_list<char>(archive, data.fingerprint);
  transfer_values<bool>(archive, data.is_slab);
  transfer_list<std::uint16_t>(archive, data.cells.phase);
  transfer_list<std::uint8_t>(archive, data.cells.material);
  transfer_list<std::uint16_t>(archive, data.cells.cut_links);
  archive.transfer_size(data.materials);
  for (auto& material : data.materials) {
    transfer_values<std::uint8_t>(archive, material.role);
    transfer_values<std::int32_t>(archive, material.label);
  }
  transfer_strings(archive, data.warnings);
  transfer_geometry(archive, data.display.geometry);
  transfer_list<std::uint8_t>(archive, data.display.phase);
  transfer_list<std::uint8_t>(archive, data.display.parts);
  if (archive.transfer_presence(data.input_geometry)) transfer_geometry(archive, *data.input_geometry);
  transfer_fibres(archive, data.fibres);
  if (archive.transfer_presence(data.ventricles)) transfer_wall_field(archive, *data.ventricles);
  if (archive.transfer_presence(extras.context_image)) transfer_voxels(archive, *extras.context_image);
}

}  // namespace gheart::anatomy::stored
