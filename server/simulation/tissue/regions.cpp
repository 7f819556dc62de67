// Application of regions to the cell kinds of a TissueMap.
#include <algorithm>
#include <cmath>

#include "server/settings/settings.hpp"
#include "server/simulation/tissue/tissue_map.hpp"

namespace gheart::simulation {
namespace {

constexpr int kBorderLevelCount = 16;
constexpr int kRampLevelCount = 24;
constexpr double kIschemicBorderMm = 10;

RegionEffect make_region_effect(const v1::Region& region, const std::string& key) {
  RegionEffect effect{make_membrane_effect(region.changes(), key, region.kind())};
  if (region.kind() == "border_zone") effect.conductivity_factor = {1, 0.1, 0.1};
  if (!region.conductivity_factor().empty())
    effect.conductivity_factor = expand_to_three_axes(region.conductivity_factor());
  return effect;
}

/// Returns a pseudo-random number in [0, 1) that depends only on `seed` and on the cube of side `patch_mm`,
/// in patient coordinates, that contains the point.
double hash_patch_to_uniform(glm::dvec3 position_mm, double patch_mm, std::uint64_t seed) {
  std::uint64_t state = seed;
  for (int axis = 0; axis < 3; ++axis) {
    // One round of SplitMix64 for each coordinate.
    const auto cube = static_cast<std::int64_t>(std::floor(position_mm[axis] / patch_mm + 1e-6));
    state = (state + 1) * 0x9e3779b97f4a7c15U + static_cast<std::uint64_t>(cube);
    state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9U;
    state = (state ^ state >> 27) * 0x94d049bb133111ebU;
    state ^= state >> 31;
  }
  return static_cast<double>(state >> 11) * 0x1p-53;
}

double evaluate_ramp(const v1::Region& region, const anatomy::Model& model, std::int64_t slot) {
  if (region.has_ramp_by()) {
    const anatomy::VentricularCoordinates coordinates = model.compute_cell(slot).coordinates;
    return region.ramp_by() == "transmural" ? coordinates.transmural : coordinates.apicobasal;
  }
  if (region.ramp_mm().empty()) return 1;
  const glm::dvec3 from = to_point(region.ramp_mm(0));
  const glm::dvec3 ramp_vector = to_point(region.ramp_mm(1)) - from;
  return std::clamp(glm::dot(get_cell_position(*model.get_grid(), slot) - from, ramp_vector) /
                        glm::dot(ramp_vector, ramp_vector),
                    0.0, 1.0);
}

/// Returns the border cells with their distance from the core's surface, which lies midway between grid
/// points.
std::vector<CellAtDistance> find_border_cells(const BrickGrid& grid, const Slots& core, double border_mm) {
  if (border_mm == 0) return {};
  const double half_spacing_mm = grid.get_spacing_mm() / 2;
  auto cells = find_surrounding_cells(grid, core, border_mm + half_spacing_mm,
                                      [](std::int64_t, std::int64_t, int) { return true; });
  for (CellAtDistance& cell : cells) cell.distance_mm -= half_spacing_mm;
  return cells;
}

}  // namespace

void TissueMap::add_region(const v1::Region& region, const std::string& key, ShapeResolver& resolver) {
  if (region.has_ramp_by() && resolver.get_model().get_heart_frame() == nullptr)
    throw settings::SettingError(key + ".ramp_by", "needs ventricles; use ramp_mm in other tissue");
  const bool is_barrier = region.kind() == "scar" || region.kind() == "lesion";
  const std::vector<Solid> solids = resolver.make_solids(region.shape(), key, region.kind() == "lesion");
  Slots core = solids.empty() ? resolver.select_cells(region.shape(), nullptr) : Slots{};
  if (solids.empty() && core.empty()) resolver.throw_empty_shape(nullptr, key);
  if (is_barrier && !solids.empty()) cuts_.resize(grid_->get_slot_count());
  for (const Solid& solid : solids) {
    const Slots cells = resolver.select_cells(region.shape(), &solid);
    const bool has_cut_link = is_barrier && resolver.cut_crossing_links(region.shape(), solid, cuts_);
    if (cells.empty() && !has_cut_link) resolver.throw_empty_shape(&solid, key);
    core.insert(core.end(), cells.begin(), cells.end());
  }
  std::ranges::sort(core);
  core.erase(std::ranges::unique(core).begin(), core.end());
  if (is_barrier)
    add_insulating_region(region, core, key, resolver.get_model());
  else
    add_graded_region(region, core, key, resolver.get_model());
}

void TissueMap::add_border_zone(const CellMarks& marks, const std::string& key) {
  v1::Region preset;
  preset.set_kind("border_zone");
  const RegionExposure exposure{static_cast<int>(regions_.size())};
  regions_.push_back(make_region_effect(preset, key));
  const auto remodel_kind = [&](CellKind& kind, int) {
    // Where the borders of two scars overlap, remodelling is applied only once.
    if (kind.code >= kBorderZone) return;
    kind.code = kBorderZone;
    kind.exposures.push_back(exposure);
  };
  refine_kinds(marks, remodel_kind, key);
}

void TissueMap::add_insulating_region(const v1::Region& region, const Slots& core, const std::string& key,
                                      const anatomy::Model& model) {
  const RegionCode code = region.kind() == "scar" ? kScar : kLesion;
  CellMarks marks(grid_->get_slot_count());
  for (const std::int64_t slot : core) marks[slot] = 1;
  refine_kinds(marks, [&](CellKind& kind, int) { kind.code = std::max(kind.code, code); }, key);
  if (region.border_mm() == 0) return;
  std::ranges::fill(marks, 0);
  for (const CellAtDistance& cell : find_border_cells(*model.get_grid(), core, region.border_mm()))
    marks[cell.slot] = 1;
  add_border_zone(marks, key);
}

void TissueMap::add_graded_region(const v1::Region& region, const Slots& core, const std::string& key,
                                  const anatomy::Model& model) {
  const bool is_ischemic = region.kind() == "ischemia";
  const bool is_fibrotic = region.kind() == "fibrosis";
  const double border_mm = region.has_border_mm() || !is_ischemic ? region.border_mm() : kIschemicBorderMm;
  // A mark packs the border level, the ramp level and the fibrotic-patch flag. Bit 0 is always set.
  CellMarks marks(grid_->get_slot_count());
  const auto mark_cell = [&](std::int64_t slot, int border_level, double border_position) {
    const double ramp = evaluate_ramp(region, model, slot);
    const bool is_patch =
        is_fibrotic &&
        hash_patch_to_uniform(get_cell_position(*grid_, slot), region.patch_mm(), region.seed()) <
            region.density() * region.severity() * ramp * (1 - border_position);
    marks[slot] = border_level << 8 | std::lround(ramp * kRampLevelCount) << 2 | int{is_patch} << 1 | 1;
  };
  for (const std::int64_t slot : core) mark_cell(slot, 0, 0);
  for (const CellAtDistance& cell : find_border_cells(*grid_, core, border_mm)) {
    const double border_position = std::min(1.0, cell.distance_mm / border_mm);
    const int level = std::max(1, static_cast<int>(std::lround(border_position * kBorderLevelCount)));
    if (level < kBorderLevelCount) mark_cell(cell.slot, level, border_position);
  }
  const int region_index = static_cast<int>(regions_.size());
  regions_.push_back(make_region_effect(region, key));
  const RegionCode code = is_ischemic ? kIschemic : region.kind() == "border_zone" ? kBorderZone : kChanged;
  const auto update_kind = [&](CellKind& kind, int mark) {
    const int border_level = mark >> 8;
    const double strength = region.severity() * (mark >> 2 & 63) / kRampLevelCount;
    if (border_level == 0 && region.has_model()) kind.model = region.model();
    if (border_level == 0 && region.has_cell_type()) kind.type = parse_cell_type(region.cell_type());
    kind.code = std::max(kind.code, (mark & 2) != 0 ? kFibrotic : code);
    kind.exposures.push_back(
        {region_index, static_cast<float>(strength), static_cast<float>(border_level) / kBorderLevelCount});
  };
  refine_kinds(marks, update_kind, key);
}

}  // namespace gheart::simulation
