// Multirate stepping against fixed steps, under stimuli of either sign.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <random>

#include "kernels/monodomain/monodomain.hpp"
#include "kernels/tissue/box.hpp"
#include "tests/kernels/tissue_fixtures.hpp"
#include "tests/support/max_error.hpp"

namespace gheart::testing {
namespace {

constexpr double kSampleIntervalMs = 0.25;

/// Voltages in mV, indexed by [sample][cell].
using VoltageHistory = std::vector<std::vector<float>>;

Tissue make_isotropic_strip(const CellModel& model, double length_mm, double spacing_mm) {
  return make_box_tissue({length_mm, 3 * spacing_mm, 0}, spacing_mm,
                         {model.make_default_membrane(CellType::kEpi)}, [](const Point&, TissueCell& cell) {
                           cell.diffusivity_mm2_per_ms.fill(0.1F);
                           return true;
                         });
}

std::vector<std::int64_t> find_slots_up_to(const Tissue& tissue, double max_x_mm) {
  return select_slots(*tissue.grid, [=](const Point& position_mm) { return position_mm[0] <= max_x_mm; });
}

/// Advances to `start_ms`, then samples every cell for `duration_ms`.
VoltageHistory record_voltages(Solver& solver, const Tissue& tissue, double start_ms, double duration_ms) {
  const std::vector<std::int64_t> slots = list_tissue_slots(tissue);
  VoltageHistory history;
  for (int index = 0; index * kSampleIntervalMs <= duration_ms; ++index) {
    solver.advance_to(start_ms + index * kSampleIntervalMs);
    std::vector<float>& row = history.emplace_back();
    for (const CellSample& cell : solver.sample_cells(slots)) row.push_back(cell.voltage_mv);
  }
  return history;
}

/// The largest distance of a multirate voltage from the range that fixed steps give within 0.5 ms of its
/// time since the pulse. A pointwise difference is ill-conditioned at the capture threshold and at the end of
/// the refractory period, so the range includes a pulse scaled by 5% or delayed by 1 ms either way. 0.5 ms
/// and 1 ms are the bounds on activation and APD90 in stepping_test.cpp. All runs share the state 2 to 3 ms
/// before the pulse.
double compute_multirate_error_mv(const Tissue& tissue, bool follows_beat, const Stimulus& pulse) {
  constexpr std::size_t kMaxSampleShift = 2;
  const double start_ms = std::floor(pulse.start_ms) - 1, duration_ms = pulse.duration_ms + 25;
  MonodomainSolver solver(tissue, {.thread_count = 1});
  if (follows_beat) solver.add_stimulus({find_slots_up_to(tissue, 1.5), 0, 2, 50});
  solver.add_stimulus(pulse);
  solver.advance_to(start_ms - 1);
  const SolverState initial_state = solver.save_state();
  const VoltageHistory actual = record_voltages(solver, tissue, start_ms, duration_ms);
  std::vector<VoltageHistory> references;
  for (const auto& [scale, delay_ms] : {std::pair{1.0, 0}, {0.95, 0}, {1.05, 0}, {1.0, -1}, {1.0, 1}}) {
    MonodomainSolver reference(tissue, {.multirate = false, .thread_count = 1});
    reference.add_stimulus(
        {pulse.slots, pulse.start_ms + delay_ms, pulse.duration_ms, scale * pulse.amplitude_a_per_f});
    reference.restore_state(initial_state);
    references.push_back(record_voltages(reference, tissue, start_ms + delay_ms, duration_ms));
  }
  double error_mv = 0;
  for (std::size_t sample = kMaxSampleShift; sample + kMaxSampleShift < actual.size(); ++sample) {
    for (std::size_t cell = 0; cell < actual[sample].size(); ++cell) {
      float min_mv = INFINITY, max_mv = -INFINITY;
      for (const VoltageHistory& reference : references) {
        for (std::size_t index = sample - kMaxSampleShift; index <= sample + kMaxSampleShift; ++index) {
          // std::min and std::max would discard a NaN.
          if (std::isnan(reference[index][cell])) return INFINITY;
          min_mv = std::min(min_mv, reference[index][cell]);
          max_mv = std::max(max_mv, reference[index][cell]);
        }
      }
      update_max_error(error_mv, actual[sample][cell] - std::clamp(actual[sample][cell], min_mv, max_mv));
    }
  }
  return error_mv;
}

/// Every 8 cases cover the kinds of pulse at one spacing: 1, 0.5, 0.25 and 0.125 mm in turn.
void check_random_pulses(unsigned seed, int cases_per_model) {
  // 2% of an action potential's amplitude.
  constexpr double kToleranceMv = 2.5;
  std::mt19937 generator(seed);
  // The distributions of <random> differ between standard libraries.
  const auto draw_uniform = [&](double min, double max) {
    return min + (max - min) * std::ldexp(static_cast<double>(generator()), -32);
  };
  const auto draw_log_uniform = [&](double min, double max) {
    return min * std::pow(max / min, draw_uniform(0, 1));
  };
  for (const CellModel& model : get_cell_models()) {
    for (int case_index = 0; case_index < cases_per_model; ++case_index) {
      const bool is_negative = (case_index & 1) != 0, follows_beat = (case_index & 2) != 0;
      // An edge on a macro-step boundary leaves no trace in the dV/dt of the macro step before it.
      const bool is_aligned = (case_index & 4) != 0;
      const auto align_time = [=](double time_ms) {
        return is_aligned ? std::ceil(4 * time_ms) / 4 : time_ms;
      };
      const double spacing_mm = std::ldexp(1.0, -(case_index >> 3 & 3));
      const Tissue tissue = make_isotropic_strip(model, 8, spacing_mm);
      const double max_x_mm = draw_uniform(0, 5);
      const double duration_ms = align_time(draw_log_uniform(0.05, 20));
      // A charge of 10,000 mV is the divergence threshold, with either kind of step.
      const double max_amplitude = std::min(1000.0, 5000 / duration_ms);
      const Stimulus pulse{.slots = find_slots_up_to(tissue, max_x_mm),
                           .start_ms = align_time(draw_uniform(4, follows_beat ? 350 : 20)),
                           .duration_ms = duration_ms,
                           .amplitude_a_per_f = (is_negative ? -1 : 1) * draw_log_uniform(2, max_amplitude)};
      INFO(std::format("{}, spacing {} mm, follows_beat {}: {} A/F for {} ms from {} ms at x <= {} mm",
                       model.name, spacing_mm, follows_beat, pulse.amplitude_a_per_f, pulse.duration_ms,
                       pulse.start_ms, max_x_mm));
      CHECK(compute_multirate_error_mv(tissue, follows_beat, pulse) < kToleranceMv);
    }
  }
}

TEST_CASE("a hyperpolarising pulse starts no wave with multirate steps") {
  const Tissue tissue = make_isotropic_strip(get_cell_model("tp06"), 6, 0.25);
  for (const Device device : kHostDevices) {
    for (const bool multirate : {false, true}) {
      CAPTURE(multirate);
      MonodomainSolver solver(tissue, {.multirate = multirate, .device = device});
      solver.add_stimulus({find_slots_up_to(tissue, 1.5), 0, 2, -500});
      double max_depolarisation_mv = 0;
      for (const std::vector<float>& row : record_voltages(solver, tissue, 0, 20)) {
        for (const double voltage_mv : row)
          update_max_error(max_depolarisation_mv,
                           voltage_mv - std::min(tissue.membranes[0].voltage_mv, voltage_mv));
      }
      CHECK(max_depolarisation_mv < 1);
    }
  }
}

TEST_CASE("multirate steps agree with fixed steps under random pulses of either sign") {
  check_random_pulses(1, 24);
}

TEST_CASE("multirate steps agree with fixed steps under 800 random pulses" * doctest::test_suite("full")) {
  check_random_pulses(2, 160);
}

}  // namespace
}  // namespace gheart::testing
