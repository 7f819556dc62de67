#pragma once

#include <glm/mat3x3.hpp>

#include <array>

#include "server/anatomy/builtin/shapes.hpp"
#include "server/anatomy/solid/material.hpp"

namespace gheart::anatomy {

/// An adult heart at end-diastole, as signed distance functions. Points are in the patient frame, in mm from
/// the centre of the mitral valve.
class HeartShape {
 public:
  /// Where parts overlap, the earlier role takes precedence.
  static constexpr std::array<Role, 5> kRoles{Role::kLvWall, Role::kRvWall, Role::kLaWall, Role::kRaWall,
                                              Role::kContext};
  using Distances = std::array<float, kRoles.size()>;

  HeartShape();
  Distances operator()(glm::vec3 point) const;

 private:
  /// Signed distances to the ventricular surfaces. `heart_point` is in the heart frame, whose axes point to
  /// the septum, the anterior wall and the base.
  float compute_lv_epicardium_distance(glm::vec3 heart_point) const;
  float compute_rv_epicardium_distance(glm::vec3 heart_point, float lv_distance) const;
  float compute_lv_cavity_distance(glm::vec3 heart_point) const;
  /// Makes a vessel through `knots`, after projecting them onto the ventricular epicardium.
  shapes::Tube make_coronary(std::vector<shapes::Tube::Knot> knots) const;

  glm::mat3 heart_to_patient_;
  glm::mat3 patient_to_heart_;
  shapes::Tube left_outflow_, mitral_, tricuspid_, infundibulum_, right_apex_;
  std::vector<shapes::Tube> left_papillaries_, right_papillaries_, coronaries_;
  shapes::Tube left_auricle_, right_auricle_;
  std::vector<shapes::Tube> aorta_, pulmonary_artery_, pulmonary_veins_, caval_veins_;
};

}  // namespace gheart::anatomy
