#include "kernels/cells/cell_model.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/cells/cell_view.hpp"
#include "kernels/cells/model_data.hpp"
#include "kernels/cells/model_list.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/memoization_cache.hpp"

namespace gheart {
namespace {

template <class Struct>
std::vector<double> to_padded_vector(const Struct& values) {
  std::vector<double> padded(models::kPaddedCount<Struct>);
  std::memcpy(padded.data(), &values, sizeof values);
  return padded;
}

/// Type-erased functions and table dimensions of a model.
struct ModelDefinition {
  int state_row_count;
  models::VoltageRange voltage_range;
  int variant_count;
  std::vector<double> (*compute_rates)(double voltage_mv, double dt_ms, int variant);
  std::vector<double> (*compute_constants)(const Membrane&);
};

template <class Model>
ModelDefinition make_model_definition() {
  using Parameters = typename Model::Parameters;
  static_assert(sizeof(Parameters) == Model::kParameterNames.size() * sizeof(double));
  return {Model::kStateCount, Model::kVoltageRange, Model::kVariantCount,
          [](double voltage_mv, double dt_ms, int variant) {
            return to_padded_vector(Model::compute_rates(voltage_mv, dt_ms, variant));
          },
          [](const Membrane& membrane) {
            Parameters parameters;
            std::memcpy(&parameters, membrane.parameters.data(), sizeof parameters);
            return to_padded_vector(Model::compute_constants(parameters));
          }};
}

template <class Model>
CellModel make_model_description() {
  return {Model::kName,
          {Model::kStateNames.begin(), Model::kStateNames.end()},
          {Model::kParameterNames.begin(), Model::kParameterNames.end()},
          [](CellType type) {
            Membrane membrane = Model::make_default_membrane(type);
            membrane.model_index = static_cast<int>(&get_cell_model(Model::kName) - get_cell_models().data());
            return membrane;
          }};
}

struct ModelRegistry {
  template <class... Models>
  explicit ModelRegistry(ModelList<Models...> /*list*/)
      : descriptions{make_model_description<Models>()...}, definitions{make_model_definition<Models>()...} {
    static_assert(sizeof...(Models) <= kMaxModels);
  }
  std::vector<CellModel> descriptions;
  std::vector<ModelDefinition> definitions;
};

const ModelRegistry& get_model_registry() {
  static const ModelRegistry registry{AllModels()};
  return registry;
}

/// Builds the piecewise linear rate table for `dt_ms`. Each segment interpolates its two Gauss points, so its
/// mean error is zero and discontinuities at the segment ends have no effect.
std::vector<float> tabulate_rates(const ModelDefinition& model, double dt_ms) {
  const double gauss_offset = 0.5 - 0.5 / std::sqrt(3.0);
  std::vector<float> table;
  for (int variant = 0; variant < model.variant_count; ++variant) {
    for (int row = 0; row < model.voltage_range.row_count; ++row) {
      const auto evaluate_rates = [&](double fraction) {
        return model.compute_rates(
            model.voltage_range.first_mv + (row + fraction) * model.voltage_range.step_mv, dt_ms, variant);
      };
      const std::vector<double> low = evaluate_rates(gauss_offset), high = evaluate_rates(1 - gauss_offset);
      const std::size_t start = table.size();
      table.resize(start + 2 * low.size());
      for (std::size_t i = 0; i < low.size(); ++i) {
        const double slope = (high[i] - low[i]) / (1 - 2 * gauss_offset);
        table[start + i / 4 * 8 + i % 4] = static_cast<float>(low[i] - gauss_offset * slope);
        table[start + i / 4 * 8 + i % 4 + 4] = static_cast<float>(slope);
      }
    }
  }
  return table;
}

}  // namespace

std::span<const CellModel> get_cell_models() { return get_model_registry().descriptions; }

const CellModel& get_cell_model(std::string_view name) {
  std::string model_names;
  for (const CellModel& model : get_cell_models()) {
    if (model.name == name) return model;
    model_names += (model_names.empty() ? "" : ", ") + model.name;
  }
  throw InputError("unknown cell model \"" + std::string(name) + "\"; expected one of " + model_names);
}

double* Membrane::find_parameter(std::string_view name) {
  const std::vector<std::string>& names = get_cell_models()[model_index].parameter_names;
  const auto match = std::ranges::find(names, name);
  return match == names.end() ? nullptr : &parameters[match - names.begin()];
}

int get_state_row_count(int model_index) {
  return get_model_registry().definitions[model_index].state_row_count;
}

std::shared_ptr<const std::vector<float>> get_rate_table(int model_index, double dt_ms) {
  static MemoizationCache<std::pair<int, double>, std::shared_ptr<const std::vector<float>>> table_cache(48);
  return table_cache.get_or_compute({model_index, dt_ms}, [&] {
    return std::make_shared<const std::vector<float>>(
        tabulate_rates(get_model_registry().definitions[model_index], dt_ms));
  });
}

MembraneTable::MembraneTable(std::span<const Membrane> membranes) {
  std::vector<std::vector<double>> rows;
  for (const Membrane& membrane : membranes) {
    model_indices.push_back(static_cast<std::uint8_t>(membrane.model_index));
    model_mask |= 1U << membrane.model_index;
    state_row_count = std::max(state_row_count, gheart::get_state_row_count(membrane.model_index));
    rows.push_back(get_model_registry().definitions[membrane.model_index].compute_constants(membrane));
    constant_column_count = std::max(constant_column_count, static_cast<int>(rows.back().size()));
  }
  for (std::vector<double>& row : rows) {
    row.resize(constant_column_count);
    constants.insert(constants.end(), row.begin(), row.end());
  }
}

}  // namespace gheart
