#include "server/simulation/tissue/physiology.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/cells/pacing.hpp"
#include "kernels/monodomain/fast_layer.hpp"
#include "server/simulation/methods/method.hpp"
#include "server/simulation/stimuli/pulse_train.hpp"

namespace gheart::simulation {
namespace {

Membrane make_kind_membrane(const CellKind& kind, const TissueMap& map) {
  Membrane membrane = get_cell_model(kind.model).make_default_membrane(kind.type);
  if (double* const g_ks = membrane.find_parameter("g_ks")) *g_ks *= kind.g_ks_factor;
  apply_effect(map.get_common_effect(), membrane);
  for (const RegionExposure& exposure : kind.exposures)
    apply_effect(map.get_regions()[exposure.region_index].membrane, membrane, exposure.strength,
                 exposure.border_position);
  for (const auto& drug : map.get_drugs()) apply_effect(drug.second, membrane);
  return membrane;
}

/// Computes the diffusivities of healthy tissue, caching one pre-paced membrane per cell model.
class HealthyConduction {
 public:
  HealthyConduction(const v1::Scenario& scenario, const Pacing& pacing, double spacing_mm)
      : scenario_(scenario), pacing_(pacing), spacing_mm_(spacing_mm) {}

  std::array<double, 3> compute_muscle_diffusivities(const std::string& model) {
    const v1::TissueSettings& tissue = scenario_.tissue();
    if (!tissue.diffusivity_mm2_per_ms().empty())
      return expand_to_three_axes(tissue.diffusivity_mm2_per_ms());
    const bool is_specified_by_velocity = tissue.conductivity_s_per_m().empty();
    std::array<double, 3> values = expand_to_three_axes(
        is_specified_by_velocity ? tissue.velocity_m_per_s() : tissue.conductivity_s_per_m());
    for (double& value : values)
      value = is_specified_by_velocity ? compute_diffusivity(model, value)
                                       : value / compute_conductivity_per_diffusivity(tissue);
    return values;
  }

  double compute_fast_layer_diffusivity(const std::string& model) {
    const double diffusivity = compute_diffusivity(model, scenario_.rhythm().fast_layer_m_per_s());
    const auto [along, in_sheet, normal] = compute_muscle_diffusivities(model);
    const FastLayer layer{scenario_.rhythm().fast_layer_mm(), diffusivity, (along + normal) / 2, in_sheet};
    return get_method(scenario_).compute_fast_layer_diffusivity(
        scenario_.solver(), get_reference_membrane(model), layer, spacing_mm_);
  }

 private:
  const Membrane& get_reference_membrane(const std::string& model) {
    const auto [entry, is_new] = reference_membranes_.try_emplace(
        model, get_cell_model(model).make_default_membrane(parse_cell_type(scenario_.tissue().cell_type())));
    if (is_new && pacing_.beat_count > 0) prepace_membranes({&entry->second, 1}, pacing_);
    return entry->second;
  }

  double compute_diffusivity(const std::string& model, double velocity_m_per_s) {
    return compute_diffusivity_for_velocity(get_reference_membrane(model), velocity_m_per_s);
  }

  const v1::Scenario& scenario_;
  Pacing pacing_;
  double spacing_mm_;
  std::map<std::string, Membrane> reference_membranes_;
};

double compute_conductivity_factor(const CellKind& kind, const TissueMap& map, int axis) {
  double factor = kind.is_insulating() ? 0 : 1;
  for (const RegionExposure& exposure : kind.exposures)
    factor *= std::lerp(1.0, map.get_regions()[exposure.region_index].conductivity_factor[axis],
                        double{exposure.strength} * (1 - exposure.border_position));
  return factor;
}

}  // namespace

bool has_sinus_rhythm(const v1::Scenario& scenario, const anatomy::Model& model) {
  return scenario.rhythm().has_sinus() ? scenario.rhythm().sinus()
                                       : model.get_heart_frame() != nullptr && scenario.stimuli().empty();
}

double compute_conductivity_per_diffusivity(const v1::TissueSettings& tissue) {
  // (1/mm) x (uF/cm^2) x (mm^2/ms) = 0.01 S/m.
  return tissue.surface_to_volume_per_mm() * tissue.capacitance_uf_per_cm2() / 100;
}

Physiology::Physiology(const v1::Scenario& scenario, std::shared_ptr<const anatomy::Model> anatomy_model,
                       std::shared_ptr<const TissueMap> tissue_map)
    : model_(std::move(anatomy_model)),
      map_(std::move(tissue_map)),
      is_specified_by_velocity_(!scenario.tissue().velocity_m_per_s().empty()) {
  Pacing pacing{.beat_count = static_cast<int>(scenario.tissue().prepace_beats())};
  if (has_sinus_rhythm(scenario, *model_)) pacing.cycle_ms = make_sinus_train(scenario.rhythm()).period_ms();
  if (scenario.tissue().has_prepace_cycle_ms()) pacing.cycle_ms = scenario.tissue().prepace_cycle_ms();
  HealthyConduction healthy(scenario, pacing, model_->get_grid()->get_spacing_mm());
  std::map<Membrane, std::uint16_t> membrane_indices;
  for (const CellKind& kind : map_->get_kinds()) {
    const Membrane membrane = make_kind_membrane(kind, *map_);
    const auto [entry, is_new] = membrane_indices.emplace(membrane, membranes_.size());
    if (is_new) membranes_.push_back(membrane);
    KindProperties& properties = properties_.emplace_back(KindProperties{entry->second});
    const std::array<double, 3> muscle = healthy.compute_muscle_diffusivities(kind.model);
    for (int axis = 0; axis < 3; ++axis) {
      const int source_axis = kind.has_fibres ? axis : 0;
      const double factor = compute_conductivity_factor(kind, *map_, source_axis);
      const double fast_diffusivity =
          kind.fast_layer_fraction > 0
              ? std::max(healthy.compute_fast_layer_diffusivity(kind.model), muscle[source_axis])
              : 0;
      properties.muscle_diffusivity[axis] = static_cast<float>(factor * muscle[source_axis]);
      properties.diffusivity[axis] = static_cast<float>(
          factor * std::lerp(muscle[source_axis], fast_diffusivity, double{kind.fast_layer_fraction}));
    }
  }
  if (pacing.beat_count > 0) prepace_membranes(membranes_, pacing);
}

Tissue Physiology::make_tissue() const {
  const auto fill_brick_cells = [model = model_, map = map_, properties = properties_](
                                    std::int64_t brick, std::span<TissueCell, kBrickCells> cells) {
    std::array<anatomy::Cell, kBrickCells> anatomy_cells;
    model->fill_brick_cells(brick, anatomy_cells);
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const std::int64_t slot = brick * kBrickCells + lane;
      if (!model->get_grid()->is_tissue(slot)) continue;
      const anatomy::Cell& cell = anatomy_cells[lane];
      const KindProperties& kind = properties[map->get_kind_index(slot)];
      cells[lane] = {.phase = cell.phase,
                     .fibre = {cell.fibre.x, cell.fibre.y, cell.fibre.z},
                     .sheet = {cell.sheet.x, cell.sheet.y, cell.sheet.z},
                     .diffusivity_mm2_per_ms = kind.diffusivity,
                     .cut_links = static_cast<std::uint16_t>(cell.cut_links | map->get_cut_links(slot)),
                     .membrane = kind.membrane_index};
    }
  };
  return {.grid = model_->get_grid(),
          .membranes = membranes_,
          .fill_brick_cells = fill_brick_cells,
          .prioritise_axial_velocities = is_specified_by_velocity_};
}

glm::mat3 Physiology::compute_muscle_diffusivity(std::int64_t slot, const anatomy::Cell& cell) const {
  const auto [along, in_sheet, normal] = properties_[map_->get_kind_index(slot)].muscle_diffusivity;
  return glm::mat3(normal) + (along - normal) * glm::outerProduct(cell.fibre, cell.fibre) +
         (in_sheet - normal) * glm::outerProduct(cell.sheet, cell.sheet);
}

double Physiology::get_max_diffusivity(std::int64_t slot) const {
  return std::ranges::max(properties_[map_->get_kind_index(slot)].diffusivity);
}

double Physiology::compute_max_muscle_diffusivity() const {
  float largest = 0;
  for (const KindProperties& kind : properties_)
    largest = std::max(largest, std::ranges::max(kind.muscle_diffusivity));
  return largest;
}

}  // namespace gheart::simulation
