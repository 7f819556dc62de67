#pragma once

#include <glm/geometric.hpp>
#include <glm/vec3.hpp>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <vector>

#include "server/base/box.hpp"

/// Signed distance functions (mm, negative inside) and their constructive solid geometry operators.
namespace gheart::anatomy::shapes {

using glm::vec3;

/// Union of `a` and `b`, with the junction rounded over `radius`.
inline float smooth_union(float a, float b, float radius) {
  const float overlap = std::max(radius - std::abs(a - b), 0.0F) / radius;
  return std::min(a, b) - 0.25F * radius * overlap * overlap;
}

/// Difference `a` minus `b`, with the edge rounded over `radius`.
inline float smooth_subtract(float a, float b, float radius) { return -smooth_union(-a, b, radius); }

/// Approximate signed distance to an ellipsoid: exact on the surface, and accurate near it.
inline float compute_ellipsoid_distance(vec3 offset, vec3 radii) {
  const float level = glm::length(offset / radii);
  const float slope = glm::length(offset / (radii * radii));
  return slope > 1e-6F ? level * (level - 1) / slope : -std::min({radii.x, radii.y, radii.z});
}

/// A tube of varying radius along a smooth curve.
class Tube {
 public:
  struct Knot {
    vec3 position;
    float radius;
  };

  Tube() = default;
  /// The curve interpolates its end knots. Each of the `subdivision_count` corner-cutting iterations brings
  /// it closer to a spline.
  explicit Tube(std::vector<Knot> knots, int subdivision_count = 2) : knots_(std::move(knots)) {
    const auto interpolate_quarter = [](const Knot& a, const Knot& b) {
      return Knot{0.75F * a.position + 0.25F * b.position, 0.75F * a.radius + 0.25F * b.radius};
    };
    for (int iteration = 0; iteration < subdivision_count; ++iteration) {
      std::vector<Knot> refined_knots{knots_.front()};
      for (std::size_t k = 1; k + 1 < knots_.size(); ++k) {
        refined_knots.push_back(interpolate_quarter(knots_[k], knots_[k - 1]));
        refined_knots.push_back(interpolate_quarter(knots_[k], knots_[k + 1]));
      }
      refined_knots.push_back(knots_.back());
      knots_.swap(refined_knots);
    }
    for (const Knot& knot : knots_) bounds_.include_ball(knot.position, knot.radius);
  }

  /// Signed distance. Beyond kExactRangeMm from the bounding box, returns the box distance as a cheap lower
  /// bound.
  float operator()(vec3 point) const {
    const float box_distance =
        glm::length(glm::max(glm::max(bounds_.low - point, point - bounds_.high), 0.0F));
    if (box_distance > kExactRangeMm) return box_distance;
    float min_distance = 1e9F;
    for (std::size_t k = 1; k < knots_.size(); ++k) {
      const Knot& start_knot = knots_[k - 1];
      const vec3 direction = knots_[k].position - start_knot.position;
      const float inverse_length_squared = 1 / glm::dot(direction, direction);
      const float projection = glm::dot(point - start_knot.position, direction) * inverse_length_squared;
      // On a tapered segment, the nearest sphere is offset slightly towards the wider end.
      const float taper_correction = glm::distance(point, start_knot.position + projection * direction) *
                                     (knots_[k].radius - start_knot.radius) * inverse_length_squared;
      const float fraction = std::clamp(projection + taper_correction, 0.0F, 1.0F);
      const float radius = start_knot.radius + fraction * (knots_[k].radius - start_knot.radius);
      min_distance =
          std::min(min_distance, glm::distance(point, start_knot.position + fraction * direction) - radius);
    }
    return min_distance;
  }

  /// Signed distance to the half ball beyond the last knot. Subtracting it gives the tube a flat end.
  float compute_end_cap_distance(vec3 point) const {
    const Knot& end_knot = knots_.back();
    const vec3 direction = glm::normalize(end_knot.position - knots_[knots_.size() - 2].position);
    return std::max(glm::distance(point, end_knot.position) - end_knot.radius - 2.5F,
                    -glm::dot(point - end_knot.position, direction));
  }

 private:
  static constexpr float kExactRangeMm = 10;
  std::vector<Knot> knots_;
  BasicBox<float> bounds_;
};

}  // namespace gheart::anatomy::shapes
