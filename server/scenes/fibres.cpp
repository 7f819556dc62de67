#include "server/scenes/fibres.hpp"

#include <glm/trigonometric.hpp>

#include <algorithm>
#include <cmath>

#include "server/anatomy/model.hpp"
#include "server/base/grid_position.hpp"
#include "server/base/low_discrepancy.hpp"

namespace gheart::scenes {
namespace {

constexpr int kFibreSeedCount = 2400;
constexpr int kStepsPerDirection = 7;

class FibreTracer {
 public:
  FibreTracer(const anatomy::Model& model, const render::Scene& scene)
      : model_(model),
        geometry_(model.get_grid_geometry()),
        axis_(scene.pose.long_axis),
        step_mm_(scene.radius_mm / 45) {}

  /// Integrates from `position` by the midpoint method, appending to `points` until a step leaves tissue with
  /// fibres.
  void trace_streamline(glm::dvec3 position, glm::dvec3 direction, std::vector<glm::vec3>& points) const {
    for (int step = 0; step < kStepsPerDirection; ++step) {
      const auto start_tangent = find_fibre_direction(position, direction);
      const auto midpoint_tangent =
          start_tangent ? find_fibre_direction(position + step_mm_ / 2 * *start_tangent, *start_tangent)
                        : start_tangent;
      if (!midpoint_tangent ||
          !find_fibre_direction(position + step_mm_ * *midpoint_tangent, *midpoint_tangent))
        return;
      direction = *midpoint_tangent;
      position += step_mm_ * direction;
      points.emplace_back(position);
    }
  }

  /// Colours by helix angle, measured from the circumferential direction towards the base (positive if
  /// right-handed).
  render::Colour compute_colour(glm::dvec3 position, glm::dvec3 fibre) const {
    const glm::dvec3 centre = model_.get_heart_frame() != nullptr ? model_.get_heart_frame()->lv_centre_mm
                                                                  : position - glm::dvec3(0, -1, 0);
    const double basal_component = -glm::dot(fibre, axis_);
    const bool is_forward = glm::dot(fibre, glm::cross(position - centre, axis_)) >= 0;
    return render::get_helix_colour(
        glm::degrees(std::asin(std::clamp(is_forward ? basal_component : -basal_component, -1.0, 1.0))));
  }

 private:
  std::optional<glm::dvec3> find_fibre_direction(glm::dvec3 position_mm, glm::dvec3 direction) const {
    const glm::ivec3 point = glm::round(geometry_.to_voxel_space(position_mm));
    const std::int64_t slot = model_.get_grid()->find_cell({point.x, point.y, point.z});
    if (slot < 0) return std::nullopt;
    const anatomy::Cell cell = model_.compute_cell(slot);
    const double alignment = glm::dot(glm::dvec3(cell.fibre), direction);
    if (!cell.has_fibres || std::abs(alignment) < 0.7) return std::nullopt;
    return glm::dvec3(alignment < 0 ? -cell.fibre : cell.fibre);
  }

  const anatomy::Model& model_;
  io::ImageGeometry geometry_;
  glm::dvec3 axis_;
  double step_mm_;
};

}  // namespace

std::shared_ptr<const render::Shape> trace_fibres(const anatomy::Model& model, const render::Scene& scene) {
  const BrickGrid& grid = *model.get_grid();
  const FibreTracer tracer(model, scene);
  auto shape = std::make_shared<render::Shape>(render::Shape{render::ShapeKind::kFibre});
  for (int seed = 0; seed < kFibreSeedCount; ++seed) {
    const std::int64_t slot = get_low_discrepancy_index(seed, grid.get_slot_count());
    const anatomy::Cell cell = grid.is_tissue(slot) ? model.compute_cell(slot) : anatomy::Cell();
    if (!cell.has_fibres) continue;
    const glm::dvec3 seed_mm = get_cell_position(grid, slot);
    std::vector<glm::vec3> points{glm::vec3(seed_mm)};
    tracer.trace_streamline(seed_mm, -cell.fibre, points);
    std::ranges::reverse(points);
    tracer.trace_streamline(seed_mm, cell.fibre, points);
    if (points.size() > 3)
      shape->add_tube(points, static_cast<float>(scene.radius_mm / 190),
                      {tracer.compute_colour(seed_mm, cell.fibre)}, 5);
  }
  return shape->triangles.empty() ? nullptr : shape;
}

}  // namespace gheart::scenes
