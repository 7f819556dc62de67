#include "server/anatomy/builtin/heart_shape.hpp"

#include "server/anatomy/ventricles/wall_field.hpp"

namespace gheart::anatomy {

using namespace shapes;

namespace {

constexpr float kRvWallMm = 3.2F;
constexpr float kAtrialWallMm = 2.2F;
constexpr float kVesselWallMm = 1.8F;

/// Signed distance to an ovoid along the long axis that is widest at `centre`, and whose lower half narrows
/// by the fraction `taper` towards its tip.
float compute_ovoid_distance(vec3 heart_point, vec3 centre, float radius_x, float radius_y,
                             float lower_radius_z, float upper_radius_z, float taper) {
  const vec3 offset = heart_point - centre;
  const float apical_fraction = std::clamp(-offset.z / lower_radius_z, 0.0F, 1.0F);
  const float width_scale = 1 - taper * apical_fraction * apical_fraction;
  return compute_ellipsoid_distance(offset, {radius_x * width_scale, radius_y * width_scale,
                                             offset.z < 0 ? lower_radius_z : upper_radius_z});
}

/// Height, in [0, 1], of branching trabecular ridges that run along the long axis.
float compute_ridge_height(vec3 heart_point) {
  const float sinusoid_sum = std::sin(0.62F * heart_point.x + 0.13F * heart_point.z +
                                      1.7F * std::sin(0.11F * heart_point.z + 0.2F * heart_point.y)) +
                             std::sin(0.66F * heart_point.y - 0.11F * heart_point.z +
                                      1.7F * std::sin(0.13F * heart_point.z - 0.19F * heart_point.x));
  return std::max(1 - 0.9F * sinusoid_sum * sinusoid_sum, 0.0F);
}

float compute_min_tube_distance(const std::vector<Tube>& tubes, vec3 point) {
  float min_distance = 1e9F;
  for (const Tube& tube : tubes) min_distance = std::min(min_distance, tube(point));
  return min_distance;
}

/// Signed distances to a smooth union of tubes. Tubes from `first_open_index` onwards have open ends.
struct VesselDistances {
  float outer_distance = 1e9F;
  float end_distance = 1e9F;

  VesselDistances(const std::vector<Tube>& tubes, vec3 point, std::size_t first_open_index = 0) {
    for (std::size_t k = 0; k < tubes.size(); ++k) {
      const float distance = tubes[k](point);
      outer_distance = smooth_union(outer_distance, distance, 3);
      if (k >= first_open_index && distance < 6)
        end_distance = std::min(end_distance, tubes[k].compute_end_cap_distance(point));
    }
  }
  float get_lumen_distance() const { return outer_distance + kVesselWallMm; }
  float get_wall_distance() const {
    return smooth_subtract(std::max(outer_distance, -get_lumen_distance()), end_distance, 0.8F);
  }
};

}  // namespace

HeartShape::HeartShape()
    : heart_to_patient_(get_standard_heart_axes()), patient_to_heart_(glm::transpose(heart_to_patient_)) {
  // In the heart frame.
  const vec3 aortic_valve(17, 15, 2);
  const vec3 pulmonary_valve(24, 37, -4);
  left_outflow_ = Tube({{{4, 4, -22}, 14}, {aortic_valve, 10}});
  mitral_ = Tube({{{-3, -2, -12}, 15}, {{-4, -2, 16}, 14}});
  tricuspid_ = Tube({{{41, -11, -16}, 14}, {{40, -12, 16}, 14.5F}});
  infundibulum_ = Tube({{{32, 6, -40}, 22}, {{34, 24, -24}, 18}, {pulmonary_valve, 13.5F}});
  right_apex_ = Tube({{{32, -10, -28}, 23}, {{15, -1, -70}, 11}});
  left_papillaries_ = {Tube({{{-11, 14, -57}, 5.5F}, {{-12, 13, -43}, 5.2F}, {{-10, 10, -28}, 2.8F}}),
                       Tube({{{-3, -17, -57}, 5.5F}, {{-4, -17, -43}, 5.2F}, {{-4, -13, -28}, 2.8F}})};
  right_papillaries_ = {Tube({{{46, 0, -53}, 4}, {{45, -2, -42}, 3.3F}, {{44, -5, -30}, 2}}),
                        Tube({{{34, -28, -42}, 4}, {{37, -21, -26}, 2}}),
                        // The moderator band, from the septum to the anterior papillary muscle.
                        Tube({{{26, 10, -45}, 3}, {{36, 5, -50}, 2.2F}, {{45, 0, -50}, 2.8F}})};
  // Anterior descending, its diagonals, circumflex, obtuse marginal, right coronary and acute marginal.
  coronaries_ = {
      make_coronary({{{10, 25, 5}, 2.3F},
                     {{5, 32, -7}, 2.3F},
                     {{9, 34, -24}, 2.1F},
                     {{12, 30, -44}, 2},
                     {{11, 21, -62}, 1.8F},
                     {{10, 10, -80}, 1.6F},
                     {{5, -1, -91}, 1.3F}}),
      make_coronary(
          {{{7, 33, -16}, 1.7F}, {{-5, 33, -30}, 1.7F}, {{-12, 27, -48}, 1.5F}, {{-11, 17, -68}, 1.3F}}),
      make_coronary({{{12, 30, -42}, 1.6F}, {{3, 27, -54}, 1.5F}, {{-1, 18, -72}, 1.3F}}),
      make_coronary({{{8, 28, 0}, 2},
                     {{-10, 26, -4}, 2},
                     {{-25, 13, -5}, 1.9F},
                     {{-27, -6, -6}, 1.8F},
                     {{-16, -23, -6}, 1.4F}}),
      make_coronary(
          {{{-22, 17, -5}, 1.7F}, {{-31, 9, -22}, 1.6F}, {{-30, 0, -44}, 1.5F}, {{-21, -2, -64}, 1.3F}}),
      make_coronary({{{30, 17, 3}, 2.2F},
                     {{47, 12, -3}, 2.2F},
                     {{59, -2, -8}, 2.1F},
                     {{56, -22, -8}, 2},
                     {{36, -34, -7}, 2},
                     {{14, -31, -9}, 1.9F},
                     {{8, -33, -30}, 1.8F},
                     {{7, -26, -54}, 1.6F},
                     {{6, -15, -74}, 1.3F}}),
      make_coronary(
          {{{59, -8, -8}, 1.6F}, {{62, -12, -24}, 1.6F}, {{54, -10, -44}, 1.5F}, {{40, -9, -62}, 1.3F}})};

  // In the patient frame.
  const vec3 aortic = heart_to_patient_ * aortic_valve;
  const vec3 pulmonary = heart_to_patient_ * pulmonary_valve;
  left_auricle_ = Tube({{{2, 12, 18}, 12}, {{17, 4, 27}, 10}, {{25, -7, 25}, 8}, {{26, -14, 19}, 5}});
  right_auricle_ = Tube({{{-45, -17, 4}, 17}, {{-39, -30, 15}, 13}, {{-25, -36, 21}, 7}});
  aorta_ = {Tube({{aortic, 12.5F},
                  {{-12, -18, 24}, 15},
                  {{-21, -21, 40}, 13.5F},
                  {{-20, -17, 61}, 13},
                  {{-6, -2, 74}, 12},
                  {{9, 19, 71}, 11.5F},
                  {{12, 29, 56}, 11}}),
            Tube({{{-16, -13, 67}, 6.5F}, {{-21, -14, 88}, 6}}),
            Tube({{{-6, -3, 73}, 4.6F}, {{-6, -4, 92}, 4.3F}}), Tube({{{3, 9, 73}, 5}, {{7, 9, 91}, 4.7F}})};
  pulmonary_artery_ = {Tube({{pulmonary, 12.5F}, {{7, -21, 43}, 13}, {{9, -4, 49}, 11.5F}}),
                       Tube({{{9, -6, 49}, 10}, {{20, 6, 51}, 9.5F}, {{35, 12, 49}, 8.5F}}),
                       Tube({{{8, -4, 48}, 10}, {{-12, 7, 46}, 9.5F}, {{-52, 12, 44}, 8.5F}})};
  pulmonary_veins_ = {
      Tube({{{2, 20, 22}, 8}, {{27, 27, 33}, 6.5F}}), Tube({{{2, 23, 11}, 8}, {{25, 35, 10}, 6.5F}}),
      Tube({{{-26, 16, 22}, 8}, {{-53, 19, 29}, 6.5F}}), Tube({{{-26, 21, 10}, 8}, {{-50, 29, 8}, 6.5F}})};
  caval_veins_ = {Tube({{{-46, -10, 14}, 12}, {{-45, -8, 38}, 9.5F}, {{-43, -8, 62}, 9}}),
                  Tube({{{-44, -6, -8}, 13}, {{-42, 2, -36}, 11}})};
}

float HeartShape::compute_lv_epicardium_distance(vec3 heart_point) const {
  return smooth_union(compute_ovoid_distance(heart_point, {0, 0, -26}, 33.4F, 33.3F, 66, 33, 0.2F),
                      left_outflow_(heart_point) - 3.5F, 4);
}

float HeartShape::compute_lv_cavity_distance(vec3 heart_point) const {
  return smooth_union(compute_ovoid_distance(heart_point, {-0.2F, 0, -26}, 24.8F, 25.2F, 60.5F, 29, 0.2F),
                      left_outflow_(heart_point), 5);
}

float HeartShape::compute_rv_epicardium_distance(vec3 heart_point, float lv_distance) const {
  float body = compute_ovoid_distance(heart_point, {27, -3, -22}, 36, 33, 54, 27, 0.12F);
  body = smooth_union(smooth_union(body, right_apex_(heart_point), 11), infundibulum_(heart_point), 9);
  return smooth_union(body, lv_distance + 1.8F, 6);
}

Tube HeartShape::make_coronary(std::vector<Tube::Knot> knots) const {
  const auto compute_surface_distance = [this](vec3 heart_point) {
    const float lv_distance = compute_lv_epicardium_distance(heart_point);
    return std::min(lv_distance, compute_rv_epicardium_distance(heart_point, lv_distance));
  };
  for (Tube::Knot& knot : knots)
    for (int iteration = 0; iteration < 8; ++iteration) {
      const auto compute_central_difference = [&](vec3 axis) {
        return compute_surface_distance(knot.position + axis) -
               compute_surface_distance(knot.position - axis);
      };
      knot.position -=
          (compute_surface_distance(knot.position) - 1.2F) *
          glm::normalize(vec3(compute_central_difference({1, 0, 0}), compute_central_difference({0, 1, 0}),
                              compute_central_difference({0, 0, 1})));
    }
  return Tube(std::move(knots));
}

HeartShape::Distances HeartShape::operator()(vec3 point) const {
  const vec3 heart_point = patient_to_heart_ * point;
  const VesselDistances aorta(aorta_, point);
  const VesselDistances artery(pulmonary_artery_, point, 1);
  const float mitral = mitral_(heart_point);
  const float tricuspid = tricuspid_(heart_point);

  const float left_outer = compute_lv_epicardium_distance(heart_point);
  const float right_outer = compute_rv_epicardium_distance(heart_point, left_outer);
  float lv_distance = left_outer;
  float rv_distance = right_outer;
  if (std::min(left_outer, right_outer) < 4) {
    // Trabeculae line the apical two thirds. The upper septum and the outflow tracts are smooth.
    const float trabeculae = heart_point.z < -20 ? glm::smoothstep(20.0F, 48.0F, -heart_point.z) *
                                                       compute_ridge_height(heart_point)
                                                 : 0;
    float left_blood = smooth_subtract(compute_lv_cavity_distance(heart_point) + 2 * trabeculae,
                                       compute_min_tube_distance(left_papillaries_, heart_point), 3);
    left_blood = smooth_union(left_blood, std::min(mitral, aorta.get_lumen_distance()), 2);
    lv_distance = smooth_subtract(left_outer, left_blood, 2);
    float right_blood = smooth_subtract(right_outer + kRvWallMm, left_outer, 2) + 1.6F * trabeculae;
    right_blood = smooth_subtract(right_blood, compute_min_tube_distance(right_papillaries_, heart_point), 2);
    right_blood =
        smooth_union(right_blood, std::max(std::min(tricuspid, artery.get_lumen_distance()), -left_outer), 2);
    rv_distance = std::max(smooth_subtract(right_outer, right_blood, 1.5F), -left_blood - 1.5F);
    rv_distance = std::max({rv_distance, -left_outer - 3, -aorta.outer_distance});
  }
  const float ventricles = std::min(left_outer, right_outer);

  const VesselDistances veins(pulmonary_veins_, point);
  const VesselDistances cavae(caval_veins_, point);
  const float arteries = std::min(aorta.outer_distance, artery.outer_distance);
  float left_atrium = smooth_union(compute_ellipsoid_distance(point - vec3(-11, 16, 14), {27, 20, 22}),
                                   left_auricle_(point), 5);
  left_atrium = smooth_subtract(smooth_union(left_atrium, mitral - kAtrialWallMm, 6), arteries, 3);
  float right_atrium = smooth_union(compute_ellipsoid_distance(point - vec3(-45, -14, 1), {20, 24, 27}),
                                    right_auricle_(point), 5);
  // The right atrium adjoins the left atrium; their adjacent walls form the atrial septum.
  right_atrium =
      smooth_union(right_atrium, compute_ellipsoid_distance(point - vec3(-35, -3, 7), vec3(14)), 5);
  right_atrium = smooth_subtract(smooth_union(right_atrium, tricuspid - kAtrialWallMm, 6),
                                 std::min(arteries, left_atrium + 1), 3);
  const auto compute_atrial_wall_distance = [&](float outer, const VesselDistances& inflow, float valve) {
    const float blood = std::min({outer + kAtrialWallMm, inflow.get_lumen_distance(), valve});
    return std::max(
        {smooth_union(outer, std::max(inflow.outer_distance, outer - 3), 3), -blood, -ventricles - 1});
  };

  const float roots =
      std::max(std::min(aorta.get_wall_distance(), artery.get_wall_distance()), -ventricles - 1);
  const float inflows = std::min(std::max(veins.get_wall_distance(), -left_atrium - 1),
                                 std::max(cavae.get_wall_distance(), -right_atrium - 1));
  const float coronaries = std::abs(ventricles) < 10 ? compute_min_tube_distance(coronaries_, heart_point)
                                                     : std::abs(ventricles) - 4;
  return {lv_distance, rv_distance, compute_atrial_wall_distance(left_atrium, veins, mitral),
          compute_atrial_wall_distance(right_atrium, cavae, tricuspid),
          std::min({roots, inflows, coronaries})};
}

}  // namespace gheart::anatomy
