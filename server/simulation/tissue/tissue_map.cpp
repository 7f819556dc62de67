// Healthy tissue and the table of cell kinds. Regions are in regions.cpp.
#include "server/simulation/tissue/tissue_map.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_map>

#include "kernels/core/thread_budget.hpp"
#include "kernels/monodomain/fast_layer.hpp"
#include "server/settings/settings.hpp"

namespace gheart::simulation {
namespace {

/// G_Ks is quantised in steps of 8%, each of which changes the action potential duration by about 4 ms.
constexpr double kGksStep = 0.08;
constexpr int kGksMiddleLevel = 32;

/// The properties of a cell that the anatomy determines, packed into a 16-bit mark.
struct HealthyKind {
  std::uint16_t present : 1 = 1;
  std::uint16_t atrial : 1 = 0;
  std::uint16_t type : 2 = 0;
  std::uint16_t g_ks_level : 6 = kGksMiddleLevel;
  std::uint16_t fast_level : 3 = 0;
  std::uint16_t has_fibres : 1 = 0;
  std::uint16_t scar : 1 = 0;
  std::uint16_t border_zone : 1 = 0;
};

HealthyKind classify_healthy_cell(const v1::Scenario& scenario, const anatomy::Cell& cell,
                                  double spacing_mm) {
  const v1::TissueSettings& tissue = scenario.tissue();
  const anatomy::VentricularCoordinates& coordinates = cell.coordinates;
  const bool is_ventricular = coordinates.wall != anatomy::Wall::kNone;
  HealthyKind kind;
  kind.atrial = cell.part == anatomy::Part::kLeftAtrium || cell.part == anatomy::Part::kRightAtrium;
  kind.has_fibres = cell.has_fibres;
  kind.scar = cell.part == anatomy::Part::kScar;
  kind.border_zone = cell.part == anatomy::Part::kBorderZone;
  CellType type = parse_cell_type(tissue.cell_type());
  if (is_ventricular && (!tissue.has_cell_type() || tissue.cell_type() == "layers")) {
    const double depth = coordinates.transmural * (tissue.layers(0) + tissue.layers(1) + tissue.layers(2));
    type = depth < tissue.layers(0)                      ? CellType::kEndo
           : depth < tissue.layers(0) + tissue.layers(1) ? CellType::kMid
                                                         : CellType::kEpi;
    const double log_factor = std::log(tissue.transmural_g_ks_ratio()) * (coordinates.transmural - 0.5) +
                              std::log(tissue.apicobasal_g_ks_ratio()) * (0.5 - coordinates.apicobasal);
    kind.g_ks_level = kGksMiddleLevel + std::lround(log_factor / kGksStep);
  }
  kind.type = static_cast<std::uint16_t>(type);
  const v1::Rhythm& rhythm = scenario.rhythm();
  if (is_ventricular && rhythm.fast_layer_mm() > 0 && coordinates.apicobasal <= rhythm.fast_layer_top() &&
      rhythm.block() != (coordinates.is_nearer_right_cavity() ? "right" : "left")) {
    kind.fast_level =
        compute_fast_layer_level(rhythm.fast_layer_mm(), coordinates.get_endo_distance_mm(), spacing_mm);
  }
  return kind;
}

}  // namespace

CellType parse_cell_type(const std::string& name) {
  return name == "endo" ? CellType::kEndo : name == "m" ? CellType::kMid : CellType::kEpi;
}

TissueMap::TissueMap(const v1::Scenario& scenario, const anatomy::Model& model)
    : grid_(model.get_grid().get()),
      kinds_(1),
      kind_indices_(grid_->get_slot_count()),
      common_effect_(make_membrane_effect(scenario.tissue().changes(), "tissue")) {
  if (scenario.tissue().cell_type() == "layers" && model.get_heart_frame() == nullptr)
    throw settings::SettingError("tissue.cell_type",
                                 "layers need ventricles; in other tissue give regions a cell_type");
  CellMarks marks(grid_->get_slot_count());
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic, 256)
  for (std::int64_t brick = 0; brick < grid_->get_brick_count(); ++brick) {
    std::array<anatomy::Cell, kBrickCells> cells;
    model.fill_brick_cells(brick, cells);
    for (int lane = 0; lane < kBrickCells; ++lane)
      marks[brick * kBrickCells + lane] =
          std::bit_cast<std::uint16_t>(classify_healthy_cell(scenario, cells[lane], grid_->get_spacing_mm()));
  }
  const auto unpack_mark = [](int mark) {
    return std::bit_cast<HealthyKind>(static_cast<std::uint16_t>(mark));
  };
  const auto set_healthy_kind = [&](CellKind& kind, int mark) {
    const HealthyKind healthy = unpack_mark(mark);
    kind.model = healthy.atrial ? scenario.tissue().atrial_model() : scenario.tissue().model();
    kind.type = static_cast<CellType>(healthy.type);
    kind.g_ks_factor = static_cast<float>(std::exp((healthy.g_ks_level - kGksMiddleLevel) * kGksStep));
    kind.fast_layer_fraction = static_cast<float>(healthy.fast_level) / kFastLayerLevelCount;
    kind.has_fibres = healthy.has_fibres;
    kind.code = healthy.scar ? kScar : kHealthy;
  };
  refine_kinds(marks, set_healthy_kind, "tissue");
  if (model.get_part_volume_ml(anatomy::Part::kBorderZone) == 0) return;
  for (std::uint16_t& mark : marks) mark = unpack_mark(mark).border_zone;
  add_border_zone(marks, "anatomy.labels.border_zone");
}

void TissueMap::refine_kinds(const CellMarks& marks,
                             const std::function<void(CellKind&, int mark)>& update_kind,
                             const std::string& key) {
  constexpr std::size_t kMaxKinds = 20000;
  std::vector<CellKind> kinds;
  std::map<CellKind, std::uint16_t> index_of_kind;
  std::unordered_map<std::uint32_t, std::uint16_t> index_of_pair;
  excitable_cell_count_ = 0;
  for (std::int64_t slot = 0; slot < grid_->get_slot_count(); ++slot) {
    if (!grid_->is_tissue(slot)) continue;
    const auto [pair, is_new] =
        index_of_pair.try_emplace(std::uint32_t{kind_indices_[slot]} << 16 | marks[slot]);
    if (is_new) {
      CellKind updated_kind = get_kind(slot);
      if (marks[slot] != 0) update_kind(updated_kind, marks[slot]);
      const auto [entry, is_new_kind] = index_of_kind.emplace(updated_kind, kinds.size());
      if (is_new_kind) kinds.push_back(updated_kind);
      if (kinds.size() > kMaxKinds)
        throw settings::SettingError(
            key,
            "with the graded regions that it overlaps, it exceeds the limit of 20000 kinds of "
            "cell; set border_mm = 0 on some of them");
      pair->second = entry->second;
    }
    kind_indices_[slot] = pair->second;
    excitable_cell_count_ += !kinds[pair->second].is_insulating();
  }
  kinds_ = std::move(kinds);
}

bool TissueMap::is_link_conducting(const anatomy::Model& model, std::int64_t first_slot,
                                   std::int64_t second_slot, int axis) const {
  // Slots increase along every axis, and the lower cell owns the link.
  const std::int64_t owner_slot = std::min(first_slot, second_slot);
  return is_excitable(first_slot) && is_excitable(second_slot) &&
         ((model.compute_cell(owner_slot).cut_links | get_cut_links(owner_slot)) >> axis & 1) == 0;
}

void TissueMap::add_drug(const v1::Drug& drug, const std::string& key) {
  std::erase_if(drugs_,
                [&](const auto& existing) { return !drug.name().empty() && existing.first == drug.name(); });
  drugs_.emplace_back(drug.name(), make_drug_effect(drug, key));
}

std::vector<std::string> TissueMap::validate_effects() const {
  using Models = std::vector<const CellModel*>;
  Models all_models;
  std::vector<Models> models_by_region(regions_.size());
  const auto add_model = [](Models& models, const CellModel* model) {
    if (std::ranges::find(models, model) == models.end()) models.push_back(model);
  };
  for (const CellKind& kind : kinds_) {
    add_model(all_models, &get_cell_model(kind.model));
    for (const RegionExposure& exposure : kind.exposures)
      add_model(models_by_region[exposure.region_index], &get_cell_model(kind.model));
  }
  std::vector<std::string> warnings{validate_effect(common_effect_, all_models)};
  for (std::size_t i = 0; i < regions_.size(); ++i)
    warnings.push_back(validate_effect(regions_[i].membrane, models_by_region[i]));
  for (const auto& drug : drugs_) warnings.push_back(validate_effect(drug.second, all_models));
  std::erase(warnings, "");
  return warnings;
}

}  // namespace gheart::simulation
