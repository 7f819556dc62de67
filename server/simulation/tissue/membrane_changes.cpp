#include "server/simulation/tissue/membrane_changes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <map>
#include <set>

#include "server/base/join.hpp"
#include "server/settings/schema.hpp"
#include "server/settings/settings.hpp"

namespace gheart::simulation {
namespace {

/// The four parameter sets of ten Tusscher and Panfilov 2006; conductances in nS/pF.
struct RestitutionSet {
  double slope, g_kr, g_ks, g_pca, g_pk, tau_f_factor;
};
constexpr std::array<RestitutionSet, 4> kRestitutionSets{{{0.7, 0.134, 0.270, 0.0619, 0.0730, 0.6},
                                                          {1.1, 0.153, 0.392, 0.1238, 0.0146, 1},
                                                          {1.4, 0.172, 0.441, 0.3714, 0.0073, 1.5},
                                                          {1.8, 0.172, 0.441, 0.8666, 0.00219, 2}}};

const RestitutionSet& get_restitution_set(double slope, const std::string& key) {
  for (const RestitutionSet& set : kRestitutionSets)
    if (std::abs(set.slope - slope) < 1e-9) return set;
  throw settings::SettingError(key.empty() ? "restitution_slope" : key + ".restitution_slope",
                               std::format("must be 0.7, 1.1, 1.4 or 1.8, not {}", slope));
}

std::vector<ParameterChange> get_disease_preset(const std::string& kind) {
  // Hyperkalemia decays over the full border width, acidosis over half of it and hypoxia over a tenth.
  if (kind == "ischemia")
    return {{"k_o_mM", 9, false, 1},
            {"g_na", 0.75, true, 0.5},
            {"g_cal", 0.75, true, 0.5},
            {"g_katp", 0.064 * 0.2, false, 0.1}};
  if (kind == "border_zone") return {{"g_na", 0.38}, {"g_cal", 0.31}, {"g_kr", 0.30}, {"g_ks", 0.20}};
  return {};
}

std::map<std::string, double> to_current_map(const v1::Conductances& conductances) {
  std::map<std::string, double> values;
  for (const settings::schema::Field* field : settings::schema::list_fields(*v1::Conductances::descriptor()))
    if (settings::schema::count_values(conductances, *field) > 0)
      values[field->name()] = settings::schema::get_number(conductances, *field, 0);
  return values;
}

struct ChannelBlock {
  double ic50_nmol_per_l = 0;
  double hill = 1;
};

/// From the tables of the FDA's CiPA initiative.
std::map<std::string, ChannelBlock> get_known_drug_blocks(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char character) { return std::tolower(character); });
  if (name == "dofetilide") return {{"g_kr", {4.87, 0.93}}};
  if (name == "verapamil") return {{"g_kr", {288, 0.96}}, {"g_cal", {201.8, 1.10}}};
  return {};
}

}  // namespace

void validate_membrane_changes(const v1::MembraneChanges& changes, const std::string& key) {
  if (changes.has_restitution_slope()) get_restitution_set(changes.restitution_slope(), key);
}

MembraneEffect make_membrane_effect(const v1::MembraneChanges& changes, const std::string& key,
                                    const std::string& region_kind) {
  MembraneEffect effect{key, get_disease_preset(region_kind)};
  const auto set_parameter = [&](const std::string& parameter, double value) {
    const auto preset = std::ranges::find(effect.changes, parameter, &ParameterChange::parameter);
    if (preset != effect.changes.end())
      preset->value = value;
    else
      effect.changes.push_back({parameter, value, false});
  };
  if (changes.has_k_o_mmol_per_l()) set_parameter("k_o_mM", changes.k_o_mmol_per_l());
  if (changes.has_na_o_mmol_per_l()) set_parameter("na_o_mM", changes.na_o_mmol_per_l());
  if (changes.has_ca_o_mmol_per_l()) set_parameter("ca_o_mM", changes.ca_o_mmol_per_l());
  if (changes.has_g_katp_ns_per_pf()) set_parameter("g_katp", changes.g_katp_ns_per_pf());
  if (changes.has_restitution_slope()) {
    // The sets are epicardial. Applying them as ratios to the published set preserves the differences between
    // cell types.
    const RestitutionSet& selected = get_restitution_set(changes.restitution_slope(), key);
    const RestitutionSet& published = kRestitutionSets[1];
    effect.changes.insert(effect.changes.end(), {{"g_kr", selected.g_kr / published.g_kr},
                                                 {"g_ks", selected.g_ks / published.g_ks},
                                                 {"g_pca", selected.g_pca / published.g_pca},
                                                 {"g_pk", selected.g_pk / published.g_pk},
                                                 {"tau_f_factor", selected.tau_f_factor}});
  }
  for (const auto& [current, factor] : to_current_map(changes.scale()))
    if (factor != 1) effect.changes.push_back({current, factor});
  return effect;
}

MembraneEffect make_drug_effect(const v1::Drug& drug, const std::string& key) {
  std::map<std::string, ChannelBlock> blocks = get_known_drug_blocks(drug.name());
  for (const auto& [current, ic50] : to_current_map(drug.ic50_nmol_per_l()))
    blocks[current].ic50_nmol_per_l = ic50;
  if (blocks.empty())
    throw settings::SettingError(
        key, "needs ic50_nmol_per_l, such as { g_kr = 5 }, or the name dofetilide or verapamil");
  for (const auto& [current, hill] : to_current_map(drug.hill())) {
    if (!blocks.contains(current))
      throw settings::SettingError(key + ".hill." + current, "this current has no IC50");
    blocks[current].hill = hill;
  }
  MembraneEffect effect{key, {}};
  if (drug.dose_nmol_per_l() == 0) return effect;
  for (const auto& [current, block] : blocks)
    effect.changes.push_back(
        {current, 1 / (1 + std::pow(drug.dose_nmol_per_l() / block.ic50_nmol_per_l, block.hill))});
  return effect;
}

void apply_effect(const MembraneEffect& effect, Membrane& membrane, double strength, double border_position) {
  for (const ParameterChange& change : effect.changes) {
    double* const parameter = membrane.find_parameter(change.parameter);
    if (parameter == nullptr) continue;
    const double fraction = strength * std::max(0.0, 1 - border_position / change.border_fraction);
    *parameter = std::lerp(*parameter, change.is_factor ? *parameter * change.value : change.value, fraction);
  }
}

std::string validate_effect(const MembraneEffect& effect, const std::vector<const CellModel*>& models) {
  std::set<std::string> missing_parameters;
  bool has_effect = false;
  for (const ParameterChange& change : effect.changes) {
    const bool is_known = std::ranges::any_of(models, [&](const CellModel* model) {
      return std::ranges::find(model->parameter_names, change.parameter) != model->parameter_names.end();
    });
    has_effect = has_effect || is_known;
    if (!is_known) missing_parameters.insert(change.parameter);
  }
  if (missing_parameters.empty() || models.empty()) return "";
  if (missing_parameters.contains("tau_f_factor"))
    throw settings::SettingError(effect.key, "restitution_slope needs the model tp06");
  std::set<std::string> names;
  for (const CellModel* model : models) names.insert(model->name);
  const std::string problem =
      std::format("the model {} has no {}", join(names, " or "), join(missing_parameters, ", "));
  if (!has_effect) throw settings::SettingError(effect.key, problem);
  return std::format("{}: {}, so that part has no effect.", effect.key, problem);
}

}  // namespace gheart::simulation
