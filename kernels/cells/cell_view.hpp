#pragma once

#include <cstdint>

namespace gheart {

/// The width of a model mask.
inline constexpr int kMaxModels = 32;
/// Reaction steps use one of a few fixed step sizes, each with its own look-up table.
inline constexpr int kMaxReactionStepSizes = 5;

/// Non-owning view of the data for the reaction step. `void*` arrays hold floats, or doubles for the
/// reference back end.
struct CellView {
  /// [brick][state][lane]
  void* states;
  int state_row_count;
  /// Membrane index of each slot.
  const std::uint16_t* membrane_indices;
  /// Model index of each membrane.
  const std::uint8_t* model_indices;
  /// [membrane][constant]
  const void* constants;
  int constant_column_count;
  const float* rate_tables[kMaxModels][kMaxReactionStepSizes];
  double reaction_dt_ms[kMaxReactionStepSizes];
};

}  // namespace gheart
