// The markers and maps that a run shows at a given time.
#include "server/scenes/run_scene_data.hpp"

#include <doctest/doctest.h>

#include "server/recording/run.hpp"
#include "server/simulation/scenario.hpp"
#include "tests/support/paths.hpp"

namespace gheart::scenes {
namespace {

constexpr std::string_view kLesionScenario = R"(
duration_ms = 6
anatomy = { slab_mm = [12, 8, 0], spacing_mm = 0.5 }
tissue.prepace_beats = 0
record = { every_ms = 1, filaments_every_ms = 5 }
stimuli = [{ box_mm = [[0, 0, 0], [2, 8, 0]] }]
probes = [{ position_mm = [1, 1, 0] }]
regions = [{ kind = "lesion", points_mm = [[6, 1, 0]], radius_mm = 1 },
           { kind = "scar", points_mm = [[6, 7, 0]], radius_mm = 1 }]
events = [{ at_ms = 4, region = { kind = "lesion", line_mm = [[10, 1, 0], [10, 5, 0]], radius_mm = 1 } },
          { at_ms = 2.1, region = { kind = "lesion", points_mm = [[8, 4, 0]], radius_mm = 1 } }]
)";

TEST_CASE("a recorded run shows each lesion from its start time on, and only the requested maps") {
  const gheart::testing::TemporaryDirectory directory;
  recording::Run(simulation::parse_scenario(kLesionScenario), directory / "run",
                 {.simulation = {.device = Device::kCpu, .thread_count = 1}})
      .execute({});
  const RunSceneData data =
      RunSceneData::read_run(recording::RunReader(directory / "run"), {"voltage", "apd"});
  const auto count_lesions = [&](double time_ms) { return data.make_heart_state(time_ms).lesions.size(); };
  CHECK(count_lesions(0) == 1);
  CHECK(count_lesions(2) == 1);
  // This product is the largest double below 2.1.
  CHECK(count_lesions(3 * 0.7) == 2);
  CHECK(count_lesions(3.99) == 2);
  CHECK(count_lesions(4) == 3);
  CHECK(data.make_heart_state(2, 2.5).lesions.size() == 2);

  const HeartState state = data.make_heart_state(6);
  REQUIRE(state.lesions.size() == 3);
  CHECK(bool{state.lesions.back().path_mm == Polyline{{10, 1, 0}, {10, 5, 0}}});
  CHECK(bool{state.probes_mm == Polyline{{1, 1, 0}}});
  CHECK(state.maps.size() == 1);
  CHECK(state.maps.contains("apd"));
}

TEST_CASE("a filament set is visible for one sampling interval") {
  RunSceneData data(simulation::parse_scenario(kLesionScenario));
  v1::FilamentSet set;
  set.set_time_ms(10);
  set.add_filaments()->mutable_points_mm()->Resize(6, 1);
  data.add_filament_set(set);
  for (const double time_ms : {9.9, 15.0}) CHECK(data.make_heart_state(time_ms).filaments_mm.empty());
  for (const double time_ms : {10.0, 14.9})
    CHECK(data.make_heart_state(time_ms).filaments_mm.at(0).size() == 2);
}

}  // namespace
}  // namespace gheart::scenes
