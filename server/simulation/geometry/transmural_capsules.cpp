#include "server/simulation/geometry/transmural_capsules.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "server/simulation/geometry/cell_queries.hpp"

namespace gheart::simulation {
namespace {

constexpr double kMaxWallThicknessMm = 30;
constexpr std::size_t kMaxTransmuralCapsules = 20000;

/// Calls `visit(offset, slot)` for each lattice point in a ball that lies in tissue.
template <class Visitor>
void sample_ball(const BrickGrid& grid, glm::dvec3 centre, double radius_mm, int step_count,
                 const Visitor& visit) {
  for (int z = -step_count; z <= step_count; ++z)
    for (int y = -step_count; y <= step_count; ++y)
      for (int x = -step_count; x <= step_count; ++x) {
        if (x * x + y * y + z * z > step_count * step_count) continue;
        const std::int64_t slot =
            find_containing_cell(grid, centre + glm::dvec3(x, y, z) * (radius_mm / step_count));
        if (slot >= 0) visit(get_cell_position(grid, slot) - centre, slot);
      }
}

/// The least-squares gradient of the distance from the endocardium.
glm::dvec3 compute_ventricular_normal(const anatomy::Model& model, std::int64_t slot) {
  const BrickGrid& grid = *model.get_grid();
  const anatomy::VentricularCoordinates centre_coordinates = model.compute_cell(slot).coordinates;
  const auto depth = centre_coordinates.wall == anatomy::Wall::kRightFree
                         ? &anatomy::VentricularCoordinates::rv_endo_mm
                         : &anatomy::VentricularCoordinates::lv_endo_mm;
  glm::dmat3 moments(1e-6);
  glm::dvec3 right_hand_side(0);
  sample_ball(grid, get_cell_position(grid, slot), std::max(2.0, 2 * grid.get_spacing_mm()), 2,
              [&](glm::dvec3 offset, std::int64_t sample_slot) {
                const double depth_difference =
                    model.compute_cell(sample_slot).coordinates.*depth - centre_coordinates.*depth;
                moments += glm::outerProduct(offset, offset);
                right_hand_side += offset * depth_difference;
              });
  return glm::inverse(moments) * right_hand_side;
}

/// Direction of least variance of the tissue around `slot`, by inverse power iteration.
glm::dvec3 compute_thinnest_direction(const BrickGrid& grid, std::int64_t slot) {
  glm::dmat3 moments(0);
  glm::dvec4 sum(0);
  sample_ball(grid, get_cell_position(grid, slot), 12, 8, [&](glm::dvec3 offset, std::int64_t) {
    moments += glm::outerProduct(offset, offset);
    sum += glm::dvec4(offset, 1);
  });
  const glm::dvec3 mean = glm::dvec3(sum) / sum.w;
  const glm::dmat3 inverse = glm::inverse(moments / sum.w - glm::outerProduct(mean, mean) + glm::dmat3(1e-3));
  glm::dvec3 direction(0.3, 0.5, 0.8);
  for (int i = 0; i < 50; ++i) direction = glm::normalize(inverse * direction);
  return direction;
}

glm::dvec3 compute_wall_normal(const anatomy::Model& model, std::int64_t slot) {
  if (model.is_slab()) {
    const Index3& dims = model.get_grid()->get_dims();
    return glm::dmat3(1)[dims[2] <= std::min(dims[0], dims[1]) ? 2 : dims[1] <= dims[0] ? 1 : 0];
  }
  if (model.compute_cell(slot).coordinates.wall != anatomy::Wall::kNone)
    if (const glm::dvec3 normal = compute_ventricular_normal(model, slot); glm::length(normal) > 0.1)
      return glm::normalize(normal);
  return compute_thinnest_direction(*model.get_grid(), slot);
}

Capsule make_transmural_capsule(const anatomy::Model& model, glm::dvec3 point, double radius_mm) {
  const BrickGrid& grid = *model.get_grid();
  std::int64_t slot = find_containing_cell(grid, point);
  if (slot < 0) {
    slot = model.find_nearest_cell(point).slot;
    // Beyond the edge of a slab the line keeps its in-plane position. On a heart the point is snapped to the
    // wall.
    const glm::dvec3 gap = get_cell_position(grid, slot) - point;
    point += model.is_slab() ? gap * compute_wall_normal(model, slot) : gap;
  }
  const glm::dvec3 step = compute_wall_normal(model, slot) * (grid.get_spacing_mm() / 2);
  const auto find_exit_point = [&](glm::dvec3 increment) {
    glm::dvec3 end = point;
    while (find_containing_cell(grid, end) >= 0 &&
           (model.is_slab() || glm::distance(end, point) < kMaxWallThicknessMm))
      end += increment;
    return end + 2.0 * increment;
  };
  return {find_exit_point(-step), find_exit_point(step), radius_mm};
}

}  // namespace

std::vector<Capsule> make_transmural_capsules(const anatomy::Model& model, const Polyline& line,
                                              double radius_mm) {
  std::vector<Capsule> capsules{make_transmural_capsule(model, line.front(), radius_mm)};
  const double spacing_mm = radius_mm / 2;
  const auto add_capsule = [&](const Capsule& capsule) {
    if (capsules.size() >= kMaxTransmuralCapsules)
      throw InputError(
          std::format("the line is too long for radius_mm = {:g}: it needs more than {} capsules", radius_mm,
                      kMaxTransmuralCapsules));
    capsules.push_back(capsule);
  };
  for (std::size_t segment_index = 1; segment_index < line.size(); ++segment_index) {
    const double step_count =
        std::ceil(glm::distance(line[segment_index - 1], line[segment_index]) / spacing_mm);
    for (int step = 1; step <= step_count; ++step) {
      const Capsule previous = capsules.back();
      Capsule next = make_transmural_capsule(
          model, glm::mix(line[segment_index - 1], line[segment_index], step / step_count), radius_mm);
      if (glm::dot(next.to - next.from, previous.to - previous.from) < 0) std::swap(next.from, next.to);
      // Where the wall curves or thickens, adjacent capsules diverge; interpolate more between them.
      const double subdivision_count =
          std::ceil(std::max(glm::distance(previous.from, next.from), glm::distance(previous.to, next.to)) /
                        spacing_mm -
                    1e-6);
      for (int subdivision = 1; subdivision < subdivision_count; ++subdivision)
        add_capsule({glm::mix(previous.from, next.from, subdivision / subdivision_count),
                     glm::mix(previous.to, next.to, subdivision / subdivision_count), radius_mm});
      add_capsule(next);
    }
  }
  return capsules;
}

}  // namespace gheart::simulation
