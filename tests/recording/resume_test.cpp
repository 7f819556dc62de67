#include <doctest/doctest.h>

#include <fstream>
#include <random>

#include "server/base/directory_lock.hpp"
#include "server/recording/inputs.hpp"
#include "tests/recording/strip_fixture.hpp"

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;
using testing::TemporaryDirectory;
using namespace std::chrono_literals;

/// The directory of an uninterrupted run of the strip scenario.
fs::path get_reference_run() {
  static const TemporaryDirectory scratch;
  record_run(make_strip_scenario(), scratch / "whole");
  return scratch / "whole";
}

TEST_CASE("a resumed run equals an uninterrupted run, also when split during a stimulus or between frames") {
  for (const char* first_duration :
       {"duration_ms=137", "duration_ms=22", "duration_ms=381.3", "duration_ms=200"}) {
    INFO(std::string(first_duration));
    const TemporaryDirectory scratch;
    record_run(make_strip_scenario({first_duration}), scratch.get_path());
    record_run(make_strip_scenario(), scratch.get_path());
    check_same_result(get_reference_run(), scratch.get_path());
    CHECK(RunReader(scratch.get_path()).get_frame_range() == FrameRange{0, 81, 5});
    CHECK(RunReader(scratch.get_path()).read_summary()->probes().at("far").activation_ms_size() == 2);
  }
}

TEST_CASE("repeated stops and resumes, with varying thread counts, do not change the result") {
  const TemporaryDirectory scratch;
  std::mt19937 generator(3);
  for (double time_ms = 0; time_ms < 400; time_ms += static_cast<double>(generator() % 1200) / 10) {
    RunOptions options = make_resume_options();
    options.simulation.thread_count = time_ms > 350 ? 2 : 1;
    Run run(make_strip_scenario(), scratch.get_path(), options);
    run.execute(make_stop_hooks(time_ms));
    CHECK(RunReader(scratch.get_path()).get_manifest().state() ==
          (run.is_finished() ? v1::RunManifest::FINISHED : v1::RunManifest::STOPPED));
  }
  record_run(make_strip_scenario(), scratch.get_path());
  check_same_result(get_reference_run(), scratch.get_path());
}

TEST_CASE("the last two checkpoints are retained, and a corrupt checkpoint is skipped") {
  const TemporaryDirectory scratch;
  const RunPaths layout{scratch.get_path()};
  record_run(make_strip_scenario({"duration_ms=300", "record.checkpoint_every_ms=70"}), layout.root);
  REQUIRE(layout.scan_checkpoints() == std::vector<double>{300, 280});
  flip_bit(layout.get_checkpoint_path(300), 5000);
  Run run(make_strip_scenario(), layout.root, make_resume_options());
  CHECK(run.get_simulation().get_time_ms() == 280);
  CHECK(run.get_warnings().at(0).find("checkpoint-00000300.0000.bin is corrupt") == 0);
  run.execute();
  check_same_result(get_reference_run(), layout.root);
}

TEST_CASE("checkpoints default to a wall-clock interval, and an interval of 0 disables them") {
  const TemporaryDirectory scratch;
  Run run(make_strip_scenario({"duration_ms=30", "record.checkpoint_every_s=0.01"}), scratch / "clock",
          make_resume_options());
  run.execute({.on_frame = [](const auto&...) { std::this_thread::sleep_for(11ms); }});
  CHECK(RunPaths{scratch / "clock"}.scan_checkpoints().size() == 2);

  record_run(make_strip_scenario({"duration_ms=30", "record.checkpoint_every_ms=0"}), scratch / "off");
  CHECK(RunPaths{scratch / "off"}.scan_checkpoints().empty());
  record_run(make_strip_scenario(), scratch / "off");
  check_same_result(get_reference_run(), scratch / "off");
}

TEST_CASE("a checkpoint can be resumed on another back end") {
  const TemporaryDirectory scratch;
  record_run(make_strip_scenario({"duration_ms=23"}), scratch.get_path());
  RunOptions options = make_resume_options();
  options.simulation.device = Device::kReference;
  Run(make_strip_scenario({"duration_ms=45"}), scratch.get_path(), options).execute();
  record_run(make_strip_scenario(), scratch.get_path());
  const auto migrated_probe = RunReader(scratch.get_path()).read_summary()->probes().at("far");
  const auto reference_probe = RunReader(get_reference_run()).read_summary()->probes().at("far");
  CHECK(std::abs(migrated_probe.activation_ms(0) - reference_probe.activation_ms(0)) < 0.05);
  CHECK(std::abs(migrated_probe.apd90_ms(0).number_value() - reference_probe.apd90_ms(0).number_value()) <
        0.5);
}

TEST_CASE("changed inputs are rejected by key, and an existing run is never overwritten") {
  const fs::path directory = get_reference_run();
  const std::string original_manifest = read_file(directory / "run.json");
  CHECK_THROWS_WITH_AS(record_run(make_strip_scenario({"stimuli[0].start_ms=21"}), directory),
                       Contains("stimuli[0].start_ms"), ChangedInputsError);
  CHECK_THROWS_WITH_AS(record_run(make_strip_scenario({"record.every_ms=1"}), directory),
                       Contains("every_ms"), ChangedInputsError);
  CHECK_THROWS_WITH_AS(record_run(make_strip_scenario({"fibres.direction=[0,1,0]"}), directory),
                       Contains("fibres"), ChangedInputsError);
  CHECK_THROWS_WITH_AS(Run(make_strip_scenario(), directory), Contains("--resume"), InputError);
  CHECK(Run(make_strip_scenario({"name=Another", "view.beta=0.1", "duration_ms=100"}), directory,
            make_resume_options())
            .is_finished());
  CHECK(read_file(directory / "run.json") == original_manifest);

  const TemporaryDirectory scratch;
  write_file(scratch / "scenario.toml", "mine");
  CHECK_THROWS_WITH_AS(record_run(make_strip_scenario(), scratch.get_path()), Contains("scenario.toml"),
                       InputError);
  CHECK(read_file(scratch / "scenario.toml") == "mine");
}

TEST_CASE("a locked directory is rejected, and a stale lock from another node is replaced") {
  const TemporaryDirectory scratch;
  {
    const Run lock_owner(make_strip_scenario(), scratch.get_path(), make_resume_options());
    CHECK(RunReader(scratch.get_path()).is_being_written());
    CHECK_THROWS_WITH_AS(record_run(make_strip_scenario(), scratch.get_path()), Contains("another process"),
                         InputError);
  }
  CHECK(!RunReader(scratch.get_path()).is_being_written());

  const fs::path lock_path = scratch / "lock";
  std::ofstream(lock_path) << "another-node 4321\n";
  {
    const std::jthread heartbeat_thread([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(20ms))
        fs::last_write_time(lock_path, fs::file_time_type::clock::now());
    });
    CHECK_THROWS_WITH_AS(DirectoryLock(scratch.get_path()), Contains("another-node"), InputError);
  }
  CHECK_NOTHROW(DirectoryLock(scratch.get_path(), 200ms));
  std::ofstream(lock_path) << "another-node 4321\n";
  fs::last_write_time(lock_path, fs::file_time_type::clock::now() - 1h);
  record_run(make_strip_scenario(), scratch.get_path());
  check_same_result(get_reference_run(), scratch.get_path());
}

TEST_CASE("a branch equals a full run of its scenario, and survives deletion of its parent run") {
  const TemporaryDirectory scratch;
  const std::string start_override = "start.run=" + (scratch / "trunk").string();
  record_run(make_strip_scenario({"duration_ms=137", "stimuli[0].period_ms=900"}), scratch / "trunk");
  CHECK_THROWS_WITH_AS(record_run(make_strip_scenario({start_override, "start.time_ms=50"}), scratch / "bad"),
                       Contains("137"), InputError);
  CHECK_THROWS_WITH_AS(record_run(make_strip_scenario({start_override, "duration_ms=100"}), scratch / "bad"),
                       Contains("duration_ms"), InputError);
  CHECK_THROWS_WITH_AS(
      record_run(make_strip_scenario({start_override, "anatomy.spacing_mm=0.25"}), scratch / "bad"),
      Contains("anatomy"), InputError);
  CHECK(!fs::exists(scratch / "bad"));

  record_run(make_strip_scenario({start_override, "drugs[0]={name='dofetilide', dose_nmol_per_l=50}"}),
             scratch / "drug");
  {
    const Run unexecuted_run(make_strip_scenario({start_override}), scratch / "branch",
                             make_resume_options());
  }
  fs::remove_all(scratch / "trunk");
  record_run(make_strip_scenario({start_override}), scratch / "branch");
  check_same_result(get_reference_run(), scratch / "branch");
  CHECK(RunReader(scratch / "branch").get_frame_range().first == 28);
  const auto read_apd_ms = [](const fs::path& run) {
    return RunReader(run).read_summary()->probes().at("far").apd90_ms(0).number_value();
  };
  CHECK(read_apd_ms(scratch / "drug") > read_apd_ms(scratch / "branch") + 5);
}

TEST_CASE("steering events survive a crash before the first checkpoint, and the steering log replays") {
  const TemporaryDirectory scratch;
  v1::Event drug;
  drug.mutable_drug()->set_name("dofetilide");
  drug.mutable_drug()->set_dose_nmol_per_l(50);
  const auto make_steering_hooks = [&](double crash_ms) {
    return RunHooks{.should_continue = [&drug, crash_ms](simulation::Simulation& current) {
      if (current.get_time_ms() == 100) current.apply_steering(drug);
      if (current.get_time_ms() > crash_ms) throw std::runtime_error("crash");
      return true;
    }};
  };
  record_run(make_strip_scenario(), scratch / "steered", make_steering_hooks(1e9));
  CHECK(read_file(scratch / "steered/probes.csv") != read_file(get_reference_run() / "probes.csv"));
  CHECK_THROWS_WITH(record_run(make_strip_scenario(), scratch / "crashed", make_steering_hooks(150)),
                    "crash");
  record_run(make_strip_scenario(), scratch / "crashed");
  check_same_result(scratch / "steered", scratch / "crashed");
  record_run(simulation::load_scenario(scratch / "steered/replay.toml"), scratch / "replayed");
  check_same_result(scratch / "steered", scratch / "replayed");
}

}  // namespace
}  // namespace gheart::recording
