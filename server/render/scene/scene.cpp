#include "server/render/scene/scene.hpp"

#include <glm/glm.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gheart::render {
namespace {

void fit_to_points(Scene& scene, const std::vector<glm::dvec3>& points) {
  scene.low_mm = scene.high_mm = points.front();
  for (const glm::dvec3& point : points) {
    scene.low_mm = glm::min(scene.low_mm, point);
    scene.high_mm = glm::max(scene.high_mm, point);
  }
  // Approximates the minimum enclosing sphere by diminishing steps towards the farthest point (Badoiu and
  // Clarkson 2003).
  scene.centre_mm = (scene.low_mm + scene.high_mm) / 2.0;
  for (int iteration = 0; iteration < 64; ++iteration) {
    const auto compute_distance = [&](glm::dvec3 point) { return glm::distance(point, scene.centre_mm); };
    const glm::dvec3 farthest = *std::ranges::max_element(points, {}, compute_distance);
    const bool is_box = points.size() == 8;
    if (iteration < 63 && !is_box) scene.centre_mm += (farthest - scene.centre_mm) / (iteration + 30.0);
    scene.radius_mm = 1.03 * compute_distance(farthest);
  }
  scene.opacity_length_mm = scene.radius_mm / 100;
}

void join_rings(Shape& shape, std::uint32_t first_index, int ring_count, int side_count) {
  for (int ring = 0; ring + 1 < ring_count; ++ring) {
    for (int side = 0; side < side_count; ++side) {
      const std::uint32_t a = first_index + ring * side_count + side;
      const std::uint32_t b = first_index + ring * side_count + (side + 1) % side_count;
      shape.triangles.insert(shape.triangles.end(),
                             {a, b, a + side_count, b, b + side_count, a + side_count});
    }
  }
}

constexpr float kTwoPi = 2 * std::numbers::pi_v<float>;

}  // namespace

void Shape::add_sphere(glm::vec3 centre_mm, float radius_mm, Colour colour) {
  constexpr int kRingCount = 13;
  constexpr int kSideCount = 24;
  const auto first_index = static_cast<std::uint32_t>(vertices.size());
  for (int ring = 0; ring < kRingCount; ++ring) {
    for (int side = 0; side < kSideCount; ++side) {
      const float polar = kTwoPi / 2 * static_cast<float>(ring) / (kRingCount - 1);
      const float azimuth = kTwoPi * static_cast<float>(side) / kSideCount;
      const glm::vec3 normal(std::sin(polar) * std::cos(azimuth), std::sin(polar) * std::sin(azimuth),
                             std::cos(polar));
      vertices.push_back({centre_mm + radius_mm * normal, normal, colour});
    }
  }
  join_rings(*this, first_index, kRingCount, kSideCount);
}

void Shape::add_tube(const std::vector<glm::vec3>& points_mm, float radius_mm,
                     const std::vector<Colour>& colours, int side_count) {
  const auto first_index = static_cast<std::uint32_t>(vertices.size());
  glm::vec3 frame_normal(0.48F, 0.6F, 0.64F);
  int ring_count = 0;
  for (std::size_t i = 0; i < points_mm.size(); ++i) {
    const glm::vec3 chord = points_mm[std::min(i + 1, points_mm.size() - 1)] - points_mm[i > 0 ? i - 1 : 0];
    if (glm::length(chord) == 0) continue;
    const glm::vec3 tangent = glm::normalize(chord);
    // Parallel transport of the frame prevents the tube from twisting.
    const glm::vec3 binormal = glm::normalize(glm::cross(tangent, frame_normal + glm::vec3(1e-4F, 0, 0)));
    frame_normal = glm::cross(binormal, tangent);
    for (int side = 0; side < side_count; ++side) {
      const float azimuth = kTwoPi * static_cast<float>(side) / static_cast<float>(side_count);
      const glm::vec3 normal = std::cos(azimuth) * frame_normal + std::sin(azimuth) * binormal;
      vertices.push_back({points_mm[i] + radius_mm * normal, normal, colours[i % colours.size()]});
    }
    ++ring_count;
  }
  join_rings(*this, first_index, ring_count, side_count);
}

const Channel* Scene::find_channel(std::string_view name) const {
  const auto match = std::ranges::find(channels, name, &Channel::name);
  return match == channels.end() ? nullptr : &*match;
}

void Scene::fit_bounds(const io::ImageGeometry& geometry) {
  std::vector<glm::dvec3> corners;
  corners.reserve(8);
  for (int i = 0; i < 8; ++i)
    corners.push_back(
        geometry.get_position_mm(glm::dvec3(geometry.dims * glm::ivec3(i & 1, i >> 1 & 1, i >> 2)) - 0.5));
  fit_to_points(*this, corners);
}

void Scene::fit_bounds(const io::ImageGeometry& geometry, const std::vector<float>& occupancy) {
  // The first and last occupied voxels of the rows determine the convex hull.
  std::vector<glm::dvec3> row_ends;
  for (int z = 0; z < geometry.dims.z; ++z) {
    for (int y = 0; y < geometry.dims.y; ++y) {
      const float* row = &occupancy[geometry.get_linear_index({0, y, z})];
      int first_index = 0;
      int last = geometry.dims.x - 1;
      while (first_index <= last && !(row[first_index] > 0)) ++first_index;
      while (first_index < last && !(row[last] > 0)) --last;
      if (first_index > last) continue;
      row_ends.push_back(geometry.get_position_mm({first_index - 0.5, y - 0.5, z - 0.5}));
      row_ends.push_back(geometry.get_position_mm({last + 0.5, y + 0.5, z + 0.5}));
    }
  }
  if (row_ends.empty()) return fit_bounds(geometry);
  fit_to_points(*this, row_ends);
}

double get_voxel_size_mm(const io::ImageGeometry& geometry) {
  const glm::dvec3 spacing = geometry.get_spacing_mm();
  return std::min({spacing.x, spacing.y, spacing.z});
}

Channel make_voltage_channel(std::shared_ptr<const BrickGrid> grid, SharedValues values_mv) {
  return {.name = "voltage",
          .label = "Voltage",
          .unit = "mV",
          .values = std::move(values_mv),
          .grid = std::move(grid),
          .is_overlay = true,
          .is_live = true,
          .min = -100,
          .max = 60,
          .window = {{-90, 50}}};
}

}  // namespace gheart::render
