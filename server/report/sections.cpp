#include "server/report/sections.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numbers>
#include <optional>

#include "kernels/core/parallel.hpp"
#include "server/base/grid_position.hpp"

namespace gheart::report {
namespace {

constexpr float kNoMapValue = std::numeric_limits<float>::quiet_NaN();

/// Centres `plane` on the tissue that it intersects and sizes it to fit. The size stays 0 if it intersects
/// none.
SectionPlane fit_plane_to_tissue(SectionPlane plane, const BrickGrid& grid) {
  const glm::dvec3 normal = glm::cross(plane.right, plane.up);
  glm::dvec2 low(1e30);
  glm::dvec2 high(-1e30);
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    if (!grid.is_tissue(slot)) continue;
    const auto [x, y, z] = grid.get_position_mm(slot);
    const glm::dvec3 offset = glm::dvec3(x, y, z) - plane.centre_mm;
    if (std::abs(glm::dot(offset, normal)) > grid.get_spacing_mm()) continue;
    const glm::dvec2 position(glm::dot(offset, plane.right), glm::dot(offset, plane.up));
    low = glm::min(low, position);
    high = glm::max(high, position);
  }
  if (low.x > high.x) return plane;
  plane.centre_mm += plane.right * (low.x + high.x) / 2.0 + plane.up * (low.y + high.y) / 2.0;
  plane.size_mm = high - low + grid.get_spacing_mm();
  return plane;
}

std::vector<SectionPlane> compute_heart_planes(const anatomy::HeartFrame& heart, const BrickGrid& grid) {
  const glm::dvec3 middle = glm::mix(heart.apex_mm, heart.base_mm, 0.6);
  std::vector<SectionPlane> planes{
      fit_plane_to_tissue({"Short axis, from the apex", middle, -heart.septal_axis, heart.anterior_axis},
                          grid),
      fit_plane_to_tissue({"Long axis, through the septum", middle, -heart.septal_axis, -heart.long_axis},
                          grid),
      fit_plane_to_tissue(
          {"Long axis, anterior wall at right", middle, heart.anterior_axis, -heart.long_axis}, grid)};
  std::erase_if(planes, [](const SectionPlane& plane) { return plane.size_mm.x == 0; });
  // All planes use the same scale.
  double side_mm = 0;
  for (const SectionPlane& plane : planes) side_mm = std::max({side_mm, plane.size_mm.x, plane.size_mm.y});
  for (SectionPlane& plane : planes) plane.size_mm = glm::dvec2(1.04 * side_mm);
  return planes;
}

/// Returns the plane normal to `normal_axis` at the layer with the most tissue; ties go to the most central
/// layer.
SectionPlane compute_grid_plane(const BrickGrid& grid, int normal_axis) {
  std::vector<double> layer_scores(grid.get_dims()[normal_axis]);
  for (std::size_t i = 0; i < layer_scores.size(); ++i)
    layer_scores[i] =
        -std::abs(static_cast<double>(2 * i + 1) / static_cast<double>(layer_scores.size()) - 1);
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    if (grid.is_tissue(slot)) ++layer_scores[grid.get_point(slot)[normal_axis]];
  glm::dvec3 centre = get_grid_origin(grid);
  centre[normal_axis] += grid.get_spacing_mm() *
                         static_cast<double>(std::ranges::max_element(layer_scores) - layer_scores.begin());
  const int right = normal_axis == 0 ? 1 : 0;
  const int up = normal_axis == 2 ? 1 : 2;
  const glm::dmat3 axes(1);
  return fit_plane_to_tissue({std::format("{} = {:.4g} mm; {} runs right and {} up", "xyz"[normal_axis],
                                          centre[normal_axis], "xyz"[right], "xyz"[up]),
                              centre, axes[right], axes[up]},
                             grid);
}

struct FieldSample {
  /// The tissue's volume fraction.
  double phase = 0;
  float value = kNoMapValue;
};

/// Samples the field at `position` in grid coordinates. The value is NaN if that of the nearest tissue cell
/// is.
FieldSample sample_field(const anatomy::Model& model, std::span<const float> values, glm::dvec3 position,
                         bool interpolate) {
  const BrickGrid& grid = *model.get_grid();
  FieldSample sample;
  double sum = 0;
  double weight_sum = 0;
  double max_weight = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const glm::ivec3 point =
        glm::ivec3(glm::floor(position)) + glm::ivec3(corner & 1, corner >> 1 & 1, corner >> 2);
    const glm::dvec3 axis_weights = 1.0 - glm::abs(position - glm::dvec3(point));
    const double weight = axis_weights.x * axis_weights.y * axis_weights.z;
    const std::int64_t slot = weight > 0 ? grid.find_cell({point.x, point.y, point.z}) : -1;
    if (slot < 0) continue;
    sample.phase += weight * model.get_phase(slot);
    if (weight > max_weight) sample.value = values[slot];
    max_weight = std::max(max_weight, weight);
    if (std::isnan(values[slot])) continue;
    sum += weight * values[slot];
    weight_sum += weight;
  }
  if (interpolate && !std::isnan(sample.value)) sample.value = static_cast<float>(sum / weight_sum);
  return sample;
}

/// `get_colour` takes coordinates in [-1, 1], with y upwards, and is called from several threads.
io::RgbImage rasterise_image(glm::ivec2 size, const std::function<render::Colour(glm::dvec2)>& get_colour) {
  io::RgbImage image{size.x, size.y, std::vector<std::uint8_t>(std::size_t{3} * size.x * size.y)};
  parallel_for(size.y, 0, [&](std::int64_t row) {
    std::uint8_t* bytes = &image.rgb[3 * row * size.x];
    const double y = 1 - static_cast<double>(2 * row + 1) / size.y;
    for (int x = 0; x < size.x; ++x) {
      const render::Colour colour = get_colour({(2 * x + 1.0) / size.x - 1, y});
      for (int k = 0; k < 3; ++k) *bytes++ = static_cast<std::uint8_t>(std::lround(255 * colour[k]));
    }
  });
  return image;
}

/// Accumulates a field over the left ventricle in square bins on the bull's-eye disc.
class BullseyeAccumulator {
 public:
  void add_sample(glm::dvec2 position, float value) {
    visit_bins(position, [&](glm::dvec3& sums, double weight) {
      sums += weight * (std::isnan(value) ? glm::dvec3(0, 0, 1) : glm::dvec3(value, 1, 1));
    });
  }
  std::optional<float> compute_mean(glm::dvec2 position) {
    glm::dvec3 total(0);
    visit_bins(position, [&](const glm::dvec3& sums, double weight) { total += weight * sums; });
    if (total.z == 0) return std::nullopt;
    return total.y > total.z / 4 ? static_cast<float>(total.x / total.y) : kNoMapValue;
  }

 private:
  static constexpr int kBinsPerSide = 48;

  template <class Visitor>
  void visit_bins(glm::dvec2 position, Visitor visitor) {
    const glm::dvec2 bin_position = (glm::clamp(position, -1.0, 1.0) + 1.0) * (kBinsPerSide / 2.0);
    for (int corner = 0; corner < 4; ++corner) {
      const glm::ivec2 node = glm::ivec2(bin_position) + glm::ivec2(corner & 1, corner >> 1);
      const glm::dvec2 axis_weights = 1.0 - glm::abs(bin_position - glm::dvec2(node));
      visitor(sums_[node.y * (kBinsPerSide + 2) + node.x], axis_weights.x * axis_weights.y);
    }
  }

  /// Per bin, the weighted sums of the values, of the cells with a value, and of all cells.
  std::vector<glm::dvec3> sums_ =
      std::vector<glm::dvec3>(std::size_t{kBinsPerSide + 2} * (kBinsPerSide + 2), glm::dvec3(0));
};

}  // namespace

std::vector<SectionPlane> compute_standard_planes(const anatomy::Model& model) {
  const BrickGrid& grid = *model.get_grid();
  if (model.get_heart_frame() != nullptr) return compute_heart_planes(*model.get_heart_frame(), grid);
  std::vector<SectionPlane> planes;
  for (const int normal_axis : {2, 1, 0}) {
    SectionPlane plane = compute_grid_plane(grid, normal_axis);
    if (std::min(plane.size_mm.x, plane.size_mm.y) > 1.5 * grid.get_spacing_mm())
      planes.push_back(std::move(plane));
  }
  // The tissue is one-dimensional (a cable).
  if (planes.empty()) planes.push_back(compute_grid_plane(grid, grid.get_dims()[2] > 1 ? 1 : 2));
  return planes;
}

io::RgbImage draw_section(const anatomy::Model& model, std::span<const float> values,
                          const SectionPlane& plane, const Colouring& colouring, int side_pixels) {
  const BrickGrid& grid = *model.get_grid();
  const glm::dvec2 relative_size = plane.size_mm / std::max(plane.size_mm.x, plane.size_mm.y);
  const glm::dvec3 centre = (plane.centre_mm - get_grid_origin(grid)) / grid.get_spacing_mm();
  const glm::dvec2 half_extent = plane.size_mm / (2 * grid.get_spacing_mm());
  // The outline is at a phase slightly below 0.5, so that walls thinner than a cell remain visible. It is
  // anti-aliased over about one pixel.
  constexpr double kOutlinePhase = 0.4;
  const double blur = std::min(2 * std::max(half_extent.x, half_extent.y) / side_pixels, 0.5);
  return rasterise_image(
      glm::ivec2(glm::max(relative_size, 0.05) * static_cast<double>(side_pixels)), [&](glm::dvec2 position) {
        const FieldSample sample = sample_field(
            model, values,
            centre + plane.right * position.x * half_extent.x + plane.up * position.y * half_extent.y,
            colouring.interpolate);
        const double coverage =
            model.is_slab() ? 1 : std::clamp(0.5 + (sample.phase - kOutlinePhase) / blur, 0.0, 1.0);
        return coverage > 0 ? glm::mix(render::Colour(1), colouring.get_colour(sample.value), coverage)
                            : render::Colour(1);
      });
}

io::RgbImage draw_bullseye(const anatomy::Model& model, std::span<const float> values,
                           const Colouring& colouring, int side_pixels) {
  const BrickGrid& grid = *model.get_grid();
  // About 250,000 cells suffice for the mean.
  const std::int64_t stride = grid.get_brick_count() / 10000 + 1;
  BullseyeAccumulator sums;
  std::array<anatomy::Cell, kBrickCells> cells;
  for (std::int64_t brick = 0; brick < grid.get_brick_count(); brick += stride) {
    model.fill_brick_cells(brick, cells);
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const anatomy::VentricularCoordinates& coordinates = cells[lane].coordinates;
      if (coordinates.wall != anatomy::Wall::kLeftFree && coordinates.wall != anatomy::Wall::kSeptum)
        continue;
      const double angle = coordinates.rotational_deg * std::numbers::pi / 180;
      sums.add_sample(glm::dvec2(-std::cos(angle), std::sin(angle)) * double{coordinates.apicobasal},
                      values[brick * kBrickCells + lane]);
    }
  }
  constexpr double kMargin = 1.08;
  return rasterise_image(glm::ivec2(side_pixels), [&](glm::dvec2 position) {
    const double radius = glm::length(position) * kMargin;
    const auto value = radius <= 1 ? sums.compute_mean(position * kMargin) : std::nullopt;
    if (!value) return render::Colour(1);
    // Rings separate the apical, middle and basal thirds.
    const bool on_ring = radius > 0.1 && std::abs(std::remainder(radius, 1.0 / 3)) < 1.5 / side_pixels;
    return glm::mix(colouring.get_colour(*value), render::Colour(1), on_ring ? 0.6F : 0.0F);
  });
}

}  // namespace gheart::report
