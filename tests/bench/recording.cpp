// Records one sinus beat of the built-in heart, and prints the size and CPU time of its frames:
//
//   cmake --build build-dev --target bench_recording
//   build-dev/bin/bench_recording OUTPUT_DIRECTORY [KEY=VALUE]...

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <print>

#include "server/recording/format/records.hpp"
#include "server/recording/reader.hpp"
#include "server/recording/run.hpp"
#include "server/simulation/scenario.hpp"

namespace {

using namespace gheart;

double get_thread_cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

template <class Work>
double measure_cpu_seconds(Work work) {
  const double start_s = get_thread_cpu_seconds();
  work();
  return get_thread_cpu_seconds() - start_s;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const std::filesystem::path directory = argv[1];
  const v1::Scenario scenario =
      simulation::parse_scenario("duration_ms = 500", "bench", {argv + 2, argv + argc});
  // A single solver thread, so that the thread's CPU time is the solver's total.
  recording::Run run(scenario, directory, {.simulation = {.thread_count = 1}});
  const simulation::Simulation& simulation = run.get_simulation();
  const BrickGrid& grid = simulation.get_grid();

  // The hook captures and writes each frame again, to time the work that the run splits over two threads and
  // to compare the stored frame with the exact snapshot.
  double snapshot_s = 0;
  double write_s = 0;
  double verification_s = 0;
  double stepping_s = 0;
  float max_error_mv = 0;
  const double start_s = get_thread_cpu_seconds();
  run.execute({.on_frame = [&](std::int64_t, const auto& exact_snapshot) {
    stepping_s = get_thread_cpu_seconds() - start_s - verification_s;
    verification_s += measure_cpu_seconds([&] {
      snapshot_s += measure_cpu_seconds([&] { simulation.take_snapshot(); });
      write_s += measure_cpu_seconds(
          [&] { recording::write_frame(directory / "trial.bin", grid, *exact_snapshot); });
      const auto stored_snapshot = recording::read_frame(directory / "trial.bin", grid);
      for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
        if (grid.is_tissue(slot))
          max_error_mv = std::max(
              max_error_mv, std::abs(stored_snapshot->voltage_mv[slot] - exact_snapshot->voltage_mv[slot]));
    });
  }});
  const double finalisation_s = get_thread_cpu_seconds() - start_s - verification_s - stepping_s;

  const recording::RunReader reader(directory);
  const auto cell_count = static_cast<double>(grid.get_cell_count());
  const auto frame_count = static_cast<double>(reader.get_frame_range().get_frame_count());
  double total_bytes = 0;
  double max_read_s = 0;
  for (std::int64_t frame_index = 0; frame_index < reader.get_frame_range().end; ++frame_index) {
    total_bytes +=
        static_cast<double>(std::filesystem::file_size(reader.get_paths().get_frame_path(frame_index)));
    max_read_s = std::max(max_read_s, measure_cpu_seconds([&] { reader.read_frame_snapshot(frame_index); }));
  }
  std::print("{} cells, {} frames; times are CPU times\n", grid.get_cell_count(), frame_count);
  std::print("largest error        {:.4f} mV\n", max_error_mv);
  std::print("bytes a cell a frame {:.3f}\n", total_bytes / cell_count / frame_count);
  std::print("slowest frame opens  {:.1f} ms, or {:.1f} ms a million cells\n", 1e3 * max_read_s,
             1e9 * max_read_s / cell_count);
  std::print("solver's thread      {:.1f} s, of which snapshots {:.2f}%\n", stepping_s,
             100 * snapshot_s / stepping_s);
  std::print("writer's thread      {:.1f} ms a frame, {:.2f}% of the solver's time\n",
             1e3 * write_s / frame_count, 100 * write_s / stepping_s);
  std::print("results at the end   {:.1f} s\n", finalisation_s);
}
