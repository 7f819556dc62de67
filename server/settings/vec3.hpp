#pragma once

#include <glm/vec3.hpp>

#include "gheart/v1/options.pb.h"

// Conversions between the schema's vectors and GLM's.
namespace gheart {

inline glm::dvec3 to_point(const v1::Vec3& vector) { return {vector.x(), vector.y(), vector.z()}; }

inline v1::Vec3 to_vec3(glm::dvec3 point) {
  v1::Vec3 vector;
  vector.set_x(point.x);
  vector.set_y(point.y);
  vector.set_z(point.z);
  return vector;
}

}  // namespace gheart
