#pragma once

#include <glm/glm.hpp>

#include <vector>

#include "server/base/box.hpp"

namespace gheart::simulation {

/// The points within `radius` of a segment; a ball if the endpoints coincide.
struct Capsule {
  glm::dvec3 from;
  glm::dvec3 to;
  double radius;
};

/// A box or a union of capsules, including its boundary.
class Solid {
 public:
  explicit Solid(const Box& box) : bounds_(box), is_box_(true) {}
  explicit Solid(std::vector<Capsule> capsules);

  const Box& get_bounds() const { return bounds_; }
  glm::dvec3 get_centre() const { return (bounds_.low + bounds_.high) / 2.0; }
  /// Returns 0 for a point inside.
  double compute_distance(glm::dvec3 point) const;
  bool contains(glm::dvec3 point) const;
  /// True if any point of the segment is inside.
  bool intersects_segment(glm::dvec3 from, glm::dvec3 to) const;
  Solid make_dilated(double margin) const;
  /// Returns a simpler solid that is identical within `radius` of `point`.
  Solid restrict_to_ball(glm::dvec3 point, double radius) const;

 private:
  Box bounds_;
  bool is_box_ = false;
  std::vector<Capsule> capsules_;
};

}  // namespace gheart::simulation
