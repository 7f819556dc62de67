#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gheart {

enum class CellType { kEndo, kMid, kEpi };

/// A cell configuration: a model, its parameter values and its initial state.
struct Membrane {
  /// Index into `get_cell_models()`.
  int model_index = 0;
  /// In the order of `CellModel::parameter_names`.
  std::vector<double> parameters;
  double voltage_mv = 0;
  /// In the order of `CellModel::state_names`.
  std::vector<double> states;

  /// Returns a pointer to the parameter `name`, or null if the model has no such parameter.
  double* find_parameter(std::string_view name);
  auto operator<=>(const Membrane&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Type-erased description of a cell model.
///
/// Equivalent quantities have the same name in all models. Maximal conductances and pump rates are `g_na`,
/// `g_nal`, `g_cal`, `g_kr`, `g_ks`, `g_k1`, `g_to`, `g_kur`, `g_pca`, `g_pk`, `g_nak` and `g_naca`, in the
/// model's published unit. `g_katp` (nS/pF, 0 in healthy cells) adds the current g_katp (K_o / 5.4)^0.24 (V -
/// E_K). Extracellular concentrations are `k_o_mM`, `na_o_mM` and `ca_o_mM`; TP06 also has `tau_f_factor`.
/// State names carry a unit suffix, e.g. `Ca_i_mM`.
struct CellModel {
  std::string name;
  std::vector<std::string> state_names;
  std::vector<std::string> parameter_names;
  /// Returns the published parameters and initial state for a cell type.
  Membrane (*make_default_membrane)(CellType);
};

/// Returns the built-in models: tp06, tnnp04, torord, courtemanche and minimal.
std::span<const CellModel> get_cell_models();

/// Throws InputError, listing the available models, if `name` is unknown.
const CellModel& get_cell_model(std::string_view name);

}  // namespace gheart
