#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/cells/cell_batch.hpp"
#include "kernels/core/error.hpp"
#include "tests/kernels/measurements.hpp"

namespace gheart::testing {
namespace {

struct ReferenceBeats {
  std::string model;
  CellType type;
  BeatMetrics first_beat, hundredth_beat;
};

/// Computed from each model's CellML file by CVODES with a tolerance of 1e-10.
const std::vector<ReferenceBeats> kReferenceBeats{
    {"tnnp04", CellType::kEpi, {-85.58, 35.3, 275.5}, {-86.28, 36.3, 269.1}},
    {"tnnp04", CellType::kEndo, {-85.58, 36.2, 278.0}, {-86.31, 37.6, 273.9}},
    {"tnnp04", CellType::kMid, {-85.58, 35.3, 328.5}, {-86.26, 36.5, 320.8}},
    {"tp06", CellType::kEpi, {-85.25, 37.4, 291.5}, {-85.47, 38.0, 303.0}},
    {"tp06", CellType::kEndo, {-85.83, 37.7, 282.6}, {-86.03, 39.0, 298.9}},
    {"tp06", CellType::kMid, {-85.44, 34.9, 354.1}, {-85.88, 37.8, 394.4}},
    {"courtemanche", CellType::kEpi, {-81.18, 27.2, 305.3}, {-81.11, 26.0, 290.5}},
    {"minimal", CellType::kEpi, {-84.00, 41.4, 272.2}, {-83.91, 41.4, 268.7}},
    {"minimal", CellType::kEndo, {-84.00, 44.7, 276.8}, {-83.89, 44.6, 262.9}},
    {"torord", CellType::kEndo, {-88.77, 32.7, 270.6}, {-88.87, 32.7, 271.2}},
    {"torord", CellType::kMid, {-89.17, 30.2, 329.3}, {-89.24, 30.2, 329.3}},
    {"torord", CellType::kEpi, {-89.14, 31.9, 238.3}, {-89.18, 31.9, 238.2}},
};

void check_beat(const ReferenceBeats& reference, int beat_count, Precision precision) {
  INFO(reference.model, " type ", static_cast<int>(reference.type), " beat ", beat_count);
  Membrane cell = get_cell_model(reference.model).make_default_membrane(reference.type);
  // The minimal model's reference pulse is 0.5 /ms in u.
  const Pacing pacing{.beat_count = beat_count,
                      .stimulus_a_per_f = reference.model == "minimal" ? 0.5 * 85.7 : 52};
  const BeatMetrics actual = measure_beat(pace_cell(cell, pacing, 0.02, precision)),
                    &expected = beat_count == 1 ? reference.first_beat : reference.hundredth_beat;
  CHECK(std::abs(actual.rest_mv - expected.rest_mv) < 0.2);
  CHECK(std::abs(actual.peak_mv - expected.peak_mv) < 1);
  CHECK(std::abs(actual.apd90_ms - expected.apd90_ms) < 1.5);
}

void check_float_drift(const char* model, int beat_count, double dt_ms) {
  Membrane float_membrane = get_cell_model(model).make_default_membrane(CellType::kEpi),
           double_membrane = float_membrane;
  const BeatMetrics actual = measure_beat(pace_cell(float_membrane, {.beat_count = beat_count}, dt_ms));
  const BeatMetrics expected =
      measure_beat(pace_cell(double_membrane, {.beat_count = beat_count}, dt_ms, Precision::kDouble));
  CHECK(std::abs(actual.apd90_ms - expected.apd90_ms) < 1);
  for (std::size_t i = 0; i < float_membrane.states.size(); ++i) {
    INFO(std::string(model), " ", get_cell_model(model).state_names[i]);
    CHECK(std::abs(float_membrane.states[i] - double_membrane.states[i]) < 0.01);
  }
}

template <class Real>
double compute_clamped_current(const Membrane& membrane, Real voltage_mv) {
  CellBatch<Real> cell({&membrane, 1});
  cell.get_voltage_mv()[0] = voltage_mv;
  for (int step = 0; step < 250; ++step) cell.step_reaction(0.02);
  return cell.get_currents()[0];
}

TEST_CASE("the first beat of each model matches the CellML reference" * doctest::test_suite("simd")) {
  for (const ReferenceBeats& reference : kReferenceBeats) {
    check_beat(reference, 1, Precision::kFloat);
    check_beat(reference, 1, Precision::kDouble);
  }
}

TEST_CASE("the hundredth beat of each model matches the CellML reference" * doctest::test_suite("full")) {
  for (const ReferenceBeats& reference : kReferenceBeats) check_beat(reference, 100, Precision::kFloat);
}

TEST_CASE("pre-pacing with large time steps reproduces the hundredth beat") {
  std::vector<Membrane> cells;
  cells.reserve(kReferenceBeats.size());
  for (const ReferenceBeats& reference : kReferenceBeats)
    cells.push_back(get_cell_model(reference.model).make_default_membrane(reference.type));
  prepace_membranes(cells, {.beat_count = 99});
  for (std::size_t i = 0; i < cells.size(); ++i) {
    INFO(kReferenceBeats[i].model, " row ", i);
    const BeatMetrics actual = measure_beat(pace_cell(cells[i], {}, 0.02));
    CHECK(std::abs(actual.rest_mv - kReferenceBeats[i].hundredth_beat.rest_mv) < 0.2);
    CHECK(std::abs(actual.apd90_ms / kReferenceBeats[i].hundredth_beat.apd90_ms - 1) < 0.01);
  }
}

TEST_CASE("float does not drift from double in 10 beats") {
  for (const char* model : {"tp06", "torord"}) check_float_drift(model, 10, 0.05);
}

TEST_CASE("float does not drift from double in 1000 beats" * doctest::test_suite("full")) {
  check_float_drift("tp06", 1000, 0.02);
}

TEST_CASE("currents are finite and continuous at the removable singularity of the Goldman flux") {
  for (const auto& [model, singular_mv] : {std::pair{"tnnp04", 0.0F}, {"tp06", 15.0F}, {"torord", 0.0F}}) {
    const Membrane cell = get_cell_model(model).make_default_membrane(CellType::kEpi);
    const double adjacent_mean_current = (compute_clamped_current(cell, singular_mv - 0.01) +
                                          compute_clamped_current(cell, singular_mv + 0.01)) /
                                         2;
    for (const float clamp_mv :
         {std::nextafter(singular_mv, -99.0F), singular_mv, std::nextafter(singular_mv, 99.0F)}) {
      CHECK(std::abs(compute_clamped_current<float>(cell, clamp_mv) - adjacent_mean_current) < 0.005);
      CHECK(std::abs(compute_clamped_current<double>(cell, clamp_mv) - adjacent_mean_current) < 0.005);
    }
  }
}

TEST_CASE("a cell driven to -150 or +100 mV returns to its resting potential") {
  for (const CellModel& model : get_cell_models()) {
    for (const float driven_mv : {-150.0F, 100.0F}) {
      INFO(model.name, " at ", driven_mv);
      const Membrane initial_membrane = model.make_default_membrane(CellType::kEpi);
      CellBatch<float> cell({&initial_membrane, 1});
      for (int step = 0; step < 32000; ++step)
        cell.step(0.0625, step < 32 ? driven_mv - cell.get_voltage_mv()[0] : 0);
      CHECK(std::abs(cell.get_voltage_mv()[0] - initial_membrane.voltage_mv) < 2);
    }
  }
}

TEST_CASE("a cell's result is independent of the other cells and models in its batch") {
  std::mt19937 generator(11);
  std::vector<Membrane> batched;
  for (int i = 0; i < 37; ++i) {
    batched.push_back(get_cell_models()[generator() % get_cell_models().size()].make_default_membrane(
        static_cast<CellType>(generator() % 3)));
    *batched.back().find_parameter("g_kr") *= 0.7 + 0.01 * static_cast<double>(generator() % 60);
  }
  std::vector<Membrane> individual = batched;
  prepace_membranes(batched, {.cycle_ms = 200});
  for (Membrane& cell : individual) prepace_membranes({&cell, 1}, {.cycle_ms = 200});
  CHECK(individual == batched);
}

TEST_CASE("an unknown model name is rejected with the list of valid names") {
  CHECK_THROWS_WITH_AS(get_cell_model("tp6"), doctest::Contains("tp06, tnnp04"), InputError);
}

}  // namespace
}  // namespace gheart::testing
