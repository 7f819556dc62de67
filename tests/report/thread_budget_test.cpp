#include "kernels/core/thread_budget.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <future>
#include <set>

#include "server/recording/run.hpp"
#include "server/report/report.hpp"
#include "server/simulation/scenario.hpp"
#include "tests/support/paths.hpp"

namespace gheart::report {
namespace {

std::set<std::filesystem::path> list_process_threads() {
  return {std::filesystem::directory_iterator("/proc/self/task"), std::filesystem::directory_iterator()};
}

/// Records a run and writes its report on a new thread, and returns the size of that thread's OpenMP team.
/// OpenMP's workers persist until the thread that started them exits.
std::int64_t count_run_and_report_threads(int budget) {
  const testing::TemporaryDirectory directory;
  set_thread_budget(budget);
  const std::set<std::filesystem::path> previous_threads = list_process_threads();
  auto count = std::async(std::launch::async, [&] {
    recording::Run(
        simulation::parse_scenario("duration_ms = 10\n"
                                   "anatomy = { slab_mm = [8, 4, 1], spacing_mm = 0.5 }\n"
                                   "tissue.prepace_beats = 0\n"
                                   "record.beat_maps = true\n"
                                   "stimuli = [{ box_mm = [[0, 0, 0], [2, 4, 1]], start_ms = 0 }]"),
        directory / "run", {.simulation = {.device = Device::kCpu}})
        .execute({});
    write_report(recording::RunReader(directory / "run"));
    return std::ranges::count_if(list_process_threads(),
                                 [&](const auto& thread) { return !previous_threads.contains(thread); });
  });
  count.wait();
  set_thread_budget(0);
  return count.get();
}

TEST_CASE("a run and its report use exactly the thread budget, on a thread other than the one that set it") {
  CHECK(count_run_and_report_threads(1) == 1);
  CHECK(count_run_and_report_threads(3) == 3);
}

TEST_CASE("a scoped thread limit nests, and applies only to its own thread") {
  const int budget = get_thread_budget();
  {
    const ScopedThreadLimit outer(budget + 1);
    const ScopedThreadLimit inner(0);
    CHECK(get_thread_budget() == budget + 1);
    CHECK(std::async(std::launch::async, get_thread_budget).get() == budget);
  }
  CHECK(get_thread_budget() == budget);
}

}  // namespace
}  // namespace gheart::report
