#include <google/protobuf/util/message_differencer.h>

#include <cstring>
#include <random>

#include "tests/simulation/helpers.hpp"

namespace gheart::simulation::test {
namespace {

const std::string kSteeredSheetScenario = R"(
duration_ms = 700
anatomy.slab_mm = [16, 8, 0]
tissue.prepace_beats = 3
stimuli = [{ box_mm = [[0, 0, 0], [1, 8, 0]], start_ms = 0.7 },
           { box_mm = [[0, 0, 0], [3, 3, 0]], trigger = { position_mm = [15, 4, 0], delay_ms = 25.3 } }]
probes = [{ name = "far", position_mm = [15, 4, 0] }]
electrograms = [{ position_mm = [8, 4, 2] }]
events = [{ at_ms = 90.3, drug = { name = "dofetilide", dose_nmol_per_l = 1 } }]
)";

const std::vector<std::pair<double, std::string>> kSteeringEvents{
    {0, "probe.position_mm = [2, 2, 0]"},
    {10.4, "region = { kind = 'lesion', line_mm = [[9, 0, 0], [10, 5, 0]], radius_mm = 0.6 }"},
    {90.3, "drug = { name = 'dofetilide', dose_nmol_per_l = 4 }"},
    {120, "region = { kind = 'ischemia', sphere_mm = { center = [4, 8, 0], radius = 2 }, border_mm = 2 }"},
    {120, "probe = { name = 'late', position_mm = [4, 8, 0] }"},
    {560.5, "stimulus.points_mm = [15, 7, 0]"},
};

/// Applies the events of `kSteeringEvents` in [from_ms, to_ms), and advances to `to_ms`.
void apply_steering_events(Simulation& simulation, double from_ms, double to_ms) {
  for (const auto& [time_ms, change] : kSteeringEvents) {
    if (time_ms < from_ms || time_ms >= to_ms) continue;
    simulation.advance_to(time_ms);
    simulation.apply_steering(parse_test_event(change));
  }
  simulation.advance_to(to_ms);
}

void check_identical(const Simulation& expected, const Simulation& actual) {
  const auto are_bitwise_equal = [](const std::vector<float>& a, const std::vector<float>& b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0;
  };
  CHECK(are_bitwise_equal(expected.take_snapshot()->voltage_mv, actual.take_snapshot()->voltage_mv));
  CHECK(are_bitwise_equal(expected.compute_map(MapKind::kApd90), actual.compute_map(MapKind::kApd90)));
  CHECK((expected.get_traces().SerializeAsString() == actual.get_traces().SerializeAsString()));
  google::protobuf::util::MessageDifferencer differencer;
  std::string differences;
  differencer.ReportDifferencesToString(&differences);
  for (const char* timing_field : {"solve_seconds", "measure_seconds"})
    differencer.IgnoreField(v1::Summary::descriptor()->FindFieldByName(timing_field));
  const bool are_summaries_equal = differencer.Compare(expected.compute_summary(), actual.compute_summary());
  CHECK_MESSAGE(are_summaries_equal, differences);
}

TEST_CASE("a steering log serialised to TOML replays to the same result") {
  const auto live = make_simulation(kSteeredSheetScenario);
  apply_steering_events(*live, 0, 700);
  v1::Scenario scenario = live->get_scenario();
  REQUIRE(live->get_steering_log().size() == kSteeringEvents.size());
  for (const v1::Event& logged_event : live->get_steering_log()) {
    CHECK(static_cast<double>(logged_event.step()) ==
          doctest::Approx(logged_event.at_ms() * live->get_solver().get_steps_per_ms()));
    *scenario.add_events() = logged_event;
  }
  check_identical(*live, *run_to_end(make_simulation(settings::to_toml(scenario))));
  const v1::Summary summary = live->compute_summary();
  CHECK(summary.stimuli_size() == 3);
  CHECK(summary.stimuli(1).captured());
  CHECK(std::isnan(live->get_traces().probes(2).values_mv(100)));
  CHECK(std::isfinite(live->get_traces().probes(2).values_mv(121)));
  CHECK(get_probe_activation_ms(summary, "far") >
        get_probe_activation_ms(run_scenario(kSteeredSheetScenario), "far") + 1);
}

TEST_CASE("a steered run saved and restored at any time gives the same result") {
  const auto uninterrupted = make_simulation(kSteeredSheetScenario);
  apply_steering_events(*uninterrupted, 0, 700);
  std::mt19937 random(2);
  std::vector<double> splits_ms{0, 1.5, 90.3, 120, 137, 561};
  for (int i = 0; i < 3; ++i) splits_ms.push_back(std::uniform_real_distribution<double>(300, 420)(random));
  for (const double split_ms : splits_ms) {
    CAPTURE(split_ms);
    const auto first = make_simulation(kSteeredSheetScenario);
    apply_steering_events(*first, 0, split_ms);
    const auto second = make_simulation(kSteeredSheetScenario);
    second->restore_checkpoint(first->save_checkpoint());
    apply_steering_events(*second, split_ms, 700);
    check_identical(*uninterrupted, *second);
  }
}

TEST_CASE("a rejected steering event leaves the simulation unchanged") {
  const auto steered = make_simulation(kSteeredSheetScenario, {"duration_ms=40"});
  steered->advance_to(5);
  for (const std::string change :
       {"", "stimulus.points_mm = [90, 0, 0]", "region.model = 'minimal'", "region.scale.g_nal = 2",
        "region = { kind = 'lesion', points_mm = [[8, 4, 0], [90, 0, 0]] }", "drug.dose_nmol_per_l = 2",
        "region = { kind = 'scar', severity = 0.5 }", "probe = { name = 'far', position_mm = [1, 1, 0] }"})
    CHECK_THROWS_AS(steered->apply_steering(parse_test_event(change)), InputError);
  steered->advance_to(40);
  CHECK(steered->get_steering_log().empty());
  check_identical(*steered, *run_to_end(make_simulation(kSteeredSheetScenario, {"duration_ms=40"})));
}

TEST_CASE("a scenario with a different S2 resumed from a shared prefix equals its standalone run") {
  const auto prefix = make_simulation(kCableScenario, {"stimuli.0.extra_ms=400"});
  prefix->advance_to(300);
  const Overrides actual{"stimuli.0.extra_ms=350", "duration_ms=700"};
  auto branch = make_simulation(kCableScenario, actual);
  branch->restore_checkpoint(prefix->save_checkpoint());
  check_identical(*run_to_end(std::move(branch)), *run_to_end(make_simulation(kCableScenario, actual)));
}

}  // namespace
}  // namespace gheart::simulation::test
