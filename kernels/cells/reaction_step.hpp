#pragma once

#include <cstring>

#include "kernels/cells/cell_view.hpp"
#include "kernels/cells/model_list.hpp"

// Reaction step for `T::kWidth` consecutive slots, which may use different cell models.
namespace gheart {

/// A model's struct of lane values that can also be indexed as an array.
template <template <class> class Struct, class T>
union IndexableFields {
  static constexpr int kCount = models::kPaddedCount<Struct<double>>;
  T elements[kCount];
  Struct<T> fields;
};

template <class T>
GHEART_KERNEL models::StateView<T> get_state_view(const CellView& cells, std::int64_t slot) {
  return {static_cast<typename T::Real*>(cells.states) + (slot >> 5) * cells.state_row_count * kBrickCells +
          (slot & 31)};
}

template <class Model, class T>
GHEART_LARGE_KERNEL T step_cell_model(const CellView& cells, int model_index, int dt_index, std::int64_t slot,
                                      T v, T stimulus_mv) {
  using Real = typename T::Real;
  constexpr double kFirstMv = Model::kVoltageRange.first_mv, kStepMv = Model::kVoltageRange.step_mv;
  constexpr int kRowCount = Model::kVoltageRange.row_count;
  IndexableFields<Model::template Constants, T> constants;
  T::template gather<decltype(constants)::kCount>(
      static_cast<const Real*>(cells.constants), cells.constant_column_count,
      T::load_index(cells.membrane_indices + slot), constants.elements);
  IndexableFields<Model::template Rates, T> rates;
  const T variant = min(constants.fields.variant, Model::kVariantCount - 1);
  const T position = min(max((v - kFirstMv) * (1 / kStepMv), 0.0), kRowCount - 0.001);
  if constexpr (T::kUsesTables) {
    const T row = floor(position);
    T::template interpolate<decltype(rates)::kCount>(
        cells.rate_tables[model_index][dt_index], row + variant * kRowCount, position - row, rates.elements);
  } else {
    const auto exact_rates = Model::compute_rates(
        kFirstMv + position.value * kStepMv, cells.reaction_dt_ms[dt_index], static_cast<int>(variant.value));
    std::memcpy(static_cast<void*>(rates.elements), &exact_rates, sizeof exact_rates);
  }
  return Model::step(get_state_view<T>(cells, slot), v, rates.fields, constants.fields,
                     T::broadcast(static_cast<Real>(cells.reaction_dt_ms[dt_index])), stimulus_mv);
}

/// Steps only the lanes that use model `model_index`, and writes their ionic current to `current`.
template <class Model, class T>
GHEART_KERNEL void step_masked_lanes(const CellView& cells, int model_index, int dt_index, std::int64_t slot,
                                     T v, T stimulus_mv, T& current) {
  std::uint32_t lane_bits = 0;
  for (int lane = 0; lane < T::kWidth; ++lane)
    lane_bits |= std::uint32_t{cells.model_indices[cells.membrane_indices[slot + lane]] == model_index}
                 << lane;
  if (lane_bits == 0) return;
  if constexpr (T::kWidth == 1) {
    current = step_cell_model<Model>(cells, model_index, dt_index, slot, v, stimulus_mv);
  } else {
    const auto mask = T::make_mask(lane_bits);
    const models::StateView<T> states = get_state_view<T>(cells, slot);
    T saved_states[Model::kStateCount];
    for (int state = 0; state < Model::kStateCount; ++state) saved_states[state] = states[state];
    current =
        T::select(mask, step_cell_model<Model>(cells, model_index, dt_index, slot, v, stimulus_mv), current);
    for (int state = 0; state < Model::kStateCount; ++state)
      states.set(state, T::select(mask, states[state], saved_states[state]));
  }
}

/// Advances the states by `cells.reaction_dt_ms[dt_index]` at voltage `v`, and returns the ionic current in
/// A/F. Bit i of `model_mask` is set if the brick contains model i, and bit i of `kCompiledMask` if the
/// kernel does. `stimulus_mv` is the charge injected during the step, which some models add to intracellular
/// potassium.
template <unsigned kCompiledMask, int kIndex = 0, class T, class Model, class... Others>
GHEART_KERNEL T step_reaction(ModelList<Model, Others...> /*list*/, const CellView& cells,
                              unsigned model_mask, int dt_index, std::int64_t slot, T v, T stimulus_mv,
                              T current = 0.0) {
  constexpr unsigned kBit = 1U << kIndex;
  if constexpr (kCompiledMask == kBit) {
    return step_cell_model<Model>(cells, kIndex, dt_index, slot, v, stimulus_mv);
  } else {
    if constexpr ((kCompiledMask & kBit) != 0) {
      if (T::kWidth > 1 && model_mask == kBit)
        return step_cell_model<Model>(cells, kIndex, dt_index, slot, v, stimulus_mv);
      if ((model_mask & kBit) != 0)
        step_masked_lanes<Model>(cells, kIndex, dt_index, slot, v, stimulus_mv, current);
    }
    if constexpr (sizeof...(Others) == 0) {
      return current;
    } else {
      return step_reaction<kCompiledMask, kIndex + 1>(ModelList<Others...>(), cells, model_mask, dt_index,
                                                      slot, v, stimulus_mv, current);
    }
  }
}

inline constexpr unsigned kAllModelsMask = ~0U >> (kMaxModels - AllModels::kCount);

/// The reaction functor of the built-in models in `kCompiledMask`; see `step_reaction` for the parameters.
template <unsigned kCompiledMask = kAllModelsMask>
struct BuiltinReaction {
  template <class T>
  GHEART_KERNEL T operator()(const CellView& cells, unsigned model_mask, int dt_index, std::int64_t slot, T v,
                             T stimulus_mv) const {
    return step_reaction<kCompiledMask>(AllModels(), cells, model_mask, dt_index, slot, v, stimulus_mv);
  }
};

/// Steps the first `cell_count` slots as uncoupled cells with `dt_index` 0, and writes their ionic currents.
template <class T>
GHEART_KERNEL void step_cell_batch(const CellView& cells, unsigned model_mask, int cell_count,
                                   const typename T::Real* voltage_mv, typename T::Real stimulus_mv,
                                   typename T::Real* currents) {
  for (int slot = 0; slot < cell_count; slot += T::kWidth) {
    BuiltinReaction()(cells, model_mask, 0, slot, T::load(voltage_mv + slot), T::broadcast(stimulus_mv))
        .store(currents + slot);
  }
}

}  // namespace gheart
