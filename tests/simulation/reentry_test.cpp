#include <format>

#include "server/simulation/measurements/filaments.hpp"
#include "tests/simulation/helpers.hpp"

namespace gheart::simulation::test {
namespace {

/// The filaments of a synthetic wave. `compute_phase` gives the phase at a position, in cycles.
v1::FilamentSet find_synthetic_filaments(const std::string& size,
                                         const std::function<double(glm::dvec3)>& compute_phase) {
  const v1::Scenario scenario = parse_scenario("anatomy.slab_mm = " + size);
  const auto model = build_anatomy(scenario);
  std::vector<float> voltage_mv(model->get_grid()->get_slot_count());
  std::vector<float> activation_ms(voltage_mv.size());
  for (std::int64_t slot = 0; slot < model->get_grid()->get_slot_count(); ++slot) {
    const double phase = compute_phase(get_cell_position(*model->get_grid(), slot));
    const double time_since_activation_ms = 90 * (phase - std::floor(phase));
    voltage_mv[slot] = time_since_activation_ms < 60 ? 10 : -80;
    activation_ms[slot] = static_cast<float>(1000 - time_since_activation_ms);
  }
  return find_filaments(*model, TissueMap(scenario, *model), 1000, voltage_mv, activation_ms);
}

double compute_angle_in_turns(double x, double y) { return std::atan2(y, x) / glm::radians(360.0); }

TEST_CASE("synthetic spirals, scrolls and rings have the expected filaments, and plane waves have none") {
  CHECK(find_synthetic_filaments("[20, 20, 2]", [](glm::dvec3 p) { return (p.x + p.y) / 9; })
            .filaments()
            .empty());
  const v1::FilamentSet spiral_pair = find_synthetic_filaments("[20, 20, 0]", [](glm::dvec3 p) {
    return compute_angle_in_turns(p.x - 5.2, p.y - 7.3) - compute_angle_in_turns(p.x - 14.2, p.y - 11.3);
  });
  REQUIRE(spiral_pair.filaments_size() == 2);
  CHECK(glm::distance(to_point(spiral_pair.filaments(0).center_mm()), {5.2, 7.3, 0}) < 0.8);
  CHECK(glm::distance(to_point(spiral_pair.filaments(1).center_mm()), {14.2, 11.3, 0}) < 0.8);
  const v1::FilamentSet scroll = find_synthetic_filaments(
      "[10, 8, 10]", [](glm::dvec3 p) { return compute_angle_in_turns(p.x - 5.2, p.z - 4.3); });
  REQUIRE(scroll.filaments_size() == 1);
  CHECK(scroll.filaments(0).length_mm() == doctest::Approx(8));
  const v1::FilamentSet ring = find_synthetic_filaments("[20, 20, 6]", [](glm::dvec3 p) {
    return compute_angle_in_turns(std::hypot(p.x - 10.1, p.y - 10.2) - 6, p.z - 3.2);
  });
  REQUIRE(ring.filaments_size() == 1);
  CHECK(compute_relative_error(ring.filaments(0).length_mm(), 6 * glm::radians(360.0)) < 0.1);
}

TEST_CASE("the Niederer example activates within 2.5 ms of the converged times") {
  const v1::Summary summary = run_to_end(make_example_simulation("niederer.toml"))->compute_summary();
  CHECK(std::abs(get_probe_activation_ms(summary, "centre") - 19.5) < 2.5);
  CHECK(std::abs(get_probe_activation_ms(summary, "far") - 42.1) < 2.5);
  CHECK(summary.cells() == 81 * 29 * 13);
  CHECK(summary.activated_fraction() == 1);
}

TEST_CASE("tachycardia around the scar is sustained, and the ablation line terminates it") {
  const auto ablated = make_example_simulation("scar_tachycardia.toml");
  const double lesion_ms = ablated->get_scenario().events(0).at_ms();
  ablated->advance_to(lesion_ms - 1);
  const v1::Summary summary_before_lesion = ablated->compute_summary();
  CHECK(summary_before_lesion.reentry().sustained());
  const int last_beat_index = count_probe_beats(summary_before_lesion, "outside") - 1;
  REQUIRE(last_beat_index >= 4);
  const double cycle_ms = get_probe_activation_ms(summary_before_lesion, "outside", last_beat_index) -
                          get_probe_activation_ms(summary_before_lesion, "outside", last_beat_index - 1);
  CHECK(compute_relative_error(summary_before_lesion.reentry().cycle_ms(), cycle_ms) < 0.05);
  MESSAGE(std::format("cycle {:.0f} ms", summary_before_lesion.reentry().cycle_ms()));

  auto untreated = make_example_simulation("scar_tachycardia.toml", {"events=[]"});
  untreated->restore_checkpoint(ablated->save_checkpoint());
  CHECK(run_to_end(std::move(untreated))->compute_summary().reentry().sustained());
  ablated->advance_to(ablated->get_scenario().duration_ms());
  CHECK(ablated->compute_summary().reentry().detected());
  CHECK_FALSE(ablated->compute_summary().reentry().sustained());
  CHECK(ablated->is_quiescent());
}

TEST_SUITE("full") {
  TEST_CASE("the TNNP 2004 spiral has one tip, and a period within 7% of 265 ms") {
    const auto simulation = run_to_end(make_example_simulation("spiral.toml"));
    const v1::Reentry reentry = simulation->compute_summary().reentry();
    MESSAGE(std::format("period {:.1f} ms", reentry.cycle_ms()));
    CHECK(reentry.sustained());
    CHECK(compute_relative_error(reentry.cycle_ms(), 265) < 0.07);
    const auto& filament_sets = simulation->get_filaments();
    const auto single_tip_count = std::count_if(filament_sets.begin(), filament_sets.end(),
                                                [](const auto& set) { return set.filaments_size() == 1; });
    CHECK(single_tip_count > 0.9 * (simulation->get_time_ms() - filament_sets[0].time_ms()) / 10);
  }

  TEST_CASE("steep restitution causes TP06 spiral breakup, and the default parameter set does not") {
    // The motion is chaotic, so only its statistics are checked.
    const auto measure_breakup_fraction = [](const Overrides& overrides) {
      const auto simulation = run_to_end(make_example_simulation("spiral_breakup.toml", overrides));
      const auto& filament_sets = simulation->get_filaments();
      const auto breakup_count = std::count_if(filament_sets.begin(), filament_sets.end(),
                                               [](const auto& set) { return set.filaments_size() >= 3; });
      const v1::Reentry reentry = simulation->compute_summary().reentry();
      CHECK(reentry.sustained());
      MESSAGE(std::format("up to {} tips; 3 or more at {} of {} times", reentry.most_filaments(),
                          breakup_count, filament_sets.size()));
      return static_cast<double>(breakup_count) / filament_sets.size();
    };
    CHECK(measure_breakup_fraction({}) > 0.2);
    CHECK(measure_breakup_fraction({"tissue.restitution_slope=1.1"}) < 0.03);
  }
}

}  // namespace
}  // namespace gheart::simulation::test
