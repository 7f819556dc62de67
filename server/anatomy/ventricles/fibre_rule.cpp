#include "server/anatomy/ventricles/fibre_rule.hpp"

#include <cmath>

#include "server/base/directions.hpp"

namespace gheart::anatomy {
namespace {

float compute_relative_depth(float inner_mm, float outer_mm) {
  const float inner = std::max(inner_mm, 1e-6F);
  return inner / (inner + std::max(outer_mm, 1e-6F));
}

FibreFrame make_wall_frame(glm::vec3 outward, glm::vec3 upward, float helix_rad, float sheet_rad) {
  const glm::vec3 transmural_axis = normalise_or(outward, {1, 0, 0});
  const glm::vec3 apicobasal_axis = orthonormalise(upward, transmural_axis);
  const glm::vec3 fibre = std::cos(helix_rad) * glm::cross(apicobasal_axis, transmural_axis) +
                          std::sin(helix_rad) * apicobasal_axis;
  return {fibre,
          std::cos(sheet_rad) * transmural_axis + std::sin(sheet_rad) * glm::cross(transmural_axis, fibre)};
}

glm::vec3 blend_directions(glm::vec3 a, glm::vec3 b, float fraction) {
  return glm::mix(a, align_direction(b, a), fraction);
}

/// Interpolates between two frames along the shortest rotation, regardless of their signs.
FibreFrame blend_frames(const FibreFrame& a, const FibreFrame& b, float fraction) {
  const glm::vec3 fibre = glm::normalize(blend_directions(a.fibre, b.fibre, fraction));
  return {fibre, orthonormalise(blend_directions(a.sheet, b.sheet, fraction), fibre)};
}

}  // namespace

FibreFrame FibreRule::compute_frame(const WallField& field, glm::dvec3 position_mm,
                                    const WallSample& sample) const {
  const auto blend_mm = static_cast<float>(2 * field.band.geometry.steps_mm[0][0]);
  const auto compute_rv_frame = [&] {
    const float depth = compute_relative_depth(sample.rv_endo_mm, sample.epi_mm);
    // In a whole heart the right ventricular valves are off the long axis, so the apicobasal direction
    // radiates from the apex.
    const glm::vec3 upward = field.has_flat_base ? -field.frame.long_axis : position_mm - field.frame.apex_mm;
    return make_wall_frame(sample.right_outward, upward, glm::mix(rv_helix_endo_rad, rv_helix_epi_rad, depth),
                           glm::mix(sheet_endo_rad, sheet_epi_rad, depth));
  };
  const float rv_weight = glm::smoothstep(-blend_mm, blend_mm, field.compute_junction_distance_mm(sample));
  if (rv_weight == 1) return compute_rv_frame();

  // Seen from the left cavity, the right endocardium of the septum has the opposite handedness.
  const float septal_weight =
      glm::smoothstep(0.0F, 1.0F, compute_relative_depth(sample.epi_mm, sample.rv_endo_mm) * 2 - 0.5F);
  const float depth = compute_relative_depth(sample.lv_endo_mm, std::min(sample.epi_mm, sample.rv_endo_mm));
  const FibreFrame lv_frame = make_wall_frame(
      sample.left_outward, -field.frame.long_axis,
      glm::mix(lv_helix_endo_rad, glm::mix(lv_helix_epi_rad, -rv_helix_endo_rad, septal_weight), depth),
      glm::mix(sheet_endo_rad, glm::mix(sheet_epi_rad, -sheet_endo_rad, septal_weight), depth));
  return rv_weight == 0 ? lv_frame : blend_frames(lv_frame, compute_rv_frame(), rv_weight);
}

}  // namespace gheart::anatomy
