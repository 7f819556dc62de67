#include <format>
#include <random>

#include "server/simulation/geometry/markups.hpp"
#include "server/simulation/geometry/solid.hpp"
#include "tests/simulation/helpers.hpp"

namespace gheart::simulation::test {
namespace {

using doctest::Approx;
using doctest::Contains;

std::vector<double> get_pulse_times(const v1::StimulusResult& result) {
  return {result.pulse_ms().begin(), result.pulse_ms().end()};
}

TEST_CASE("a stimulus or probe outside the tissue is rejected with its distance") {
  CHECK(capture_scenario_error(kCableScenario, {"stimuli.0.sphere_mm={center=[10,7,0],radius=2}"}).c_str() ==
        Contains("stimuli[0]: holds no tissue: the nearest is 7.0 mm from its centre and 5.0 mm outside"));
  CHECK(capture_scenario_error(kCableScenario, {"probes.0.position_mm=50,0,0"}).c_str() ==
        Contains("30.0 mm"));
  CHECK(capture_scenario_error(kCableScenario, {"stimuli.0.site=rv_apex"}).c_str() ==
        Contains("no ventricles"));
  CHECK(
      capture_scenario_error(kCableScenario, {"regions.0={kind='scar',box_mm=[[0,0,0],[3,0,0]]}"}).c_str() ==
      Contains("only scar"));
  CHECK(capture_scenario_error(kCableScenario, {"events.0={at_ms=50,stimulus={points_mm=[90,0,0]}}"})
            .starts_with("events[0].stimulus"));
}

TEST_CASE("a subthreshold pulse is reported as not captured") {
  const v1::Summary summary = run_scenario(kCableScenario, {"stimuli.0.amplitude_a_per_f=3"});
  CHECK_FALSE(summary.stimuli(0).captured());
  CHECK(summary.activated_fraction() == 0);
  CHECK(has_warning(summary, "not captured"));
  CHECK(run_scenario(kCableScenario).warnings().empty());
}

TEST_CASE("a pulse is captured if and only if a wave propagates, at every coupling interval") {
  int captured_count = 0;
  for (int interval_ms = 200; interval_ms <= 360; interval_ms += 10) {
    CAPTURE(interval_ms);
    const v1::Summary summary =
        run_scenario(kCableScenario, {"duration_ms=500", std::format("stimuli.0.extra_ms={}", interval_ms)});
    CHECK(summary.stimuli(0).pulse_captured(1) == (count_probe_beats(summary, "far") == 2));
    CHECK_FALSE(summary.reentry().detected());
    captured_count += summary.stimuli(0).captured();
  }
  CHECK(captured_count > 0);
  CHECK(captured_count < 10);
}

TEST_CASE("the default amplitude captures from any small site, and voltage stays below 150 mV") {
  std::mt19937 generator(3);
  std::uniform_real_distribution<double> unit_distribution;
  for (int trial = 0; trial < 20; ++trial) {
    const std::string scenario = std::format(
        R"(duration_ms = 25
           anatomy = {{ slab_mm = [7, 7, {}], spacing_mm = {} }}
           tissue = {{ prepace_beats = 0, model = "{}" }}
           record.trace_every_ms = 0.1
           probes = [{{ position_mm = [3.5, 3.5, 2] }}]
           stimuli = [{{ sphere_mm = {{ center = [3.5, 3.5, {}], radius = {} }}, duration_ms = {} }}])",
        trial % 2 * 4, std::array{0.25, 0.5, 1.0}[trial % 3], get_cell_models()[trial % 5].name,
        trial % 2 * 2, 0.05 + 1.5 * unit_distribution(generator) * unit_distribution(generator),
        0.5 + 3 * unit_distribution(generator));
    CAPTURE(scenario);
    const auto simulation = run_to_end(make_simulation(scenario));
    CHECK(simulation->compute_summary().stimuli(0).captured());
    CHECK(simulation->compute_summary().activated_fraction() == 1);
    const auto& trace = simulation->get_traces().probes(0).values_mv();
    CHECK(*std::ranges::max_element(trace) < 150);
  }
}

TEST_CASE("an extra stimulus in addition to a 500 ms train fires once") {
  const v1::Summary summary =
      run_scenario(kCableScenario, {"duration_ms=2400", "tissue.scale.g_ks=5", "stimuli.0.period_ms=500",
                                    "stimuli.1={box_mm=[[0,0,0],[1,0,0]],start_ms=750}"});
  CHECK(get_pulse_times(summary.stimuli(0)) == std::vector<double>{0, 500, 1000, 1500, 2000});
  CHECK(get_pulse_times(summary.stimuli(1)) == std::vector<double>{750});
  CHECK(count_probe_beats(summary, "far") == 6);
  CHECK(summary.beats_size() == 6);
  CHECK_FALSE(summary.reentry().detected());
}

TEST_CASE("S2 and S3 follow the last S1, and maps are computed per beat") {
  std::vector<double> earliest_ms;
  SimulationOptions options = kSingleThreadOptions;
  options.on_beat = [&](const Simulation& simulation, int beat) {
    CHECK(beat == std::ssize(earliest_ms));
    earliest_ms.push_back(simulation.compute_map(MapKind::kActivation)[0]);
  };
  Simulation simulation(
      parse_scenario(kCableScenario, "a",
                     {"stimuli.0.period_ms=600", "stimuli.0.count=2", "stimuli.0.extra_ms=400,340"}),
      options);
  simulation.advance_to(1300);
  CHECK_FALSE(simulation.compute_summary().stimuli(0).pulse_ms_size() == 4);
  simulation.advance_to(1800);
  const v1::Summary summary = simulation.compute_summary();
  CHECK(get_pulse_times(summary.stimuli(0)) == std::vector<double>{0, 600, 1000, 1340});
  CHECK(summary.stimuli(0).captured());
  REQUIRE(earliest_ms.size() == 3);
  CHECK(std::abs(earliest_ms[2] - 1001) < 1);
  CHECK(get_probe_apd90_ms(summary, "far", 3) < get_probe_apd90_ms(summary, "far", 0) - 20);
  const std::int64_t far_slot = simulation.get_anatomy()->find_nearest_cell({15, 0, 0}).slot;
  CHECK(simulation.compute_map(MapKind::kApd90)[far_slot] == Approx(get_probe_apd90_ms(summary, "far", 3)));
  CHECK(simulation.is_quiescent());
}

TEST_CASE("two simultaneous stimuli both capture, in either order") {
  const std::string left = "{box_mm=[[0,0,0],[1,0,0]]}";
  const std::string right = "{box_mm=[[19,0,0],[20,0,0]]}";
  const v1::Summary forward_order = run_scenario(kCableScenario, {"stimuli.0=" + left, "stimuli.1=" + right});
  const v1::Summary reverse_order = run_scenario(kCableScenario, {"stimuli.0=" + right, "stimuli.1=" + left});
  for (const v1::Summary& summary : {forward_order, reverse_order})
    CHECK((summary.stimuli(0).captured() && summary.stimuli(1).captured()));
  CHECK(get_probe_activation_ms(forward_order, "near") == get_probe_activation_ms(reverse_order, "near"));
  CHECK(get_probe_activation_ms(forward_order, "near") ==
        Approx(get_probe_activation_ms(forward_order, "far")).epsilon(0.01));
}

TEST_CASE("the 1000th pulse of 0.1 ms has the correct time and charge") {
  // Below the resting potential the minimal model is a capacitor with a slow leak, so each pulse causes a
  // step of 1 mV.
  const auto simulation = run_to_end(make_simulation(R"(
      duration_ms = 33290
      anatomy.slab_mm = [0, 0, 0]
      tissue.model = "minimal"
      probes = [{ position_mm = [0, 0, 0] }]
      stimuli = [{ part = "tissue", start_ms = 3.33, duration_ms = 0.1, period_ms = 33.3, amplitude_a_per_f = -10 }])"));
  const auto& trace = simulation->get_traces().probes(0).values_mv();
  for (const int row : {3, 303, 33270}) {
    const double leak_mv = trace[row - 1] - trace[row - 2];
    CHECK(trace[row] - trace[row - 1] == Approx(leak_mv).epsilon(0.02));
    CHECK(trace[row + 1] - trace[row] - leak_mv == Approx(-1).epsilon(0.01));
  }
  REQUIRE(simulation->compute_summary().stimuli(0).pulse_ms_size() == 1000);
  CHECK(simulation->compute_summary().stimuli(0).pulse_ms(999) == Approx(33270.03).epsilon(1e-12));
}

TEST_CASE("a trigger fires once, on the repolarising threshold crossing") {
  const auto simulation = run_to_end(make_simulation(
      kCableScenario,
      {"duration_ms=900",
       "stimuli.1={box_mm=[[0,0,0],[1,0,0]],trigger={position_mm=[15,0,0],voltage_mv=-70,delay_ms=30}}"}));
  const v1::Summary summary = simulation->compute_summary();
  REQUIRE(summary.stimuli(1).pulse_ms_size() == 1);
  const auto crossing_row = static_cast<int>(summary.stimuli(1).pulse_ms(0) - 30);
  CHECK(simulation->get_traces().probes(1).values_mv(crossing_row - 1) >= -70);
  CHECK(simulation->get_traces().probes(1).values_mv(crossing_row) < -70);
  CHECK(count_probe_beats(summary, "far") == 2);
}

TEST_CASE("Slicer markups are read in RAS and LPS, from JSON and FCSV") {
  const testing::TemporaryDirectory directory;
  const std::string json =
      "\xEF\xBB\xBF"
      R"({"markups": [
      {"type": "Fiducial", "coordinateSystem": "RAS", "controlPoints": [
        {"position": [-15, 0, 0], "positionStatus": "defined"}, {"position": "", "positionStatus": "undefined"}]},
      {"type": "ClosedCurve", "coordinateSystem": "LPS", "coordinateUnits": "um", "controlPoints": [
        {"position": [14000, 0, 0]}, {"position": [16000, 0, 0]}]}]})";
  const std::vector<Polyline> lines{{{15, 0, 0}}, {{14, 0, 0}, {16, 0, 0}, {14, 0, 0}}};
  CHECK(read_markups(write_file(directory / "a.mrk.json", json)) == lines);
  CHECK(read_markups(
            write_file(directory / "a.fcsv", "# CoordinateSystem = 0\r\n1,-15,2,3.5,0,\"a, b\"\r\n")) ==
        std::vector<Polyline>{{{15, -2, 3.5}}});
  const v1::Summary summary =
      run_scenario(kCableScenario, {"stimuli.0.markups=" + (directory / "a.mrk.json").string()});
  CHECK(get_probe_activation_ms(summary, "far") < 2);
  for (const std::string invalid_json :
       {"", "{}", "[1", R"({"markups": [{"type": "Fiducial", "controlPoints": [{}]}]})"})
    CHECK(capture_scenario_error(kCableScenario, {"stimuli.0.markups=" +
                                                  write_file(directory / "b.json", invalid_json).string()})
              .starts_with("stimuli[0].markups"));
  CHECK_THROWS_AS(read_markups(write_file(directory / "deep.json", std::string(100000, '['))), InputError);
}

TEST_CASE("a segment intersects a solid if and only if one of its points is inside") {
  std::mt19937 generator(7);
  std::uniform_real_distribution<double> coordinate_distribution(-2, 2);
  const auto draw_point = [&] {
    return glm::dvec3{coordinate_distribution(generator), coordinate_distribution(generator),
                      coordinate_distribution(generator)};
  };
  int hit_count = 0, miss_count = 0;
  for (int trial = 0; trial < 400; ++trial) {
    Box box;
    box.include_point(draw_point());
    box.include_point(draw_point());
    const Solid solid = trial % 2 == 0 ? Solid(box) : Solid({Capsule{draw_point(), draw_point(), 0.5}});
    const glm::dvec3 from = draw_point();
    const glm::dvec3 to = draw_point();
    double min_distance = 100;
    for (int step = 0; step <= 300; ++step)
      min_distance = std::min(min_distance, solid.compute_distance(glm::mix(from, to, step / 300.0)));
    if (min_distance == 0 || min_distance > 0.02)
      CHECK(solid.intersects_segment(from, to) == (min_distance == 0));
    hit_count += min_distance == 0;
    miss_count += min_distance > 0.02;
  }
  CHECK(hit_count > 0);
  CHECK(miss_count > 0);
}

}  // namespace
}  // namespace gheart::simulation::test
