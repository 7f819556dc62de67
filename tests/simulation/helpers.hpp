#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "server/anatomy/model.hpp"
#include "server/simulation/scenario.hpp"
#include "server/simulation/simulation.hpp"
#include "tests/support/paths.hpp"

namespace gheart::simulation::test {

using Overrides = std::vector<std::string>;

/// One thread, because tests run in parallel and most grids are small.
inline const SimulationOptions kSingleThreadOptions{.device = Device::kCpu, .thread_count = 1};

/// A 20 mm cable with a stimulus at x = 0, and probes at 5 and 15 mm.
inline const std::string kCableScenario = R"(
duration_ms = 60
anatomy = { slab_mm = [20, 0, 0], spacing_mm = 0.25 }
tissue.prepace_beats = 5
stimuli = [{ box_mm = [[0, 0, 0], [1, 0, 0]] }]
probes = [{ name = "near", position_mm = [5, 0, 0] }, { name = "far", position_mm = [15, 0, 0] }]
)";

inline std::unique_ptr<Simulation> make_simulation(const std::string& text, const Overrides& overrides = {}) {
  return std::make_unique<Simulation>(parse_scenario(text, "test.toml", overrides), kSingleThreadOptions);
}

inline std::unique_ptr<Simulation> run_to_end(std::unique_ptr<Simulation> simulation) {
  simulation->advance_to(simulation->get_scenario().duration_ms());
  return simulation;
}

inline v1::Summary run_scenario(const std::string& text, const Overrides& overrides = {}) {
  return run_to_end(make_simulation(text, overrides))->compute_summary();
}

inline std::unique_ptr<Simulation> make_example_simulation(const std::string& name,
                                                           const Overrides& overrides = {}) {
  return std::make_unique<Simulation>(
      load_scenario(testing::get_source_directory() / "examples" / name, overrides));
}

inline v1::Event parse_test_event(const std::string& text) {
  v1::Event parsed;
  settings::read_toml(text, "event", parsed);
  return parsed;
}

/// The message of the InputError that `work` throws.
template <class Work>
std::string capture_input_error(const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no InputError was thrown";
}

inline std::string capture_scenario_error(const std::string& text, const Overrides& overrides = {}) {
  return capture_input_error([&] { make_simulation(text, overrides); });
}

inline bool has_warning(const v1::Summary& summary, const std::string& substring) {
  return std::any_of(summary.warnings().begin(), summary.warnings().end(), [&](const std::string& warning) {
    return warning.find(substring) != std::string::npos;
  });
}

inline int count_probe_beats(const v1::Summary& summary, const std::string& probe) {
  return summary.probes().at(probe).activation_ms_size();
}

inline double get_probe_activation_ms(const v1::Summary& summary, const std::string& probe,
                                      int beat_index = 0) {
  REQUIRE(count_probe_beats(summary, probe) > beat_index);
  return summary.probes().at(probe).activation_ms(beat_index);
}

inline double get_probe_apd90_ms(const v1::Summary& summary, const std::string& probe, int beat_index = 0) {
  REQUIRE(count_probe_beats(summary, probe) > beat_index);
  REQUIRE(summary.probes().at(probe).apd90_ms(beat_index).has_number_value());
  return summary.probes().at(probe).apd90_ms(beat_index).number_value();
}

/// The velocity in m/s between the probes "near" and "far", which are 10 mm apart.
inline double compute_cable_velocity(const v1::Summary& summary) {
  return 10 / (get_probe_activation_ms(summary, "far") - get_probe_activation_ms(summary, "near"));
}

inline double compute_relative_error(double value, double expected) { return std::abs(value / expected - 1); }

inline std::filesystem::path write_file(const std::filesystem::path& path, const std::string& text) {
  std::ofstream(path, std::ios::binary) << text;
  return path;
}

}  // namespace gheart::simulation::test
