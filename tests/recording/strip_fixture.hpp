#pragma once

#include <doctest/doctest.h>

#include <cstring>
#include <string>
#include <vector>

#include "server/recording/format/records.hpp"
#include "server/recording/reader.hpp"
#include "server/recording/run.hpp"
#include "server/simulation/scenario.hpp"
#include "tests/support/paths.hpp"

/// A small strip of tissue shared by the recording tests.
namespace gheart::recording {

inline constexpr std::string_view kStripScenario = R"(
duration_ms = 400
[anatomy]
slab_mm = [7.5, 3.5, 0.5]
spacing_mm = 0.5
[tissue]
prepace_beats = 0
[[stimuli]]
box_mm = [[0, 0, 0], [1.5, 3.5, 0.5]]
start_ms = 20
duration_ms = 4
period_ms = 360
count = 2
[[probes]]
name = "far"
position_mm = [7.5, 3.5, 0.5]
[[electrograms]]
name = "above"
position_mm = [4, 2, 3]
)";

inline v1::Scenario make_strip_scenario(const std::vector<std::string>& overrides = {}) {
  return simulation::parse_scenario(kStripScenario, "strip", overrides);
}

inline RunOptions make_resume_options() {
  return {.simulation = {.device = Device::kCpu, .thread_count = 1}, .resume = true};
}

inline void record_run(const v1::Scenario& scenario, const std::filesystem::path& directory,
                       const RunHooks& hooks = {}) {
  Run(scenario, directory, make_resume_options()).execute(hooks);
}

inline RunHooks make_stop_hooks(double time_ms) {
  return {.should_continue = [time_ms](const simulation::Simulation& current) {
    return current.get_time_ms() < time_ms;
  }};
}

inline void flip_bit(const std::filesystem::path& file, std::size_t bit_index) {
  std::string bytes = read_file(file);
  bytes[bit_index / 8 % bytes.size()] ^= static_cast<char>(1 << bit_index % 8);
  write_file(file, bytes);
}

/// Checks that the last checkpoint's state, the traces, the maps and every frame in `actual_directory` are
/// bitwise equal to those in `expected_directory`.
inline void check_same_result(const std::filesystem::path& expected_directory,
                              const std::filesystem::path& actual_directory) {
  const RunPaths expected_paths{expected_directory};
  const RunPaths actual_paths{actual_directory};
  const auto read_last_state = [](const RunPaths& paths) {
    return read_checkpoint(paths.get_checkpoint_path(paths.scan_checkpoints().at(0))).solver.fetch_all();
  };
  const SolverState expected = read_last_state(expected_paths);
  const SolverState actual = read_last_state(actual_paths);
  CHECK(actual.step == expected.step);
  REQUIRE_FALSE(expected.arrays.empty());
  for (const auto& entry : expected.arrays) {
    INFO(entry.first);
    REQUIRE(actual.arrays.at(entry.first).size() == entry.second.size());
    CHECK(std::memcmp(entry.second.data(), actual.arrays.at(entry.first).data(),
                      entry.second.size() * sizeof(float)) == 0);
  }
  for (const char* name :
       {"probes.csv", "electrograms.csv", "activation.nii.gz", "apd90.nii.gz", "data/maps.bin"}) {
    INFO(std::string(name));
    CHECK(bool{read_file(expected_directory / name) == read_file(actual_directory / name)});
  }
  const FrameRange frames = RunReader(actual_directory).get_frame_range();
  REQUIRE_FALSE(frames.empty());
  CHECK(frames.end == RunReader(expected_directory).get_frame_range().end);
  for (std::int64_t frame_index = frames.first; frame_index < frames.end; ++frame_index)
    REQUIRE(bool{read_file(expected_paths.get_frame_path(frame_index)) ==
                 read_file(actual_paths.get_frame_path(frame_index))});
}

}  // namespace gheart::recording
