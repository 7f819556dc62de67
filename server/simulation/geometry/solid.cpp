#include "server/simulation/geometry/solid.hpp"

#include <algorithm>
#include <cmath>

namespace gheart::simulation {
namespace {

/// Grid points on the surface, within this rounding tolerance, count as inside.
constexpr double kSurfaceToleranceMm = 1e-6;

double compute_distance_to_segment(glm::dvec3 point, glm::dvec3 from, glm::dvec3 to) {
  const glm::dvec3 segment = to - from;
  const double squared_length = glm::dot(segment, segment);
  const double fraction =
      squared_length > 0 ? std::clamp(glm::dot(point - from, segment) / squared_length, 0.0, 1.0) : 0;
  return glm::distance(point, from + fraction * segment);
}

/// The closest pair of points either includes an endpoint or is the closest pair of the two infinite lines.
double compute_distance_between_segments(glm::dvec3 a, glm::dvec3 b, glm::dvec3 c, glm::dvec3 d) {
  const double endpoint_distance =
      std::min({compute_distance_to_segment(a, c, d), compute_distance_to_segment(b, c, d),
                compute_distance_to_segment(c, a, b), compute_distance_to_segment(d, a, b)});
  const glm::dvec3 normal = glm::cross(b - a, d - c);
  const double squared_area = glm::dot(normal, normal);
  if (squared_area == 0) return endpoint_distance;
  const double fraction = std::clamp(glm::dot(glm::cross(c - a, d - c), normal) / squared_area, 0.0, 1.0);
  return std::min(endpoint_distance, compute_distance_to_segment(glm::mix(a, b, fraction), c, d));
}

bool intersects_box(const Box& box, glm::dvec3 from, glm::dvec3 to) {
  double t_entry = 0;
  double t_exit = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double low = box.low[axis] - kSurfaceToleranceMm - from[axis];
    const double high = box.high[axis] + kSurfaceToleranceMm - from[axis];
    const double step = to[axis] - from[axis];
    if (step == 0) {
      if (low > 0 || high < 0) return false;
    } else {
      t_entry = std::max(t_entry, std::min(low / step, high / step));
      t_exit = std::min(t_exit, std::max(low / step, high / step));
    }
  }
  return t_entry <= t_exit;
}

}  // namespace

Solid::Solid(std::vector<Capsule> capsules) : capsules_(std::move(capsules)) {
  for (const Capsule& capsule : capsules_) {
    bounds_.include_ball(capsule.from, capsule.radius);
    bounds_.include_ball(capsule.to, capsule.radius);
  }
}

double Solid::compute_distance(glm::dvec3 point) const {
  if (is_box_) return bounds_.compute_distance(point);
  double min_distance = std::numeric_limits<double>::infinity();
  for (const Capsule& capsule : capsules_)
    min_distance =
        std::min(min_distance, compute_distance_to_segment(point, capsule.from, capsule.to) - capsule.radius);
  return std::max(min_distance, 0.0);
}

bool Solid::contains(glm::dvec3 point) const { return compute_distance(point) <= kSurfaceToleranceMm; }

bool Solid::intersects_segment(glm::dvec3 from, glm::dvec3 to) const {
  if (is_box_) return intersects_box(bounds_, from, to);
  return std::ranges::any_of(capsules_, [&](const Capsule& capsule) {
    return compute_distance_between_segments(from, to, capsule.from, capsule.to) <=
           capsule.radius + kSurfaceToleranceMm;
  });
}

Solid Solid::make_dilated(double margin) const {
  Solid dilated = *this;
  dilated.bounds_ = {bounds_.low - margin, bounds_.high + margin};
  for (Capsule& capsule : dilated.capsules_) capsule.radius += margin;
  return dilated;
}

Solid Solid::restrict_to_ball(glm::dvec3 point, double radius) const {
  if (is_box_) return *this;
  std::vector<Capsule> nearby_capsules;
  for (const Capsule& capsule : capsules_)
    if (compute_distance_to_segment(point, capsule.from, capsule.to) <= capsule.radius + radius)
      nearby_capsules.push_back(capsule);
  return Solid(std::move(nearby_capsules));
}

}  // namespace gheart::simulation
