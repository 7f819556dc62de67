#pragma once

#include <cstdint>

#include "kernels/cells/cell_view.hpp"
#include "kernels/cells/pulses.hpp"
#include "kernels/core/half.hpp"
#include "kernels/grid/brick_grid.hpp"
#include "kernels/tissue/brick_layout.hpp"

// Non-owning views of the solver's data for the kernels; docs/solver.md explains the scheme. A macro step is
// divided into ticks, the shortest sub-steps. A brick of level l takes `substep_counts[l]` equal sub-steps
// per macro step, and each count divides the next.
namespace gheart {

inline constexpr int kMaxLevels = 16;

/// Multirate flags. Each is set if any cell of the brick met its condition in the last macro step.
enum Activity : std::uint8_t {
  kNonResting = 1,              ///< Depolarised, or |dV/dt| exceeded the resting rate.
  kNeedsMacroStep = 2,          ///< Repolarising: needs a reaction step in every macro step.
  kNeedsBaseStep = 4,           ///< dV/dt was outside [-3, 1] mV/ms: needs the base step.
  kNeighboursNeedBaseStep = 8,  ///< dV/dt exceeded 2 mV/ms: the 26 neighbours need the base step too.
  kDiverged = 16,
};

struct BrickStatus {
  std::uint8_t activity;
  /// Time since the last reaction step, in macro steps; 0 means one base step.
  std::uint8_t macro_steps_since_reaction;
  /// The reaction uses the base step in this macro step.
  bool uses_base_step;
  bool has_diverged;
  float diverged_ms;
};

/// The three voltage arrays. The start and end buffers swap after each macro step.
enum VoltageBuffer : std::uint8_t { kStartBuffer, kEndBuffer, kScratchBuffer };

/// The sub-step in progress for the bricks of one level at one tick.
struct LevelSubstep {
  /// The buffers that the sub-step reads and writes.
  VoltageBuffer source, destination;
  bool is_last;
  /// Fraction of the sub-step that has elapsed; 0 if it starts at this tick.
  float elapsed_fraction;
  double substep_ms;
};

struct SubstepSchedule {
  /// Bricks of this level and above start a sub-step at this tick.
  int lowest_level;
  bool starts_base_step;
  /// Time since the start of the macro step.
  double offset_ms;
  LevelSubstep levels[kMaxLevels];
};

/// `void*` arrays hold one float per slot, or one double for the reference back end.
struct StepView {
  /// Number of owned bricks. In some arrays ghost bricks follow them; see halo.hpp.
  std::int64_t brick_count;
  const BrickLayout* layouts;
  const Half* stencils;
  CellView cells;
  unsigned model_mask;

  bool multirate;
  int steps_per_ms, macro_steps_per_ms;
  /// The level whose sub-step is the base step, and the number of levels in use.
  int base_level, level_count;
  /// Maximum number of macro steps between the reaction steps of a resting cell.
  int max_reaction_interval;
  int tick_count;
  const SubstepSchedule* schedules;

  const PulseTrain* trains;
  const PulseTarget* targets;
  /// The targets of brick b are [target_starts[b], target_starts[b + 1]).
  const std::int32_t* target_starts;

  void* voltages[3];
  void* held_currents;
  void *activation_ms, *repolarisation_ms, *rest_mv, *peak_mv;
  BrickStatus* statuses;
  std::uint8_t* levels;
  /// Per-brick flags that neighbours set for the next macro step, indexed by macro step parity.
  std::uint8_t* base_step_requested[2];
  /// Set when any brick has diverged.
  std::uint8_t* divergence_flag;
};

/// Identifies one tick of one macro step.
struct SubstepIndex {
  std::int64_t macro_step;
  int tick;
};

template <class Real>
GHEART_KERNEL Real* get_voltage_buffer(const StepView& view, std::int64_t macro_step, VoltageBuffer buffer) {
  return static_cast<Real*>(view.voltages[buffer == kScratchBuffer ? 2 : (buffer ^ macro_step) & 1]);
}

/// Returns `kLinkOffsets[link][axis]` in a form that device code can constant-fold.
GHEART_KERNEL constexpr int get_link_component(int link, int axis) {
  constexpr std::uint32_t kPlus[3] = {0b0'1010'0010'1001, 0b0'0110'1001'1010, 0b1'1111'1110'0100};
  constexpr std::uint32_t kMinus[3] = {0b1'0100'0101'0000, 0b1'1001'0000'0000, 0};
  return static_cast<int>(kPlus[axis] >> link & 1U) - static_cast<int>(kMinus[axis] >> link & 1U);
}

static_assert([] {
  for (int i = 0; i < 3 * kLinkCount; ++i) {
    if (get_link_component(i / 3, i % 3) != kLinkOffsets[i / 3][i % 3]) return false;
  }
  return true;
}());

}  // namespace gheart
