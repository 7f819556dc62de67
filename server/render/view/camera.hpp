#pragma once

#include <glm/vec2.hpp>
#include <glm/vec3.hpp>
#include <glm/vec4.hpp>

#include <vector>

#include "gheart/v1/view.pb.h"
#include "server/io/video/rgb_image.hpp"
#include "server/render/scene/scene.hpp"

namespace gheart::render {

/// Camera of a resolved view. Lengths are in mm, and positions are relative to the scene centre.
struct Camera {
  Camera(const v1::View& view, const Scene& scene, io::Size size);

  /// Orthonormal camera basis.
  glm::dvec3 right;
  glm::dvec3 up;
  glm::dvec3 forward;
  /// Reciprocal of the distance from the eye to the scene centre; 0 in a parallel projection.
  double inverse_eye_distance = 0;
  /// Top-left corner and size of the image on the view plane, which passes through the scene centre.
  glm::dvec3 corner;
  glm::dvec2 extent;

  /// Intersection with the view plane of the ray through `image_position`, in [0, 1]^2 from the top-left
  /// corner.
  glm::dvec3 get_ray_origin(glm::dvec2 image_position) const {
    return corner + image_position.x * extent.x * right - image_position.y * extent.y * up;
  }
  glm::dvec3 get_ray_direction(glm::dvec3 ray_origin) const {
    return glm::normalize(forward + inverse_eye_distance * ray_origin);
  }
  /// Unit vector towards the key light, which is above and to the left of the eye.
  glm::dvec3 get_light_direction() const { return glm::normalize(0.55 * up - 0.45 * right - 0.7 * forward); }
};

bool has_slice(const v1::View& view);

/// Returns the planes of the view's clip planes, crop box and slice. Points p with dot(xyz, p) > w are
/// clipped.
std::vector<glm::dvec4> compute_clip_planes(const v1::View& view, const Scene& scene, const Camera& camera);

}  // namespace gheart::render
