#include "server/render/view/camera.hpp"

#include <glm/gtc/quaternion.hpp>

#include <algorithm>
#include <cmath>

#include "server/settings/vec3.hpp"

namespace gheart::render {
namespace {

struct ViewOrientation {
  glm::dvec3 to_eye;
  glm::dvec3 up;
};

ViewOrientation get_standard_orientation(const std::string& view_name, const Pose& pose) {
  const glm::dvec3 left = pose.chest[0];
  const glm::dvec3 front = -pose.chest[1];
  const glm::dvec3 head = pose.chest[2];
  const auto make_oblique = [&](double degrees) {
    return ViewOrientation{std::cos(glm::radians(degrees)) * front + std::sin(glm::radians(degrees)) * left,
                           head};
  };
  if (view_name == "posterior") return {-front, head};
  if (view_name == "left") return {left, head};
  if (view_name == "right") return {-left, head};
  if (view_name == "superior") return {head, front};
  if (view_name == "inferior") return {-head, front};
  if (view_name == "lao") return make_oblique(45);
  if (view_name == "rao") return make_oblique(-30);
  if (view_name == "apex") return {pose.long_axis, pose.anterior_axis};
  if (view_name == "base") return {-pose.long_axis, pose.anterior_axis};
  return {front, head};
}

/// Orientation normal to the largest face of the bounding box, with the face's first axis right and its
/// second up.
ViewOrientation get_face_orientation(const Scene& scene) {
  const glm::dvec3 size = scene.high_mm - scene.low_mm;
  if (size.z <= 1.01 * std::min(size.x, size.y)) return {{0, 0, 1}, {0, 1, 0}};
  return {size.y <= size.x ? glm::dvec3(0, -1, 0) : glm::dvec3(1, 0, 0), {0, 0, 1}};
}

/// Slices follow the radiological convention: right ventricle on the left, apex down.
ViewOrientation get_slice_orientation(const std::string& plane, const Pose& pose) {
  if (plane == "long_axis") return {glm::cross(pose.septal_axis, pose.long_axis), -pose.long_axis};
  if (plane == "two_chamber") return {-pose.septal_axis, -pose.long_axis};
  return get_standard_orientation(plane == "short_axis" ? "apex"
                                  : plane == "axial"    ? "inferior"
                                  : plane == "sagittal" ? "left"
                                                        : "anterior",
                                  pose);
}

/// Signed distance along `forward` from the scene centre to the mid-plane of the slice.
double compute_slice_depth_mm(const v1::Slice& slice, const Scene& scene, glm::dvec3 forward) {
  const auto compute_depth = [&](glm::dvec3 point) { return glm::dot(point - scene.centre_mm, forward); };
  const Pose& pose = scene.pose;
  const bool has_axis = pose.apex_mm && pose.base_mm;
  if (has_axis && slice.plane() == "short_axis")
    return glm::mix(compute_depth(*pose.apex_mm), compute_depth(*pose.base_mm), slice.position());
  const bool is_on_axis = has_axis && (slice.plane() == "long_axis" || slice.plane() == "two_chamber");
  const double centre_depth =
      compute_depth(is_on_axis ? *pose.base_mm : (scene.low_mm + scene.high_mm) / 2.0);
  const double span =
      std::min(glm::dot(scene.high_mm - scene.low_mm, glm::abs(forward)), 2 * scene.radius_mm);
  return centre_depth + (slice.position() - 0.5) * span;
}

}  // namespace

bool has_slice(const v1::View& view) { return view.slice().has_plane() && view.slice().plane() != "none"; }

Camera::Camera(const v1::View& view, const Scene& scene, io::Size size) {
  const v1::Camera& settings = view.camera();
  const bool is_sliced = has_slice(view);
  const ViewOrientation orientation = is_sliced ? get_slice_orientation(view.slice().plane(), scene.pose)
                                      : settings.from() == "face"
                                          ? get_face_orientation(scene)
                                          : get_standard_orientation(settings.from(), scene.pose);
  const auto make_rotation = [](double degrees, glm::dvec3 axis) {
    return glm::angleAxis(glm::radians(degrees), axis);
  };
  glm::dquat rotation = make_rotation(settings.roll_deg(), {0, 0, 1});
  if (!is_sliced)
    rotation = make_rotation(settings.azimuth_deg(), {0, 1, 0}) *
               make_rotation(-settings.elevation_deg(), {1, 0, 0}) * rotation;
  const glm::dmat3 axes =
      glm::dmat3(glm::cross(orientation.up, orientation.to_eye), orientation.up, orientation.to_eye) *
      glm::mat3_cast(rotation);
  right = axes[0];
  up = axes[1];
  forward = -axes[2];

  // At zoom 1 the bounding sphere spans the shorter side of the image.
  const double half_angle = is_sliced ? 0 : glm::radians(settings.field_of_view_deg()) / 2;
  inverse_eye_distance = std::sin(half_angle) / scene.radius_mm;
  const double shorter_side_mm = 2 * scene.radius_mm / std::cos(half_angle) / settings.zoom();
  extent = glm::dvec2(size.width, size.height) * (shorter_side_mm / std::min(size.width, size.height));
  corner = (-extent.x / 2 - settings.pan_x() * extent.y) * right + (0.5 - settings.pan_y()) * extent.y * up;
}

std::vector<glm::dvec4> compute_clip_planes(const v1::View& view, const Scene& scene, const Camera& camera) {
  std::vector<glm::dvec4> planes;
  for (const v1::ClipPlane& plane : view.clip_planes()) {
    const glm::dvec3 normal = to_point(plane.normal());
    const double max_component = std::max({std::abs(normal.x), std::abs(normal.y), std::abs(normal.z)});
    planes.emplace_back(max_component > 0 ? glm::normalize(normal / max_component) : -camera.forward,
                        plane.offset_mm());
  }
  for (int axis = 0; axis < 3; ++axis) {
    glm::dvec3 normal(0);
    normal[axis] = 1;
    const auto compute_offset = [&](double fraction) {
      return glm::mix(scene.low_mm[axis], scene.high_mm[axis], fraction) - scene.centre_mm[axis];
    };
    if (view.crop().low(axis) > 0) planes.emplace_back(-normal, -compute_offset(view.crop().low(axis)));
    if (view.crop().high(axis) < 1) planes.emplace_back(normal, compute_offset(view.crop().high(axis)));
  }
  if (has_slice(view)) {
    const double depth = compute_slice_depth_mm(view.slice(), scene, camera.forward);
    planes.emplace_back(camera.forward, depth + view.slice().thickness_mm() / 2);
    planes.emplace_back(-camera.forward, view.slice().thickness_mm() / 2 - depth);
  }
  return planes;
}

}  // namespace gheart::render
