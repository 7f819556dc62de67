#include "server/simulation/geometry/shape_resolver.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "server/settings/settings.hpp"
#include "server/simulation/geometry/markups.hpp"
#include "server/simulation/geometry/transmural_capsules.hpp"

namespace gheart::simulation {
namespace {

bool uses_coordinates(const v1::Shape& shape) {
  return shape.aha_size() + shape.transmural_size() + shape.apicobasal_size() + shape.rotation_deg_size() > 0;
}

bool has_conditions(const v1::Shape& shape) {
  return uses_coordinates(shape) || shape.part_size() + shape.label_size() > 0;
}

/// Scar and border zone also belong to the ventricle that contains them.
bool is_in_part(const anatomy::Cell& cell, const std::string& part) {
  using anatomy::Part;
  using anatomy::Wall;
  const bool is_infarct = cell.part == Part::kScar || cell.part == Part::kBorderZone;
  const Wall wall = cell.coordinates.wall;
  if (part == "lv")
    return cell.part == Part::kLeftVentricle ||
           (is_infarct && (wall == Wall::kLeftFree || wall == Wall::kSeptum));
  if (part == "rv") return cell.part == Part::kRightVentricle || (is_infarct && wall == Wall::kRightFree);
  if (part == "atria") return cell.part == Part::kLeftAtrium || cell.part == Part::kRightAtrium;
  return cell.part == (part == "scar"          ? Part::kScar
                       : part == "border_zone" ? Part::kBorderZone
                                               : Part::kTissue);
}

bool meets_conditions(const v1::Shape& shape, const anatomy::Cell& cell) {
  const anatomy::VentricularCoordinates& coordinates = cell.coordinates;
  const auto matches_any = [](const auto& list, const auto& predicate) {
    return list.empty() || std::any_of(list.begin(), list.end(), predicate);
  };
  const auto is_in_range = [](const auto& range, double value) {
    return range.empty() || (value >= range[0] && value <= range[1]);
  };
  const auto is_in_angular_range = [](const auto& range, double angle) {
    const auto compute_angle_from_start = [&](double to) {
      return to - range[0] - 360 * std::floor((to - range[0]) / 360);
    };
    return range.empty() || range[1] - range[0] >= 360 ||
           compute_angle_from_start(angle) <= compute_angle_from_start(range[1]);
  };
  return (coordinates.wall != anatomy::Wall::kNone || !uses_coordinates(shape)) &&
         matches_any(shape.part(), [&](const std::string& part) { return is_in_part(cell, part); }) &&
         matches_any(shape.label(), [&](int label) { return label == cell.label; }) &&
         matches_any(shape.aha(), [&](unsigned segment) { return segment == coordinates.aha_segment; }) &&
         is_in_range(shape.transmural(), coordinates.transmural) &&
         is_in_range(shape.apicobasal(), coordinates.apicobasal) &&
         is_in_angular_range(shape.rotation_deg(), coordinates.rotational_deg);
}

/// Returns the part of `solid` that can affect the cells and links of `brick`, if any.
std::optional<Solid> restrict_solid_to_brick(const BrickGrid& grid, std::int64_t brick, const Solid& solid) {
  const glm::dvec3 centre =
      get_cell_position(grid, brick * kBrickCells) + glm::dvec3(1.5, 1.5, 0.5) * grid.get_spacing_mm();
  const double radius_mm = 4 * grid.get_spacing_mm();
  if (solid.get_bounds().compute_distance(centre) > radius_mm || solid.compute_distance(centre) > radius_mm)
    return std::nullopt;
  return solid.restrict_to_ball(centre, radius_mm);
}

std::vector<Capsule> make_tube_capsules(const Polyline& line, double radius_mm) {
  std::vector<Capsule> capsules{{line.front(), line.front(), radius_mm}};
  for (std::size_t i = 1; i < line.size(); ++i) capsules.push_back({line[i - 1], line[i], radius_mm});
  return capsules;
}

}  // namespace

glm::dvec3 ShapeResolver::resolve_site_position(const std::string& name, const std::string& key) {
  if (const auto position = site_finder_.find_position(get_named_site(name))) return *position;
  throw settings::SettingError(
      key + ".site", std::format("this anatomy has no {}, so no site '{}'",
                                 model_.get_heart_frame() != nullptr ? "such wall" : "ventricles", name));
}

std::vector<Solid> ShapeResolver::make_solids(const v1::Shape& shape, const std::string& key,
                                              bool through_wall_by_default) {
  if (uses_coordinates(shape) && model_.get_heart_frame() == nullptr)
    throw settings::SettingError(key, "aha, transmural, apicobasal and rotation_deg need ventricles");
  if (!shape.box_mm().empty()) {
    Box box;
    for (const v1::Vec3& corner : shape.box_mm()) box.include_point(to_point(corner));
    return {Solid(box)};
  }
  if (shape.has_sphere_mm())
    return {Solid(make_tube_capsules({to_point(shape.sphere_mm().center())}, shape.sphere_mm().radius()))};
  std::vector<Polyline> lines;
  for (const std::string& site : shape.site()) lines.push_back({resolve_site_position(site, key)});
  if (shape.has_wall_site()) {
    const auto position = site_finder_.find_position(to_surface_site(shape.wall_site()));
    if (!position)
      throw settings::SettingError(key + ".wall_site", "this anatomy has no ventricle with that surface");
    lines.push_back({*position});
  }
  for (const v1::Vec3& point : shape.points_mm()) lines.push_back({to_point(point)});
  if (!shape.line_mm().empty()) lines.emplace_back();
  for (const v1::Vec3& point : shape.line_mm()) lines.back().push_back(to_point(point));
  const bool through_wall = shape.has_through_wall() ? shape.through_wall() : through_wall_by_default;
  std::vector<Solid> solids;
  try {
    if (shape.has_markups()) lines = read_markups(shape.markups());
    for (const Polyline& line : lines) solids.emplace_back(make_tube_capsules(line, shape.radius_mm()));
    for (std::size_t i = 0; through_wall && i < lines.size(); ++i) {
      // A line far from the tissue is not snapped, so that it is later rejected as empty.
      constexpr double kSnapDistanceMm = 5;
      if (model_.find_nearest_cell(solids[i].get_centre()).distance_mm <= kSnapDistanceMm ||
          !select_cells({}, &solids[i]).empty() ||
          model_.find_nearest_cell(lines[i].front()).distance_mm <= kSnapDistanceMm)
        solids[i] = Solid(make_transmural_capsules(model_, lines[i], shape.radius_mm()));
    }
  } catch (const InputError& error) {
    throw settings::SettingError(shape.has_markups() ? key + ".markups" : key, error.what());
  }
  return solids;
}

Slots ShapeResolver::select_cells(const v1::Shape& shape, const Solid* solid) const {
  const bool is_conditional = has_conditions(shape);
  std::array<anatomy::Cell, kBrickCells> brick_cells;
  Slots slots;
  for (std::int64_t brick = 0; brick < get_grid().get_brick_count(); ++brick) {
    const std::optional<Solid> local_solid =
        solid != nullptr ? restrict_solid_to_brick(get_grid(), brick, *solid) : std::nullopt;
    if (solid != nullptr && !local_solid) continue;
    if (is_conditional) model_.fill_brick_cells(brick, brick_cells);
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const std::int64_t slot = brick * kBrickCells + lane;
      if (get_grid().is_tissue(slot) &&
          (!local_solid || local_solid->contains(get_cell_position(get_grid(), slot))) &&
          (!is_conditional || meets_conditions(shape, brick_cells[lane])))
        slots.push_back(slot);
    }
  }
  return slots;
}

bool ShapeResolver::cut_crossing_links(const v1::Shape& shape, const Solid& solid,
                                       std::vector<std::uint16_t>& cuts) const {
  const double spacing_mm = get_grid().get_spacing_mm();
  bool has_cut_link = false;
  for (std::int64_t brick = 0; brick < get_grid().get_brick_count(); ++brick) {
    const std::optional<Solid> local_solid = restrict_solid_to_brick(get_grid(), brick, solid);
    for (std::int64_t slot = brick * kBrickCells; local_solid && slot < (brick + 1) * kBrickCells; ++slot) {
      const glm::dvec3 from = get_cell_position(get_grid(), slot);
      if (!get_grid().is_tissue(slot) || local_solid->compute_distance(from) > 2 * spacing_mm) continue;
      if (has_conditions(shape) && !meets_conditions(shape, model_.compute_cell(slot))) continue;
      for (int link = 0; link < kLinkCount; ++link) {
        const Index3& offset = kLinkOffsets[link];
        const glm::dvec3 to = from + glm::dvec3(offset[0], offset[1], offset[2]) * spacing_mm;
        if (find_containing_cell(get_grid(), to) < 0 || !local_solid->intersects_segment(from, to)) continue;
        cuts[slot] |= 1U << link;
        has_cut_link = true;
      }
    }
  }
  return has_cut_link;
}

void ShapeResolver::throw_empty_shape(const Solid* solid, const std::string& key) const {
  if (solid == nullptr || !select_cells({}, solid).empty())
    throw settings::SettingError(key, "no cell meets all conditions of the shape");
  const glm::dvec3 nearest =
      get_cell_position(get_grid(), model_.find_nearest_cell(solid->get_centre()).slot);
  throw settings::SettingError(
      key, std::format("holds no tissue: the nearest is {:.1f} mm from its centre and {:.1f} mm "
                       "outside it, at [{:.1f}, {:.1f}, {:.1f}] (LPS)",
                       glm::distance(nearest, solid->get_centre()), solid->compute_distance(nearest),
                       nearest.x, nearest.y, nearest.z));
}

glm::dvec3 ShapeResolver::resolve_probe_position(const v1::Probe& probe, const std::string& key) {
  return probe.has_site() ? resolve_site_position(probe.site(), key) : to_point(probe.position_mm());
}

std::int64_t ShapeResolver::find_probe_cell(glm::dvec3 point_mm, const std::string& key) const {
  constexpr double kProbeToleranceMm = 5;
  const anatomy::NearestCell nearest = model_.find_nearest_cell(point_mm);
  if (nearest.distance_mm <= kProbeToleranceMm + get_grid().get_spacing_mm()) return nearest.slot;
  const glm::dvec3 nearest_position = get_cell_position(get_grid(), nearest.slot);
  throw settings::SettingError(
      key, std::format("is {:.1f} mm from the nearest tissue, at [{:.1f}, {:.1f}, {:.1f}] (LPS)",
                       nearest.distance_mm, nearest_position.x, nearest_position.y, nearest_position.z));
}

}  // namespace gheart::simulation
