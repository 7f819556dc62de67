#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/core/error.hpp"
#include "kernels/monodomain/monodomain.hpp"
#include "kernels/monodomain/self_check.hpp"
#include "kernels/tissue/box.hpp"
#include "tests/kernels/measurements.hpp"
#include "tests/kernels/tissue_fixtures.hpp"

namespace gheart::testing {
namespace {

/// The mean period of a spiral wave in a sheet, after the initial transient.
double measure_spiral_period_ms(bool multirate) {
  const Tissue sheet =
      make_box_tissue({100, 100, 0}, 0.5, {get_cell_model("tp06").make_default_membrane(CellType::kEpi)},
                      [](const Point&, TissueCell& cell) {
                        cell.diffusivity_mm2_per_ms.fill(0.04F);
                        return true;
                      });
  MonodomainSolver solver(sheet, {.multirate = multirate});
  solver.add_stimulus(
      {select_slots(*sheet.grid, [](const Point& position) { return position[0] < 2; }), 0, 2, 50});
  solver.add_stimulus(
      {select_slots(*sheet.grid, [](const Point& position) { return position[0] < 60 && position[1] < 50; }),
       430, 2, 50});
  const std::vector<std::int64_t> corner_slots{list_tissue_slots(sheet).back()};
  std::vector<float> activation_times_ms;
  for (int time_ms = 1200; time_ms <= 3000; time_ms += 50) {
    solver.advance_to(time_ms);
    activation_times_ms.push_back(solver.sample_cells(corner_slots)[0].activation_ms);
  }
  activation_times_ms.erase(std::ranges::unique(activation_times_ms).begin(), activation_times_ms.end());
  REQUIRE(activation_times_ms.size() > 5);
  return (activation_times_ms.back() - activation_times_ms.front()) /
         static_cast<double>(activation_times_ms.size() - 1);
}

void check_against_reference(Device device) {
  CAPTURE(device);
  CHECK(compare_devices(device, Device::kReference).is_within_tolerance());
}

TEST_CASE("every back end agrees with the double-precision reference" * doctest::test_suite("simd")) {
  for (const Device device : kHostDevices) check_against_reference(device);
}

TEST_CASE("the GPU agrees with the double-precision reference" * doctest::test_suite("gpu")) {
  check_against_reference(require_gpu());
}

TEST_CASE("multirate steps preserve the activation times and APD90 of fixed steps") {
  for (const CellModel& model : get_cell_models()) {
    const Tissue tissue = make_layered_wall(model.name, {24, 6, 3});
    std::vector<std::vector<CellSample>> runs;
    for (const bool multirate : {false, true}) {
      MonodomainSolver solver(tissue, {.multirate = multirate});
      solver.add_stimulus(make_corner_pulse(tissue, 7));
      solver.advance_to(480);
      runs.push_back(solver.sample_cells(list_tissue_slots(tissue)));
    }
    REQUIRE_FALSE(runs[0].empty());
    float max_activation_error_ms = 0, max_apd_error_ms = 0;
    for (std::size_t i = 0; i < runs[0].size(); ++i) {
      const float activation_error_ms = runs[1][i].activation_ms - runs[0][i].activation_ms;
      const float apd_error_ms =
          runs[1][i].repolarisation_ms - runs[0][i].repolarisation_ms - activation_error_ms;
      REQUIRE(std::isfinite(apd_error_ms));
      max_activation_error_ms = std::max(max_activation_error_ms, std::abs(activation_error_ms));
      max_apd_error_ms = std::max(max_apd_error_ms, std::abs(apd_error_ms));
    }
    MESSAGE(model.name, ": activation differs by ", max_activation_error_ms, " ms, APD90 ", max_apd_error_ms,
            " ms");
    CHECK(max_activation_error_ms < 0.5);
    CHECK(max_apd_error_ms < 1);
  }
}

TEST_CASE("multirate steps preserve the period of a spiral wave" * doctest::test_suite("full")) {
  const double fixed_period_ms = measure_spiral_period_ms(false), multirate = measure_spiral_period_ms(true);
  MESSAGE("period ", fixed_period_ms, " ms at fixed steps and ", multirate, " ms with multirate");
  CHECK(std::abs(multirate / fixed_period_ms - 1) < 0.02);
}

TEST_CASE("results do not depend on the number of threads") {
  const Tissue tissue = make_layered_wall("tp06", {24, 12, 4});
  std::vector<SolverState> states;
  for (const int thread_count : {1, 2, 5}) {
    MonodomainSolver solver(tissue, {.device = Device::kCpu, .thread_count = thread_count});
    solver.add_stimulus(make_corner_pulse(tissue, 1));
    solver.advance_to(25);
    states.push_back(solver.save_state());
    CHECK(are_bitwise_equal(states.front(), states.back()));
  }
}

void check_save_and_restore(Device device) {
  CAPTURE(device);
  const Tissue tissue = make_layered_wall("tp06", {12, 3, 2});
  std::mt19937 generator(3);
  const auto run_solver = [&](const SolverState* initial_state, double end_ms) {
    MonodomainSolver solver(tissue, {.device = device});
    solver.add_stimulus(make_corner_pulse(tissue, 3));
    if (initial_state != nullptr) solver.restore_state(*initial_state);
    solver.advance_to(end_ms);
    return solver.save_state();
  };
  const SolverState uninterrupted_state = run_solver(nullptr, 50);
  for (const double split_ms : {3.75, static_cast<double>(generator() % 200) / 4}) {
    const SolverState intermediate_state = run_solver(nullptr, split_ms);
    CHECK(are_bitwise_equal(run_solver(&intermediate_state, 50), uninterrupted_state));
  }
  MonodomainSolver other_model_solver(make_layered_wall("torord", {12, 3, 2}), {.device = device});
  CHECK_THROWS_AS(MonodomainSolver(tissue, {.device = device}).restore_state(other_model_solver.save_state()),
                  InputError);
}

TEST_CASE("a state saved at any time resumes bit for bit") {
  for (const Device device : kHostDevices) check_save_and_restore(device);
}

TEST_CASE("a state saved on the GPU resumes bit for bit" * doctest::test_suite("gpu")) {
  check_save_and_restore(require_gpu());
}

TEST_CASE("a uniform stimulus gives the same action potential in a cell, a sheet and a block") {
  Membrane cell = get_cell_model("tp06").make_default_membrane(CellType::kEpi);
  const std::vector<Membrane> initial_membranes{cell};
  const CellTrace trace = pace_cell(cell, {.cycle_ms = 400}, 0.02);
  for (const Point& size : {Point{0, 0, 0}, Point{3, 2, 0}, Point{3, 2, 1}}) {
    const Tissue tissue =
        make_box_tissue(size, 0.5, initial_membranes, [](const Point&, TissueCell& tissue_cell) {
          tissue_cell.diffusivity_mm2_per_ms = niederer::kDiffusivity;
          return true;
        });
    MonodomainSolver solver(tissue, {.dt_ms = 0.02, .multirate = false, .device = Device::kCpu});
    solver.add_stimulus({list_tissue_slots(tissue), 10, 1, 52});
    for (const int time_ms : {12, 100, 290, 400}) {
      solver.advance_to(time_ms);
      CHECK(std::abs(solver.sample_cells(list_tissue_slots(tissue)).back().voltage_mv -
                     trace.voltage_mv[50 * std::size_t{1} * time_ms]) < 0.02);
    }
    const CellSample last_sample = solver.sample_cells(list_tissue_slots(tissue)).back();
    CHECK(std::abs(last_sample.repolarisation_ms - last_sample.activation_ms - measure_beat(trace).apd90_ms) <
          0.3);
  }
}

TEST_CASE("the 1000th pulse of a train of short pulses has the correct time and charge") {
  Membrane capacitor = get_cell_model("minimal").make_default_membrane(CellType::kEpi);
  std::ranges::fill(capacitor.parameters, 0);
  const Tissue tissue =
      make_box_tissue({0, 0, 0}, 0.5, {capacitor}, [](const Point&, TissueCell&) { return true; });
  MonodomainSolver solver(tissue, {});
  solver.add_stimulus({{0}, 3.03, 0.1, 0.3125, 7.3, 1000});
  const double last_ms = 3.03 + 999 * 7.3;
  for (const auto& [time_ms, pulse_count] :
       {std::pair{last_ms - 0.25, 999}, {last_ms + 0.1, 1000}, {last_ms + 50, 1000}}) {
    solver.advance_to(time_ms);
    CHECK(std::abs(solver.sample_cells({{0}})[0].voltage_mv -
                   (capacitor.voltage_mv + pulse_count * 0.03125)) < 0.01);
  }
}

void check_divergence_report(Device device) {
  CAPTURE(device);
  const Tissue tissue = niederer::make_slab(0.5);
  MonodomainSolver solver(tissue, {.device = device});
  solver.advance_to(2);
  SolverState state = solver.save_state();
  state.arrays["state_5"][tissue.grid->find_cell({13, 6, 3})] = NAN;
  solver.restore_state(state);
  CHECK_THROWS_WITH_AS(solver.advance_to(5), doctest::Contains("ms, near (6.5, 3, 1.5) mm, in Xs,"),
                       DivergenceError);
}

TEST_CASE("a non-finite state raises DivergenceError with the time, position and variable") {
  for (const Device device : kHostDevices) check_divergence_report(device);
}

TEST_CASE("the GPU reports the time, position and variable of a non-finite state" *
          doctest::test_suite("gpu")) {
  check_divergence_report(require_gpu());
}

TEST_CASE("a tissue update preserves the state, and linear functionals equal their weighted sums") {
  Tissue tissue = make_layered_wall("tp06", {24, 12, 4});
  const auto compute_weight = [](std::int64_t slot, int functional_index) {
    return static_cast<float>(1e-6 * std::sin(static_cast<double>(slot * (functional_index + 1))));
  };
  MonodomainSolver solver(tissue, {});
  solver.set_linear_functionals(3, [&](std::int64_t brick, std::span<float> weights) {
    for (int i = 0; i < 3 * kBrickCells; ++i)
      weights[i] = compute_weight(brick * kBrickCells + i % kBrickCells, i / kBrickCells);
  });
  solver.add_stimulus(make_corner_pulse(tissue, 0));
  solver.advance_to(8);
  for (Membrane& membrane : tissue.membranes)
    *membrane.find_parameter("g_na") = *membrane.find_parameter("g_cal") = 0;
  solver.update_tissue(tissue);
  solver.advance_to(60);
  const std::vector<std::int64_t> slots = list_tissue_slots(tissue);
  const std::vector<CellSample> cells = solver.sample_cells(slots);
  CHECK(cells.front().activation_ms < 2);
  CHECK(std::isnan(cells.back().activation_ms));
  for (int functional_index = 0; functional_index < 3; ++functional_index) {
    double sum = 0;
    for (std::size_t i = 0; i < slots.size(); ++i)
      sum += double{compute_weight(slots[i], functional_index)} * cells[i].voltage_mv;
    CHECK(std::abs(solver.evaluate_linear_functionals()[functional_index] - sum) < 2e-7);
  }
}

}  // namespace
}  // namespace gheart::testing
