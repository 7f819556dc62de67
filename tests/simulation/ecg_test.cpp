#include <format>
#include <numbers>

#include "server/simulation/ecg/electrodes.hpp"
#include "server/simulation/ecg/intervals.hpp"
#include "tests/simulation/helpers.hpp"

namespace gheart::simulation::test {
namespace {

const std::string kPlaneWaveScenario = R"(
duration_ms = 20
anatomy.slab_mm = [24, 4, 4]
tissue = { prepace_beats = 3, conductivity_s_per_m = [0.2, 0.05] }
stimuli = [{ box_mm = [[0, 0, 0], [1, 4, 4]], start_ms = 2 }]
probes = [{ position_mm = [0, 2, 2] }, { position_mm = [24, 2, 2] }]
electrograms = [{ name = "ahead", position_mm = [412, 2, 2] }, { name = "behind", position_mm = [-388, 2, 2] },
                { name = "on", position_mm = [6, 2, 4] }]
[ecg.electrodes_mm]
ra = [-40, 0, 30]
la = [60, 0, 30]
ll = [30, 0, -60]
v1 = [-20, -20, 0]
v2 = [0, -20, 0]
v3 = [10, -20, 0]
v4 = [20, -20, 0]
v5 = [30, -20, 0]
v6 = [50, 2, 2]
)";

TEST_CASE("the far field of a plane wave is a dipole potential: positive ahead and negative behind") {
  for (const double angle : {0.0, 0.7, std::numbers::pi / 2}) {
    const auto simulation = run_to_end(make_simulation(
        kPlaneWaveScenario, {std::format("fibres.direction={},{},0", std::cos(angle), std::sin(angle))}));
    const v1::Traces& traces = simulation->get_traces();
    // By Gauss's theorem the dipole moment is the integral of voltage over the slab's faces, weighted by the
    // normal conductivity.
    const std::array conductivity{0.05 + 0.15 * std::pow(std::cos(angle), 2),
                                  0.15 * std::cos(angle) * std::sin(angle)};
    const auto snapshot = simulation->take_snapshot();
    const BrickGrid& grid = simulation->get_grid();
    double dipole = 0;
    for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
      for (int axis = 0; axis < 2 && grid.is_tissue(slot); ++axis) {
        const int normal_sign = int{grid.get_point(slot)[axis] == grid.get_dims()[axis] - 1} -
                                int{grid.get_point(slot)[axis] == 0};
        const double area_mm2 =
            2 * simulation->get_anatomy()->get_phase(slot) * std::pow(grid.get_spacing_mm(), 2);
        dipole -= normal_sign * conductivity[axis] * area_mm2 * snapshot->voltage_mv[slot];
      }
    }
    const double expected_mv = dipole / (4 * std::numbers::pi * 0.2 * 400 * 400);
    CHECK(traces.electrograms(0).values_mv(20) > 0);
    CHECK(traces.electrograms(1).values_mv(20) < 0);
    const double mean_mv = (traces.electrograms(0).values_mv(20) - traces.electrograms(1).values_mv(20)) / 2;
    CHECK(compute_relative_error(mean_mv, expected_mv) < 0.02);
  }
}

TEST_CASE(
    "uniform voltage gives zero, limb leads obey Einthoven's law, and an electrogram falls at activation") {
  const auto simulation = run_to_end(make_simulation(kPlaneWaveScenario, {"probes.0.position_mm=6,2,4"}));
  const v1::Traces& traces = simulation->get_traces();
  REQUIRE(traces.ecg_size() == 12);
  for (const auto& lead : traces.ecg()) CHECK(std::abs(lead.values_mv(1)) < 1e-5);
  const auto lead = [&](int index) { return traces.ecg(index).values_mv(15); };
  CHECK(lead(0) > 0.01);
  CHECK(std::abs(lead(0) + lead(2) - lead(1)) < 1e-6);
  CHECK(std::abs(lead(3) + lead(4) + lead(5)) < 1e-6);
  const auto& surface_electrogram = traces.electrograms(2).values_mv();
  int steepest_row = 1;
  for (int row = 1; row < surface_electrogram.size(); ++row)
    if (surface_electrogram[row] - surface_electrogram[row - 1] <
        surface_electrogram[steepest_row] - surface_electrogram[steepest_row - 1])
      steepest_row = row;
  CHECK(std::abs(steepest_row - 0.5 - get_probe_activation_ms(simulation->compute_summary(), "probe1")) <= 1);
}

TEST_CASE("a voltage difference across a lesion drives no current") {
  const auto simulation = run_to_end(make_simulation(
      kPlaneWaveScenario, {"duration_ms=120", "regions.0={kind='lesion',box_mm=[[6.2,0,0],[6.3,4,4]]}"}));
  const auto& ahead_electrogram = simulation->get_traces().electrograms(0).values_mv();
  CHECK(count_probe_beats(simulation->compute_summary(), "probe2") == 0);
  CHECK(std::abs(ahead_electrogram[120]) < 0.01 * *std::ranges::max_element(ahead_electrogram));
}

TEST_CASE("QRS, QT, ST and T measurements match a synthetic ECG") {
  const auto evaluate_triangle = [](double time_ms, double from_ms, double to_ms) {
    return std::max(0.0, 1 - std::abs(2 * (time_ms - from_ms) / (to_ms - from_ms) - 1));
  };
  for (const double qrs_ms : {70.0, 100.0, 160.0}) {
    for (const double st_mv : {0.0, 0.2}) {
      v1::Traces traces;
      for (const char* name : kLeadNames) traces.add_ecg()->set_name(name);
      for (int time_ms = 0; time_ms <= 600; ++time_ms) {
        traces.add_time_ms(time_ms);
        const double st_fraction =
            std::clamp(std::min((time_ms - 20) / qrs_ms, (420 - time_ms) / 60.0), 0.0, 1.0);
        const double wave_mv = 1.5 * evaluate_triangle(time_ms, 20, 20 + qrs_ms) + st_mv * st_fraction +
                               0.3 * evaluate_triangle(time_ms, 300, 420);
        for (int i = 0; i < 12; ++i)
          traces.mutable_ecg(i)->add_values_mv(static_cast<float>(0.7 + (i == 3 ? -wave_mv : wave_mv)));
      }
      const v1::EcgResult ecg = measure_ecg(traces, 10, 600);
      CHECK(std::abs(ecg.qrs_ms() - qrs_ms) <= 3);
      CHECK(std::abs(ecg.qt_ms() - 400) <= 3);
      CHECK(std::abs(ecg.leads().at("I").st_mv() - st_mv) < 0.01);
      CHECK(std::abs(ecg.leads().at("aVR").t_mv() + 0.3 + st_mv) < 0.01);
      CHECK_FALSE(measure_ecg(traces, 10, 380).has_qt_ms());
      CHECK_FALSE(measure_ecg(traces, 10, 60).has_qrs_ms());
      // Late activation of a wall, as in bundle branch block, adds a low-amplitude shoulder to the T wave.
      for (int time_ms = 0; time_ms <= 600; ++time_ms)
        (*traces.mutable_ecg(0)->mutable_values_mv())[time_ms] +=
            static_cast<float>(0.4 * evaluate_triangle(time_ms, 380, 500));
      CHECK(std::abs(measure_ecg(traces, 10, 600).qt_ms() - 480) <= 3);
    }
  }
}

}  // namespace
}  // namespace gheart::simulation::test
