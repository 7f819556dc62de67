#include "server/io/image/nifti_header.hpp"

#include <glm/gtc/quaternion.hpp>

#include <algorithm>
#include <cmath>

namespace gheart::io::nifti {
namespace {

template <class Header>
void swap_fields(Header& header) {
  const auto swap_field = [&](std::size_t offset, int count, int element_size) {
    swap_bytes(reinterpret_cast<char*>(&header) + offset, count, element_size);
  };
  constexpr int kRealSize = sizeof header.scl_slope;
  swap_field(offsetof(Header, dim), 8, sizeof header.dim[0]);
  swap_field(offsetof(Header, datatype), 2, 2);
  swap_field(offsetof(Header, pixdim), 11, kRealSize);
  swap_field(offsetof(Header, xyzt_units), 1, sizeof header.xyzt_units);
  swap_field(offsetof(Header, qform_code), 2, sizeof header.qform_code);
  swap_field(offsetof(Header, quatern_b), 18, kRealSize);
}

}  // namespace

void swap_bytes(void* numbers, std::int64_t count, int element_size) {
  for (char* number = static_cast<char*>(numbers); count > 0; --count, number += element_size)
    std::reverse(number, number + element_size);
}

void swap_bytes(Nifti1Header& header) { swap_fields(header); }
void swap_bytes(Nifti2Header& header) { swap_fields(header); }

glm::dmat3 compute_qform_axes(glm::dvec3 quaternion, double qfac) {
  // A 180 degree rotation has a real part of 0, which float rounding would perturb; snap it to 0.
  const double real_part_squared = 1 - glm::dot(quaternion, quaternion);
  glm::dmat3 axes = glm::mat3_cast(
      glm::normalize(glm::dquat(real_part_squared < 1e-7 ? 0 : std::sqrt(real_part_squared), quaternion)));
  if (qfac < 0) axes[2] *= -1;
  return axes;
}

glm::dvec3 compute_qform_quaternion(glm::dmat3 steps) {
  if (glm::determinant(steps) < 0) steps[2] *= -1;
  for (int axis = 0; axis < 3; ++axis) steps[axis] = glm::normalize(steps[axis]);
  // Newton's iteration for the polar decomposition.
  for (int iteration = 0; iteration < 20; ++iteration)
    steps = (steps + glm::transpose(glm::inverse(steps))) / 2.0;
  const glm::dquat rotation = glm::quat_cast(steps);
  return glm::dvec3(rotation.x, rotation.y, rotation.z) * (rotation.w < 0 ? -1.0 : 1.0);
}

}  // namespace gheart::io::nifti
