// The method descriptors, and the pulse times that scheduling, estimates and sweeps share.
#include "server/simulation/methods/method.hpp"

#include <format>

#include "server/simulation/stimuli/pulse_train.hpp"
#include "tests/simulation/helpers.hpp"

namespace gheart::simulation::test {

TEST_CASE("the registered methods are the choices of solver.method, with its default first") {
  const auto& setting =
      v1::SolverSettings::descriptor()->FindFieldByName("method")->options().GetExtension(v1::setting);
  REQUIRE(setting.choices_size() == std::ssize(kMethods));
  for (int i = 0; i < setting.choices_size(); ++i)
    CHECK(setting.choices(i) == std::string(kMethods[i]->name));
  CHECK(&get_method(parse_scenario(kCableScenario)) == kMethods.front());
  v1::Scenario scenario;
  CHECK(&get_method(scenario) == kMethods.front());
  scenario.mutable_solver()->set_method("unknown");
  CHECK(capture_input_error([&] { get_method(scenario); }).contains("solver.method"));
}

TEST_CASE("every method conducts a beat, and provides each field that it declares") {
  for (const Method* method : kMethods) {
    INFO(std::string(method->name));
    const auto simulation = run_to_end(
        make_simulation(kCableScenario, {std::format("solver.method={}", method->name), "duration_ms=500"}));
    CHECK(&get_method(simulation->get_scenario()) == method);
    CHECK(simulation->compute_summary().activated_fraction() == 1);
    const std::int64_t slot = simulation->get_grid().find_cell({40, 0, 0});
    REQUIRE(slot >= 0);
    for (const Field field : method->fields) {
      std::vector<float> values(simulation->get_grid().get_slot_count(), NAN);
      simulation->get_solver().read_field(field, values);
      CHECK(std::isfinite(values[slot]));
    }
  }
}

TEST_CASE("extra pulses follow the end of a train, and a train without a count is unbounded") {
  v1::Stimulus stimulus;
  stimulus.set_start_ms(10);
  CHECK(get_pulse_time_ms(stimulus, 0) == 10);
  CHECK(get_pulse_time_ms(stimulus, 1) == kNoPulseMs);
  stimulus.set_period_ms(500);
  CHECK(get_pulse_time_ms(stimulus, 1000) == 500'010);
  stimulus.set_count(2);
  stimulus.add_extra_ms(300);
  stimulus.add_extra_ms(250);
  const std::array expected_ms{10.0, 510.0, 810.0, 1060.0, kNoPulseMs};
  for (int i = 0; i < std::ssize(expected_ms); ++i) {
    CHECK(get_pulse_time_ms(stimulus, i) == expected_ms[i]);
    CHECK(get_pulse_time_ms(stimulus, i, 17) == expected_ms[i] + 7);
  }
}

}  // namespace gheart::simulation::test
