#include "kernels/cells/pacing.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/cells/cell_batch.hpp"
#include "kernels/cells/pulses.hpp"
#include "kernels/core/flush_denormals.hpp"
#include "kernels/core/parallel.hpp"

namespace gheart {
namespace {

PulseTrain make_pulse_train(const Pacing& pacing) {
  return {pacing.stimulus_start_ms, pacing.stimulus_duration_ms, pacing.cycle_ms,
          static_cast<double>(pacing.beat_count), pacing.stimulus_a_per_f};
}

template <class Real>
CellTrace trace_last_beat(Membrane& membrane, const Pacing& pacing, double dt_ms) {
  const FlushDenormals flush_denormals;
  CellBatch<Real> cell({&membrane, 1});
  const PulseTrain train = make_pulse_train(pacing);
  const std::int64_t first_step = std::llround((pacing.beat_count - 1) * pacing.cycle_ms / dt_ms);
  const std::int64_t last_step = std::llround(pacing.beat_count * pacing.cycle_ms / dt_ms);
  CellTrace trace{dt_ms, {}, std::vector<std::vector<double>>(membrane.states.size())};
  for (std::int64_t step = 0;; ++step) {
    if (step >= first_step) {
      trace.voltage_mv.push_back(cell.get_voltage_mv()[0]);
      for (int state = 0; state < std::ssize(trace.states); ++state)
        trace.states[state].push_back(cell.get_state(0, state));
    }
    if (step == last_step) break;
    cell.step(dt_ms, train.compute_charge_mv(static_cast<double>(step) * dt_ms,
                                             static_cast<double>(step + 1) * dt_ms));
  }
  cell.copy_to_membrane(0, membrane);
  return trace;
}

/// The step sizes are fixed in advance, so a membrane's result is independent of the others in the batch.
void prepace_batch(std::span<Membrane> membranes, const Pacing& pacing) {
  constexpr double kUpstrokeMs = 8, kUpstrokeStepMs = 0.0625, kNotchMs = 24, kNotchStepMs = 0.25,
                   kLongStepMs = 0.5;
  const FlushDenormals flush_denormals;
  CellBatch<float> cells(membranes);
  const PulseTrain train = make_pulse_train(pacing);
  double now_ms = 0;
  const auto advance_until = [&](double end_ms, double dt_ms) {
    for (; now_ms + dt_ms / 2 < std::min(end_ms, pacing.beat_count * pacing.cycle_ms); now_ms += dt_ms) {
      cells.step(dt_ms, train.compute_charge_mv(now_ms, now_ms + dt_ms));
    }
  };
  for (int beat = 0; beat < pacing.beat_count; ++beat) {
    const double start_ms = beat * pacing.cycle_ms + pacing.stimulus_start_ms;
    advance_until(start_ms - kLongStepMs, kLongStepMs);
    advance_until(start_ms + pacing.stimulus_duration_ms + kUpstrokeMs, kUpstrokeStepMs);
    advance_until(start_ms + pacing.stimulus_duration_ms + kNotchMs, kNotchStepMs);
  }
  advance_until(pacing.beat_count * pacing.cycle_ms, kLongStepMs);
  for (int cell = 0; cell < cells.size(); ++cell) cells.copy_to_membrane(cell, membranes[cell]);
}

}  // namespace

CellTrace pace_cell(Membrane& membrane, const Pacing& pacing, double dt_ms, Precision precision) {
  return precision == Precision::kDouble ? trace_last_beat<double>(membrane, pacing, dt_ms)
                                         : trace_last_beat<float>(membrane, pacing, dt_ms);
}

void prepace_membranes(std::span<Membrane> membranes, const Pacing& pacing) {
  constexpr std::int64_t kBatchSize = 32;
  const std::int64_t count = std::ssize(membranes);
  parallel_for((count + kBatchSize - 1) / kBatchSize, 0, [&](std::int64_t batch_index) {
    prepace_batch(
        membranes.subspan(batch_index * kBatchSize, std::min(kBatchSize, count - batch_index * kBatchSize)),
        pacing);
  });
}

}  // namespace gheart
