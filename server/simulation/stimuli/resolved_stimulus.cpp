#include "server/simulation/stimuli/resolved_stimulus.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "server/settings/settings.hpp"
#include "server/simulation/methods/method.hpp"
#include "server/simulation/stimuli/pulse_train.hpp"

namespace gheart::simulation {
namespace {

constexpr std::size_t kMonitorCellCount = 48;
/// Exceeds the electrotonic spread of a pulse.
constexpr double kMonitorRingMm = 4;
constexpr double kMinRadiusMm = 1;
constexpr double kMinRadiusCells = 2.5;

std::int64_t find_nearest_excitable_cell(const BrickGrid& grid, const TissueMap& tissue_map,
                                         glm::dvec3 point_mm) {
  if (const std::int64_t slot = find_containing_cell(grid, point_mm);
      slot >= 0 && tissue_map.is_excitable(slot))
    return slot;
  std::int64_t nearest_slot = -1;
  double min_distance_mm = std::numeric_limits<double>::infinity();
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    if (!tissue_map.is_excitable(slot)) continue;
    const double distance_mm = glm::distance(get_cell_position(grid, slot), point_mm);
    if (distance_mm < min_distance_mm) std::tie(min_distance_mm, nearest_slot) = std::pair(distance_mm, slot);
  }
  return nearest_slot;
}

/// Distance by which a site must grow to reach the critical radius for propagation. A wavefront with too much
/// curvature fails at any current, and a coarse grid cannot represent a high curvature.
double compute_radius_deficit_mm(const BrickGrid& grid, const Slots& cells) {
  const double min_radius_mm = std::max(kMinRadiusMm, kMinRadiusCells * grid.get_spacing_mm());
  Box box;
  for (const std::int64_t slot : cells) box.include_point(get_cell_position(grid, slot));
  std::array<double, 3> radii_mm{};
  for (int axis = 0; axis < 3; ++axis) {
    // A no-flux face of the grid mirrors the site.
    const double first_mm = grid.get_origin_mm()[axis];
    const int face_count =
        int{box.low[axis] < first_mm + grid.get_spacing_mm() / 2} +
        int{box.high[axis] > first_mm + (grid.get_dims()[axis] - 1.5) * grid.get_spacing_mm()};
    radii_mm[axis] =
        face_count == 2 ? min_radius_mm : (box.high[axis] - box.low[axis]) * (face_count == 1 ? 1 : 0.5);
  }
  // Use the median radius: a site that is thin along only one axis produces a planar wavefront.
  std::ranges::sort(radii_mm);
  return min_radius_mm - radii_mm[1];
}

StimulusSite resolve_site(const v1::Stimulus& stimulus, const Solid* solid, const std::string& key,
                          const ShapeResolver& resolver, const TissueMap& tissue_map) {
  const v1::Shape& shape = stimulus.shape();
  const BrickGrid& grid = resolver.get_grid();

  const auto is_conducting = [&](std::int64_t from, std::int64_t to, int axis) {
    return tissue_map.is_link_conducting(resolver.get_model(), from, to, axis);
  };
  StimulusSite site{resolver.select_cells(shape, solid)};
  if (site.cells.empty() && solid != nullptr && resolver.select_cells({}, solid).empty()) {
    // A solid thinner than a voxel may lie in the tissue and still miss every grid point.
    const Solid dilated = solid->make_dilated(0.87 * grid.get_spacing_mm());
    if (find_containing_cell(grid, solid->get_centre()) >= 0)
      site.cells = resolver.select_cells(shape, &dilated);
  }
  if (site.cells.empty()) resolver.throw_empty_shape(solid, key);
  std::erase_if(site.cells, [&](std::int64_t slot) { return !tissue_map.is_excitable(slot); });
  if (site.cells.empty())
    throw settings::SettingError(key, "contains only scar or ablated tissue, which cannot be excited");
  if (const double radius_deficit_mm = compute_radius_deficit_mm(grid, site.cells);
      !stimulus.has_amplitude_a_per_f() && radius_deficit_mm > 0) {
    for (const CellAtDistance& cell :
         find_surrounding_cells(grid, site.cells, radius_deficit_mm, is_conducting))
      site.cells.push_back(cell.slot);
    std::ranges::sort(site.cells);
  }
  for (const std::int64_t slot : site.cells) site.centre_mm += get_cell_position(grid, slot);
  site.centre_mm /= static_cast<double>(site.cells.size());
  site.inner_monitor_cells = subsample_slots(site.cells, kMonitorCellCount);
  const auto surrounding_cells = find_surrounding_cells(
      grid, site.cells, std::max(kMonitorRingMm, 2 * grid.get_spacing_mm()), is_conducting);
  double max_distance_mm = 0;
  for (const CellAtDistance& cell : surrounding_cells)
    max_distance_mm = std::max(max_distance_mm, cell.distance_mm);
  for (const CellAtDistance& cell : surrounding_cells)
    if (cell.distance_mm > max_distance_mm - grid.get_spacing_mm())
      site.outer_monitor_cells.push_back(cell.slot);
  site.outer_monitor_cells = subsample_slots(site.outer_monitor_cells, kMonitorCellCount);
  return site;
}

/// Adds a spherical site, and returns its centre. A centre in unexcitable tissue moves to the nearest
/// excitable cell.
glm::dvec3 add_excitable_site(ResolvedStimulus& resolved, glm::dvec3 centre_mm, const std::string& key,
                              const ShapeResolver& resolver, const TissueMap& tissue_map) {
  if (!tissue_map.is_excitable(resolver.get_model().find_nearest_cell(centre_mm).slot) &&
      tissue_map.get_excitable_cell_count() > 0) {
    const glm::dvec3 excitable_mm = get_cell_position(
        resolver.get_grid(), find_nearest_excitable_cell(resolver.get_grid(), tissue_map, centre_mm));
    resolved.max_displacement_mm =
        std::max(resolved.max_displacement_mm, glm::distance(excitable_mm, centre_mm));
    centre_mm = excitable_mm;
  }
  const Solid ball({Capsule{centre_mm, centre_mm, resolved.settings.shape().radius_mm()}});
  resolved.sites.push_back(resolve_site(resolved.settings, &ball, key, resolver, tissue_map));
  return centre_mm;
}

}  // namespace

ResolvedStimulus resolve_stimulus(const v1::Stimulus& stimulus, const std::string& key,
                                  ShapeResolver& resolver, const TissueMap& tissue_map) {
  ResolvedStimulus resolved{stimulus};
  const v1::Shape& shape = stimulus.shape();
  const std::vector<Solid> solids = resolver.make_solids(shape, key);
  if (solids.empty()) resolved.sites.push_back(resolve_site(stimulus, nullptr, key, resolver, tissue_map));
  for (const Solid& solid : solids) {
    if ((shape.site().empty() && !shape.has_wall_site()) || shape.through_wall())
      resolved.sites.push_back(resolve_site(stimulus, &solid, key, resolver, tissue_map));
    else
      add_excitable_site(resolved, solid.get_centre(), key, resolver, tissue_map);
  }
  if (stimulus.has_trigger())
    resolved.trigger_cell =
        resolver.find_probe_cell(to_point(stimulus.trigger().position_mm()), key + ".trigger.position_mm");
  return resolved;
}

ResolvedStimulus resolve_pacing_leads(const std::vector<v1::Vec3>& points_mm, const std::string& key,
                                      const ShapeResolver& resolver, const TissueMap& tissue_map) {
  ResolvedStimulus resolved;
  settings::apply_defaults(resolved.settings);
  resolved.settings = kEikonalMethod.adapt_stimulus(resolved.settings, key);
  for (const v1::Vec3& point : points_mm) {
    const glm::dvec3 cell_mm =
        get_cell_position(resolver.get_grid(), resolver.find_probe_cell(to_point(point), key));
    *resolved.settings.mutable_shape()->add_points_mm() =
        to_vec3(add_excitable_site(resolved, cell_mm, key, resolver, tissue_map));
  }
  return resolved;
}

ResolvedStimulus resolve_sinus_rhythm(const v1::Rhythm& rhythm, ShapeResolver& resolver,
                                      const TissueMap& tissue_map) {
  if (resolver.get_model().get_heart_frame() == nullptr)
    throw settings::SettingError("rhythm.sinus", "needs ventricles");
  ResolvedStimulus resolved{make_sinus_train(rhythm)};
  settings::apply_defaults(resolved.settings);
  for (const RootSite& root : get_root_sites()) {
    if (rhythm.block() == (root.site.surface == Surface::kLeftEndocardium ? "left" : "right")) continue;
    if (const auto position = resolver.find_site(root.site)) {
      add_excitable_site(resolved, *position, "rhythm", resolver, tissue_map);
      resolved.sites.back().delay_ms = root.delay_ms;
    }
  }
  if (resolved.sites.empty())
    throw settings::SettingError("rhythm.block", "leaves this anatomy without any root site");
  return resolved;
}

double compute_capture_amplitude(const BrickGrid& grid, const StimulusSite& site, double duration_ms,
                                 double diffusivity_mm2_per_ms) {
  // An isolated cell needs about 25 mV. This delivers 80 mV within 2 ms, during which leakage is small.
  constexpr double kChargeMv = 80;
  constexpr double kMaxEffectiveDurationMs = 2;
  constexpr double kToleratedDilution = 2;
  const double effective_duration_ms = std::min(duration_ms, kMaxEffectiveDurationMs);
  // A small site must also charge the cells within one diffusion length.
  const double diffusion_length_mm = std::sqrt(diffusivity_mm2_per_ms * kMaxEffectiveDurationMs);
  Box box;
  for (const std::int64_t slot : site.cells)
    box.include_ball(get_cell_position(grid, slot), grid.get_spacing_mm() / 2);
  double dilution = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double first_mm = grid.get_origin_mm()[axis] - grid.get_spacing_mm() / 2;
    const double last_mm = first_mm + grid.get_dims()[axis] * grid.get_spacing_mm();
    dilution *= (std::min(box.high[axis] + diffusion_length_mm, last_mm) -
                 std::max(box.low[axis] - diffusion_length_mm, first_mm)) /
                (box.high[axis] - box.low[axis]);
  }
  return kChargeMv / effective_duration_ms * std::max(1.0, dilution / kToleratedDilution);
}

}  // namespace gheart::simulation
