#pragma once

#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <glm/vec3.hpp>

namespace gheart {

/// Returns `direction` or its negation, whichever is within 90 degrees of `reference`. Directions whose sign
/// is arbitrary, such as fibres, must be aligned before they are summed or interpolated.
inline glm::vec3 align_direction(glm::vec3 direction, glm::vec3 reference) {
  return glm::dot(reference, direction) < 0 ? -direction : direction;
}

inline glm::dvec3 normalise_or(glm::dvec3 vector, glm::dvec3 fallback) {
  const double length = glm::length(vector);
  return length > 1e-9 ? vector / length : fallback;
}

/// Returns the unit vector nearest to `vector` that is perpendicular to the unit vector `axis`; an arbitrary
/// perpendicular if they are parallel.
template <class Vector>
Vector orthonormalise(Vector vector, Vector axis) {
  Vector perpendicular = vector - glm::dot(vector, axis) * axis;
  if (glm::dot(perpendicular, perpendicular) < 1e-8)
    perpendicular = glm::cross(axis, glm::abs(axis.z) > 0.9 ? Vector(1, 0, 0) : Vector(0, 0, 1));
  return glm::normalize(perpendicular);
}

}  // namespace gheart
