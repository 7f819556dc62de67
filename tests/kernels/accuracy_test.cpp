#include <doctest/doctest.h>

#include <cmath>
#include <iomanip>
#include <sstream>

#include "kernels/tissue/box.hpp"
#include "tests/kernels/devices.hpp"
#include "tests/kernels/measurements.hpp"
#include "tests/support/max_error.hpp"

// Each case logs its measurements, which docs/verification.md quotes.
namespace gheart::testing {
namespace {

constexpr FibreFrame kGridFrame{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

NiedererTimes log_activation_times(const std::string& label, const NiedererTimes& times) {
  std::ostringstream line;
  for (const double time : times) line << " | " << std::fixed << std::setprecision(1) << time;
  MESSAGE(label, line.str());
  return times;
}

NiedererTimes compute_uncorrected_times(double spacing_mm, double dt_ms) {
  return log_activation_times(
      "uncorrected, dx " + std::to_string(spacing_mm),
      measure_niederer_times(spacing_mm, {.dt_ms = dt_ms, .multirate = false, .correct_velocity = false}));
}

/// The grid-aligned fibre frame, followed by `frame_count - 1` random frames.
std::vector<FibreFrame> make_test_frames(int frame_count) {
  std::mt19937 generator(2);
  std::vector<FibreFrame> frames{kGridFrame};
  while (std::ssize(frames) < frame_count) frames.push_back(draw_random_frame(generator));
  return frames;
}

/// The maximum relative velocity errors along and across the fibres.
std::pair<double, double> measure_velocity_errors(const Membrane& membrane,
                                                  const std::array<float, 3>& diffusivity,
                                                  const Point& expected_velocities, double spacing_mm,
                                                  int frame_count, bool prioritise_axial_velocities) {
  std::array<double, 2> max_errors{};
  for (const FibreFrame& frame : make_test_frames(frame_count)) {
    for (int axis = 0; axis < (expected_velocities[1] == expected_velocities[2] ? 2 : 3); ++axis) {
      const double error = std::abs(measure_plane_wave_velocity(membrane, frame, diffusivity, axis,
                                                                spacing_mm, prioritise_axial_velocities) /
                                        expected_velocities[axis] -
                                    1);
      update_max_error(max_errors[axis > 0 ? 1 : 0], error);
    }
  }
  MESSAGE(expected_velocities[0], " and ", expected_velocities[1], " m/s at ", spacing_mm, " mm: error ",
          100 * max_errors[0], "% and ", 100 * max_errors[1], "%");
  return {max_errors[0], max_errors[1]};
}

std::pair<double, double> measure_requested_velocity_errors(const Point& velocities, double spacing_mm,
                                                            int frame_count) {
  const Membrane membrane = make_scaled_membrane({});
  std::array<float, 3> diffusivity{};
  for (int axis = 0; axis < 3; ++axis)
    diffusivity[axis] = static_cast<float>(compute_diffusivity_for_velocity(membrane, velocities[axis]));
  return measure_velocity_errors(membrane, diffusivity, velocities, spacing_mm, frame_count, true);
}

void check_requested_velocities(const Point& velocities, double spacing_mm, int frame_count) {
  const auto [longitudinal, transverse] =
      measure_requested_velocity_errors(velocities, spacing_mm, frame_count);
  CHECK(longitudinal < 0.05);
  CHECK(transverse < 0.10);
}

void check_diseased_tissue_velocity(const Membrane& membrane, float transverse_mm2_per_ms, int frame_count) {
  const std::array<float, 3> diffusivity{niederer::kDiffusivity[0], transverse_mm2_per_ms,
                                         transverse_mm2_per_ms};
  const double transverse = measure_fine_cable_velocity(membrane, diffusivity[1]);
  const Point converged_velocities{measure_fine_cable_velocity(membrane, diffusivity[0]), transverse,
                                   transverse};
  for (const double spacing_mm : {0.25, 0.5}) {
    const auto errors =
        measure_velocity_errors(membrane, diffusivity, converged_velocities, spacing_mm, frame_count, false);
    CHECK(errors.first < 0.15);
    CHECK(errors.second < 0.15);
  }
}

Membrane make_border_zone_membrane() {
  return make_scaled_membrane({{"g_na", 0.38}, {"g_cal", 0.31}, {"g_kr", 0.3}, {"g_ks", 0.2}});
}

TEST_CASE("the uncorrected fixed-step scheme reproduces the coarse-grid Niederer activation times") {
  // The reference solver uses operator splitting, which differs by up to 4% at these step sizes.
  const NiedererTimes reference_times{1.2, 114.8, 44.7, 125.3, 28.8, 116.2, 50.4, 126.3, 56.6};
  CHECK(compute_max_difference(compute_uncorrected_times(0.5, 0.02), reference_times) < 2);
}

TEST_CASE("the uncorrected fixed-step scheme converges to the Niederer activation times" *
          doctest::test_suite("full")) {
  const NiedererTimes cardioid_times{1.2, 30.2, 32.6, 43.7, 8.8, 31.6, 33.8, 44.6, 20.4};
  // Both grids represent the stimulus region exactly, and their spatial and temporal errors are in the ratio
  // 25:16, which permits Richardson extrapolation.
  const NiedererTimes coarse = compute_uncorrected_times(0.125, 1.0 / 128),
                      fine = compute_uncorrected_times(0.1, 0.005);
  CHECK(compute_max_difference(fine, cardioid_times) < 0.8);
  NiedererTimes extrapolated_times{};
  for (int i = 0; i < 9; ++i) extrapolated_times[i] = (25 * fine[i] - 16 * coarse[i]) / 9;
  CHECK(compute_max_difference(log_activation_times("extrapolated", extrapolated_times),
                               kConvergedNiedererTimes) < 1);
}

void check_default_niederer_times(Device device) {
  CAPTURE(device);
  for (const double spacing_mm : {0.5, 0.25}) {
    CHECK(compute_max_difference(log_activation_times("default, dx " + std::to_string(spacing_mm),
                                                      measure_niederer_times(spacing_mm, {.device = device})),
                                 kConvergedNiedererTimes) < 2.5);
  }
}

TEST_CASE("default settings reproduce the converged Niederer activation times on coarse grids" *
          doctest::test_suite("simd")) {
  check_default_niederer_times(Device::kCpu);
}

TEST_CASE("the GPU reproduces the converged Niederer activation times with default settings" *
          doctest::test_suite("gpu")) {
  check_default_niederer_times(require_gpu());
}

TEST_CASE("default settings reproduce the converged Niederer activation times in a rotated slab") {
  std::mt19937 generator(1);
  for (int trial = 0; trial < 8; ++trial) {
    const FibreFrame frame = draw_random_frame(generator);
    const double coarse =
        compute_max_difference(measure_rotated_niederer_times(0.5, frame, false), kConvergedNiedererTimes);
    const double fine =
        compute_max_difference(measure_rotated_niederer_times(0.25, frame, false), kConvergedNiedererTimes);
    MESSAGE("error ", coarse, " ms at 0.5 mm and ", fine, " ms at 0.25 mm");
    CHECK(coarse < 4.5);
    CHECK(fine < 3);
  }
}

TEST_CASE("compute_diffusivity_for_velocity yields the requested velocity in a finely resolved cable") {
  for (const CellModel& model : get_cell_models()) {
    Membrane membrane = model.make_default_membrane(CellType::kEpi);
    prepace_membranes({&membrane, 1}, {.beat_count = 2});
    CHECK(measure_fine_cable_velocity(membrane, compute_diffusivity_for_velocity(membrane, 0.5)) ==
          doctest::Approx(0.5).scale(0).epsilon(0.015));
  }
}

TEST_CASE("conduction velocities match the requested values at any fibre orientation") {
  check_requested_velocities({0.65, 0.4, 0.4}, 0.5, 8);
  check_requested_velocities({0.7, 0.2, 0.2}, 0.5, 6);
  check_requested_velocities({0.65, 0.45, 0.3}, 0.5, 4);
  check_requested_velocities({0.65, 0.4, 0.4}, 0.25, 3);
}

TEST_CASE("conduction velocities match the requested values on fine grids" * doctest::test_suite("full")) {
  check_requested_velocities({0.65, 0.4, 0.4}, 0.1, 3);
  check_requested_velocities({0.7, 0.2, 0.2}, 0.1, 3);
  check_requested_velocities({0.7, 0.2, 0.2}, 0.25, 6);
}

TEST_CASE("waves propagate in every direction at a spacing of 1 mm") {
  for (const Point& velocities : {Point{0.65, 0.4, 0.4}, Point{0.7, 0.2, 0.2}}) {
    const auto [longitudinal, transverse] = measure_requested_velocity_errors(velocities, 1, 6);
    CHECK(longitudinal < 0.2);
    CHECK(transverse < 0.2);
  }
}

TEST_CASE("conduction velocity in diseased tissue matches a converged cable") {
  check_diseased_tissue_velocity(make_scaled_membrane({{"g_na", 0.5}}), niederer::kDiffusivity[1], 4);
  check_diseased_tissue_velocity(
      make_scaled_membrane({{"g_na", 0.75}, {"g_cal", 0.75}, {"k_o_mM", 9 / 5.4}}, 0.0128),
      niederer::kDiffusivity[1], 4);
  // The border zone of the default tissue at any orientation, and of the Niederer tissue with grid-aligned
  // fibres.
  check_diseased_tissue_velocity(make_border_zone_membrane(), 0.004F, 4);
  check_diseased_tissue_velocity(make_border_zone_membrane(), niederer::kDiffusivity[1] / 10, 1);
}

TEST_CASE("discretisation causes no conduction block in the slowest border zone") {
  for (const double spacing_mm : {0.25, 0.5}) {
    for (const FibreFrame& frame : make_test_frames(4)) {
      for (const int axis : {0, 1})
        CHECK(measure_plane_wave_velocity(make_border_zone_membrane(), frame, {0.0953F, 0.00126F, 0.00126F},
                                          axis, spacing_mm) > 0.03);
    }
  }
}

}  // namespace
}  // namespace gheart::testing
