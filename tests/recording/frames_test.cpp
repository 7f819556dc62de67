#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "server/anatomy/model.hpp"
#include "server/recording/frame_cache.hpp"
#include "tests/recording/strip_fixture.hpp"
#include "tests/support/max_error.hpp"

namespace gheart::recording {
namespace {

using testing::TemporaryDirectory;

double compute_max_difference(const BrickGrid& grid, const std::vector<float>& a,
                              const std::vector<float>& b) {
  double max_difference = 0;
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    if (grid.is_tissue(slot)) testing::update_max_error(max_difference, a[slot] - b[slot]);
  return max_difference;
}

TEST_CASE("frames store the solver's voltage within 0.05 mV, and calcium on request") {
  const TemporaryDirectory scratch;
  std::vector<std::shared_ptr<const simulation::Snapshot>> exact_snapshots;
  record_run(make_strip_scenario({"record.states=Ca_i_mM"}), scratch.get_path(),
             {.on_frame = [&](std::int64_t, const auto& snapshot) { exact_snapshots.push_back(snapshot); }});
  const RunReader run(scratch.get_path());
  REQUIRE(run.get_frame_range().get_frame_count() == std::ssize(exact_snapshots));
  for (std::int64_t frame_index = 0; frame_index < run.get_frame_range().end; ++frame_index) {
    const auto frame = run.read_frame_snapshot(frame_index);
    CHECK(frame->time_ms == 5.0 * static_cast<double>(frame_index));
    CHECK(compute_max_difference(*run.get_grid(), frame->voltage_mv,
                                 exact_snapshots[frame_index]->voltage_mv) <= 0.05F);
    // Calcium peaks near 1e-3 mM.
    CHECK(compute_max_difference(*run.get_grid(), frame->states.at("Ca_i_mM"),
                                 exact_snapshots[frame_index]->states.at("Ca_i_mM")) < 3e-7F);
  }
}

TEST_CASE("the frames of a beat average less than one byte per cell") {
  const TemporaryDirectory scratch;
  record_run(make_strip_scenario({"anatomy.slab_mm=[12,5,3]", "duration_ms=350"}), scratch.get_path());
  const RunReader run(scratch.get_path());
  std::uintmax_t total_bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(run.get_paths().get_frames_directory()))
    total_bytes += file.file_size();
  CHECK(total_bytes > 0);
  CHECK(static_cast<std::int64_t>(total_bytes) <
        run.get_frame_range().get_frame_count() * run.get_grid()->get_cell_count());
}

TEST_CASE("a reader sees new frames while the run is being written") {
  const TemporaryDirectory scratch;
  Run run(make_strip_scenario(), scratch.get_path(), make_resume_options());
  RunReader reader(scratch.get_path());
  CHECK(reader.get_frame_range().empty());
  CHECK(!reader.read_summary());
  run.execute({.should_continue = [&](const simulation::Simulation&) {
    const FrameRange reported_frames = run.get_frame_range();
    reader.refresh();
    CHECK(reader.get_frame_range().end >= reported_frames.end);
    if (!reader.get_frame_range().empty())
      CHECK_NOTHROW(reader.read_frame_snapshot(reader.get_frame_range().end - 1));
    return true;
  }});
  CHECK(reader.refresh());
  CHECK(!reader.refresh());
  CHECK(reader.get_frame_range().get_frame_count() == 81);
  CHECK(reader.read_traces().time_ms_size() == 401);
}

TEST_CASE("the frame cache prefetches at the playback stride, wraps around, and respects its capacity") {
  const TemporaryDirectory scratch;
  record_run(make_strip_scenario(), scratch.get_path());
  const auto reader = std::make_shared<RunReader>(scratch.get_path());
  const std::int64_t capacity_bytes = 10 * reader->get_grid()->get_slot_count() * std::int64_t{sizeof(float)};
  FrameCache cache(reader, capacity_bytes);
  const auto wait_until_cached = [&](std::int64_t frame_index) {
    for (int attempt = 0; attempt < 30000 && !cache.is_cached(frame_index); ++attempt)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return cache.is_cached(frame_index);
  };
  cache.get_frame(78, 2);
  CHECK(wait_until_cached(80));
  CHECK(wait_until_cached(1));
  cache.get_frame(40, -7);
  CHECK(wait_until_cached(33));
  for (std::int64_t frame_index = 0; frame_index < 81; ++frame_index) {
    CHECK(cache.get_frame(frame_index)->voltage_mv == reader->read_frame_snapshot(frame_index)->voltage_mv);
    CHECK(cache.get_cached_bytes() <= capacity_bytes);
  }
}

TEST_CASE("a bit flip in any file is reported by file name, and the other frames stay readable") {
  const TemporaryDirectory scratch;
  record_run(make_strip_scenario({"duration_ms=50"}), scratch.get_path());
  CHECK(RunReader(scratch.get_path()).verify_files().empty());
  int corrupted_file_count = 0;
  for (const auto& entry :
       std::vector(std::filesystem::recursive_directory_iterator(scratch.get_path()), {})) {
    const std::string name = entry.path().filename();
    if (!name.ends_with(".bin") && name != "run.json") continue;
    INFO(name);
    ++corrupted_file_count;
    flip_bit(entry.path(), 777);
    const auto reader = std::make_shared<RunReader>(scratch.get_path());
    const std::vector<std::string> errors = reader->verify_files();
    REQUIRE(errors.size() == 1);
    CHECK(errors[0].starts_with(name + " is corrupt"));
    REQUIRE(reader->get_frame_range().get_frame_count() == 11);
    FrameCache cache(reader);
    for (std::int64_t frame_index = 0; frame_index < 11; ++frame_index) {
      if (reader->get_paths().get_frame_path(frame_index) == entry.path())
        CHECK_THROWS_AS(cache.get_frame(frame_index), CorruptFileError);
      else
        CHECK_NOTHROW(cache.get_frame(frame_index));
    }
    flip_bit(entry.path(), 777);
  }
  // The 11 frames, and at least run.json.
  CHECK(corrupted_file_count > 11);
}

TEST_CASE("a quota evicts the oldest frames with a warning, except in a saved run") {
  const TemporaryDirectory scratch;
  RunOptions options = make_resume_options();
  options.quota_bytes = std::int64_t{20} * 4096;
  {
    Run live_run(make_strip_scenario(), scratch / "live", options);
    live_run.execute({.should_continue = [&](const simulation::Simulation& current) {
      if (current.get_time_ms() == 50) live_run.save_copy(scratch / "saved");
      CHECK(live_run.get_frame_range().get_frame_count() <= 20);
      return current.get_time_ms() < 200;
    }});
  }
  Run(make_strip_scenario(), scratch / "live", options).execute();
  const RunReader live_run(scratch / "live");
  CHECK(live_run.get_frame_range() == FrameRange{61, 81, 5});
  CHECK(live_run.get_paths().scan_frames().first == 61);
  CHECK(live_run.get_manifest().dropped_frames() == 61);
  CHECK(live_run.read_summary()->warnings().rbegin()->find("61 frames were dropped") != std::string::npos);

  CHECK(RunReader(scratch / "saved").verify_files().empty());
  CHECK(RunReader(scratch / "saved").get_frame_range() == FrameRange{0, 11, 5});
  Run(make_strip_scenario(), scratch / "saved", options).execute();
  CHECK(RunReader(scratch / "saved").get_frame_range() == FrameRange{0, 81, 5});
  check_same_result(scratch / "saved", scratch / "live");
}

TEST_CASE("a diverged run records its error and stays readable") {
  const TemporaryDirectory scratch;
  const RunHooks diverging_hooks{.should_continue = [](const simulation::Simulation& current) {
    if (current.get_time_ms() == 15) throw DivergenceError("V is not finite at 15 ms");
    return true;
  }};
  CHECK_THROWS_AS(record_run(make_strip_scenario(), scratch.get_path(), diverging_hooks), DivergenceError);
  const RunReader run(scratch.get_path());
  CHECK(run.get_manifest().state() == v1::RunManifest::FAILED);
  CHECK(describe_run(run).find("V is not finite") != std::string::npos);
  CHECK(run.get_frame_range().get_frame_count() == 4);
  CHECK(run.read_traces().time_ms_size() == 16);
  CHECK(run.verify_files().empty());
}

TEST_CASE("the stored run of format version 1 is readable") {
  const RunReader run(testing::get_source_directory() / "tests/recording/runs/format-1");
  CHECK(run.verify_files().empty());
  CHECK(run.get_manifest().format_version() == 1);
  CHECK(run.get_anatomy()->get_grid()->get_cell_count() == 128);
  CHECK(run.read_summary()->activated_fraction() == 1);
  const std::int64_t far_slot = run.get_grid()->find_cell({15, 3, 1});
  CHECK(run.read_map_values(simulation::MapKind::kActivation)[far_slot] ==
        doctest::Approx(run.read_summary()->probes().at("far").activation_ms(0)));
  REQUIRE(run.get_frame_range() == FrameRange{0, 5, 5});
  const v1::Traces traces = run.read_traces();
  for (int frame_index = 0; frame_index < 5; ++frame_index)
    CHECK(std::abs(run.read_frame_snapshot(frame_index)->voltage_mv[far_slot] -
                   traces.probes(0).values_mv(5 * frame_index)) <= 0.05F);
  CHECK(get_checkpoint_time_ms(read_checkpoint(run.get_paths().get_checkpoint_path(20))) == 20);
}

}  // namespace
}  // namespace gheart::recording
