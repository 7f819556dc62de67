#include <format>

#include "server/base/join.hpp"
#include "server/simulation/methods/eikonal/pacing_trials.hpp"
#include "tests/simulation/helpers.hpp"

namespace gheart::simulation::test {
namespace {

const std::string kEikonalOverride = "solver.method=eikonal";
const std::string kCoarseHeartScenario =
    "duration_ms = 500\nanatomy = { builtin = 'heart', spacing_mm = 2 }\ntissue.prepace_beats = 5\n";

/// The Pearson correlation over the indices where neither series is NaN.
template <class Series>
double compute_correlation(const Series& first_series, const Series& second_series) {
  double count = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
  for (int i = 0; i < std::ssize(first_series); ++i) {
    const double a = first_series[i], b = second_series[i];
    if (std::isnan(a + b)) continue;
    ++count, x += a, y += b, xx += a * a, yy += b * b, xy += a * b;
  }
  return (count * xy - x * y) / std::sqrt((count * xx - x * x) * (count * yy - y * y));
}

/// The samples of all twelve leads from `from_ms` onwards, concatenated.
std::vector<float> concatenate_leads(const Simulation& run, int from_ms = 0) {
  std::vector<float> values;
  for (const auto& lead : run.get_traces().ecg())
    values.insert(values.end(), lead.values_mv().begin() + from_ms, lead.values_mv().end());
  return values;
}

void compare_repolarisation(const Simulation& eikonal_result, const Simulation& monodomain_result) {
  REQUIRE(monodomain_result.compute_summary().ecg().has_qt_ms());
  REQUIRE(eikonal_result.compute_summary().ecg().has_qt_ms());
  constexpr int kAfterQrsMs = 200;
  const double map_correlation = compute_correlation(eikonal_result.compute_map(MapKind::kRepolarisation),
                                                     monodomain_result.compute_map(MapKind::kRepolarisation)),
               t_wave_correlation = compute_correlation(concatenate_leads(eikonal_result, kAfterQrsMs),
                                                        concatenate_leads(monodomain_result, kAfterQrsMs)),
               qt_ms = eikonal_result.compute_summary().ecg().qt_ms(),
               monodomain_qt_ms = monodomain_result.compute_summary().ecg().qt_ms();
  MESSAGE(
      std::format("repolarisation correlates by {:.3f} and T waves by {:.3f}; QT {:.0f} against {:.0f} ms",
                  map_correlation, t_wave_correlation, qt_ms, monodomain_qt_ms));
  CHECK(map_correlation > 0.9);
  CHECK(t_wave_correlation > 0.85);
  CHECK(std::abs(qt_ms - monodomain_qt_ms) < 15);
}

enum class BeatExtent { kActivationOnly, kWholeBeat };

void compare_methods(const std::string& scenario, const Overrides& overrides, BeatExtent extent) {
  const auto run_method = [&](const std::string& method) {
    Overrides method_overrides = overrides;
    method_overrides.push_back("solver.method=" + method);
    return run_to_end(std::make_unique<Simulation>(parse_scenario(scenario, "test.toml", method_overrides)));
  };
  const auto eikonal_result = run_method("eikonal"), monodomain_result = run_method("monodomain");
  const double map_correlation = compute_correlation(eikonal_result->compute_map(MapKind::kActivation),
                                                     monodomain_result->compute_map(MapKind::kActivation));
  const double lead_correlation =
      compute_correlation(concatenate_leads(*eikonal_result), concatenate_leads(*monodomain_result));
  const double qrs_ms = eikonal_result->compute_summary().ecg().qrs_ms(),
               monodomain_qrs_ms = monodomain_result->compute_summary().ecg().qrs_ms();
  MESSAGE(std::format("{}: maps correlate by {:.4f} and leads by {:.3f}; QRS {} against {} ms",
                      join(overrides, ", "), map_correlation, lead_correlation, qrs_ms, monodomain_qrs_ms));
  CHECK(map_correlation > 0.97);
  CHECK(lead_correlation > 0.85);
  CHECK(compute_relative_error(qrs_ms, monodomain_qrs_ms) < 0.2);
  if (extent == BeatExtent::kWholeBeat) compare_repolarisation(*eikonal_result, *monodomain_result);
}

TEST_CASE("an eikonal cable matches monodomain velocity and APD90, in healthy and diseased tissue") {
  for (const std::string change : {"name=healthy", "tissue.scale.g_na=0.4", "tissue.scale.g_kr=0.2",
                                   "tissue.model=torord", "regions=[{kind='ischemia'}]"}) {
    CAPTURE(change);
    const v1::Summary monodomain_result = run_scenario(kCableScenario, {"duration_ms=500", change});
    const v1::Summary eikonal_result =
        run_scenario(kCableScenario, {"duration_ms=500", change, kEikonalOverride});
    CHECK(compute_relative_error(compute_cable_velocity(eikonal_result),
                                 compute_cable_velocity(monodomain_result)) < 0.04);
    CHECK(compute_relative_error(get_probe_apd90_ms(eikonal_result, "far"),
                                 get_probe_apd90_ms(monodomain_result, "far")) < 0.05);
    CHECK(eikonal_result.stimuli(0).captured());
  }
  CHECK(get_probe_activation_ms(run_scenario(kCableScenario, {kEikonalOverride}), "far") ==
        doctest::Approx(14 / 0.65).epsilon(0.002));
}

TEST_CASE("eikonal APD smoothing matches monodomain coupling, and does not cross a lesion") {
  const std::string probes =
                        "probes=[{name='short', position_mm=[9,0,0]}, {name='long', position_mm=[11,0,0]}]",
                    end_stimuli = "stimuli=[{box_mm=[[0,0,0],[1,0,0]]}, {box_mm=[[19,0,0],[20,0,0]]}]",
                    split_regions = "regions=[{cell_type='m', box_mm=[[10,0,0],[20,0,0]]}",
                    lesion = ", {kind='lesion', box_mm=[[10,0,0],[10,0,0]]}";
  std::vector<double> apd_differences_ms;
  for (const std::string& regions : {split_regions + "]", split_regions + lesion + "]"}) {
    CAPTURE(regions);
    const v1::Summary monodomain_result =
        run_scenario(kCableScenario, {"duration_ms=600", probes, end_stimuli, regions});
    const v1::Summary eikonal_result =
        run_scenario(kCableScenario, {"duration_ms=600", probes, end_stimuli, regions, kEikonalOverride});
    for (const char* probe : {"short", "long"})
      CHECK(compute_relative_error(get_probe_apd90_ms(eikonal_result, probe),
                                   get_probe_apd90_ms(monodomain_result, probe)) < 0.05);
    apd_differences_ms.push_back(get_probe_apd90_ms(eikonal_result, "long") -
                                 get_probe_apd90_ms(eikonal_result, "short"));
  }
  CHECK(apd_differences_ms[1] > 2.5 * apd_differences_ms[0]);
}

TEST_CASE("eikonal waves require a suprathreshold pulse, and are blocked by scar") {
  CHECK_FALSE(run_scenario(kCableScenario, {kEikonalOverride, "stimuli[0].amplitude_a_per_f=1"})
                  .stimuli(0)
                  .captured());
  const v1::Summary scarred =
      run_scenario(kCableScenario, {kEikonalOverride, "regions=[{kind='scar', box_mm=[[9,0,0],[9.1,0,0]]}]"});
  CHECK(count_probe_beats(scarred, "near") == 1);
  CHECK(count_probe_beats(scarred, "far") == 0);
  // The lesion is created behind one front and ahead of the other.
  const v1::Summary ablated = run_scenario(
      kCableScenario,
      {kEikonalOverride, "stimuli[0].box_mm=[[9,0,0],[9,0,0]]",
       "events=[{at_ms=4, region={kind='lesion', points_mm=[[8,0,0],[13,0,0]], radius_mm=0.3}}]"});
  CHECK(get_probe_activation_ms(ablated, "near") == doctest::Approx(4 / 0.65).epsilon(0.002));
  CHECK(count_probe_beats(ablated, "far") == 0);
}

TEST_CASE("the eikonal method supports a pulse train, and rejects premature beats") {
  const v1::Summary train =
      run_scenario(kCableScenario, {kEikonalOverride, "duration_ms=3000", "stimuli[0].period_ms=500.25"});
  CHECK(count_probe_beats(train, "far") == 6);
  CHECK(get_probe_activation_ms(train, "far", 5) - get_probe_activation_ms(train, "far") ==
        doctest::Approx(2501.25));
  CHECK_FALSE(train.reentry().detected());
  CHECK(capture_scenario_error(kCableScenario, {kEikonalOverride, "stimuli[0].extra_ms=[300]"})
            .starts_with("stimuli[0].extra_ms: a premature beat"));
  CHECK(capture_input_error([] {
          make_example_simulation("spiral.toml", {kEikonalOverride});
        }).find("re-entry") != std::string::npos);
  const std::string burst_error = capture_input_error([] {
    run_scenario(kCableScenario, {kEikonalOverride, "duration_ms=400", "stimuli[0].period_ms=200"});
  });
  CHECK(burst_error.find("the pulse at 200 ms meets tissue that is still refractory") != std::string::npos);

  // In a slow cable the second stimulus covers unexcited tissue, recovered tissue, or both and the wave
  // between them.
  const auto apply_second_stimulus = [](const std::string& box) {
    return run_scenario(kCableScenario,
                        {kEikonalOverride, "duration_ms=1000", "tissue.velocity_m_per_s=[0.03]",
                         "stimuli=[{box_mm=[[0,0,0],[0,0,0]]}, {start_ms=450, box_mm=" + box + "}]"});
  };
  CHECK(get_probe_activation_ms(apply_second_stimulus("[[15,0,0],[20,0,0]]"), "far") == 450);
  CHECK(get_probe_activation_ms(apply_second_stimulus("[[0,0,0],[0,0,0]]"), "near", 1) ==
        doctest::Approx(450 + 5 / 0.03).epsilon(0.002));
  CHECK(capture_input_error([&] { apply_second_stimulus("[[0,0,0],[20,0,0]]"); }).find("refractory") !=
        std::string::npos);

  const auto steered = make_simulation(kCableScenario, {kEikonalOverride, "duration_ms=400"});
  steered->advance_to(200);
  steered->apply_steering(parse_test_event("stimulus.box_mm = [[19, 0, 0], [20, 0, 0]]"));
  steered->advance_to(400);
  CHECK(has_warning(steered->compute_summary(), "refractory tissue"));
  CHECK(count_probe_beats(steered->compute_summary(), "far") == 1);
}

TEST_CASE("an eikonal run resumes from a checkpoint bit for bit, and accepts changed stimuli") {
  const auto apply_second_stimulus = [](const std::string& start_ms) {
    return make_simulation(
        kCableScenario,
        {kEikonalOverride, "duration_ms=1200", "record.states=['Ca_i_mM']",
         "electrograms=[{position_mm=[12,2,0]}]",
         "stimuli=[{box_mm=[[0,0,0],[1,0,0]], period_ms=500}, {box_mm=[[19,0,0],[20,0,0]], start_ms=" +
             start_ms + "}]"});
  };
  const auto uninterrupted = run_to_end(apply_second_stimulus("8"));
  for (const double split_ms : {0.0, 3.5, 8.0, 17.0, 500.0, 1010.0}) {
    const auto first = apply_second_stimulus("8"), second = apply_second_stimulus("8");
    first->advance_to(split_ms);
    second->restore_checkpoint(first->save_checkpoint());
    second->advance_to(1200);
    CHECK(second->get_traces().SerializeAsString() == uninterrupted->get_traces().SerializeAsString());
    CHECK(second->take_snapshot()->states == uninterrupted->take_snapshot()->states);
  }
  const auto early = apply_second_stimulus("8"), late = apply_second_stimulus("900");
  early->advance_to(4);
  late->restore_checkpoint(early->save_checkpoint());
  late->advance_to(60);
  CHECK(get_probe_activation_ms(uninterrupted->compute_summary(), "far") ==
        doctest::Approx(8 + 4 / 0.65).epsilon(0.002));
  CHECK(get_probe_activation_ms(late->compute_summary(), "far") == doctest::Approx(14 / 0.65).epsilon(0.002));
  CHECK(capture_input_error([&] {
          apply_second_stimulus("8")->restore_checkpoint(make_simulation(kCableScenario)->save_checkpoint());
        }).find("eikonal") != std::string::npos);
}

TEST_CASE("eikonal linear functionals equal the weighted sums of voltage") {
  const auto run = make_simulation(kCoarseHeartScenario, {kEikonalOverride});
  const auto compute_weight = [](std::int64_t slot) { return static_cast<float>(slot * 37 % 11 - 5); };
  // The test replaces the linear functionals that the simulation installed.
  auto& solver = const_cast<Solver&>(run->get_solver());
  solver.set_linear_functionals(1, [&](std::int64_t brick, std::span<float> weights) {
    for (int lane = 0; lane < kBrickCells; ++lane) weights[lane] = compute_weight(brick * kBrickCells + lane);
  });
  std::vector<float> voltage_mv(run->get_grid().get_slot_count());
  for (const double time_ms : {0.0, 30.5, 70.0, 330.0, 900.0, 1040.0}) {
    solver.advance_to(time_ms);
    solver.read_field(Field::kVoltage, voltage_mv);
    double sum = 0;
    for (std::int64_t slot = 0; slot < run->get_grid().get_slot_count(); ++slot)
      sum += run->get_grid().is_tissue(slot) ? compute_weight(slot) * voltage_mv[slot] : 0;
    CHECK(std::abs(solver.evaluate_linear_functionals()[0] - sum) < 0.5);
  }
}

TEST_CASE("a pacing trial equals the first beat of the scenario with the same stimulus") {
  const auto blocked =
      run_to_end(make_simulation(kCoarseHeartScenario, {kEikonalOverride, "rhythm.block=left"}));
  SimulationOptions options = kSingleThreadOptions;
  options.anatomy = blocked->get_anatomy();
  PacingTrialRunner trials(parse_scenario(kCoarseHeartScenario, "test.toml", {"rhythm.block=left"}), {},
                           options);
  const v1::Summary lateral =
      make_simulation(kCoarseHeartScenario,
                      {kEikonalOverride, "stimuli=[{wall_site={apicobasal=0.6, rotation_deg=180}}]"})
          ->compute_summary();
  const TrialBeat trial = trials.run_trial({lateral.stimuli(0).sites_mm(0)}, true, 5);
  const v1::Vec3& site = trial.sites_mm.at(0);
  const auto paced = run_to_end(make_simulation(
      kCoarseHeartScenario,
      {kEikonalOverride, "rhythm={block='left', sinus=true}",
       std::format("stimuli=[{{points_mm=[[{}, {}, {}]], start_ms=15}}]", site.x(), site.y(), site.z())}));
  CHECK(std::ranges::equal(
      trial.activation_ms, paced->compute_map(MapKind::kActivation),
      [](float a, float b) { return std::isnan(a) ? std::isnan(b) : std::abs(a + 10 - b) < 0.1; }));
  CHECK(trial.measurements.qrs_ms() == paced->compute_summary().ecg().qrs_ms());
  CHECK(trial.measurements.qrs_ms() < blocked->compute_summary().ecg().qrs_ms() - 20);
  CHECK(trials.run_trial({}, true, 0).measurements.qrs_ms() == blocked->compute_summary().ecg().qrs_ms());
}

TEST_CASE("eikonal and monodomain beats agree in a coarse heart") {
  compare_methods(kCoarseHeartScenario, {"duration_ms=220", "anatomy.spacing_mm=1.5", "rhythm.block=left"},
                  BeatExtent::kActivationOnly);
  compare_methods(kCoarseHeartScenario, {"anatomy.spacing_mm=1.5"}, BeatExtent::kWholeBeat);
}

TEST_CASE("eikonal and monodomain beats agree in a patient's heart" * doctest::test_suite("full_data")) {
  const auto file = testing::require_test_data("hearts/strocchi01/labels_0p5mm.nii.gz");
  const std::string patient = std::format(
      "duration_ms = 560\nanatomy = {{ file = '{}', spacing_mm = 0.5, labels = {{ lv_wall = 1, rv_wall = 2 "
      "}} }}",
      file.string());
  for (const char* rhythm : {"rhythm.block=none", "rhythm.block=left", "stimuli=[{site='rv_apex'}]"})
    compare_methods(patient, {rhythm}, BeatExtent::kWholeBeat);
}

}  // namespace
}  // namespace gheart::simulation::test
