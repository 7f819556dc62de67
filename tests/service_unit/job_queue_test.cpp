#include "server/service/jobs/job_queue.hpp"

#include <doctest/doctest.h>

#include <future>
#include <latch>

#include "kernels/core/error.hpp"
#include "server/service/rpc_error.hpp"

namespace gheart::service {
namespace {

/// One thread and one step per slice make the schedule deterministic.
const JobQueueOptions kSerialOptions{
    .thread_count = 1, .max_jobs = 6, .max_jobs_per_owner = 3, .time_slice = {}};

/// Submits `steps`, and returns the future status code of the job.
std::future<v1::Error::Code> submit_steps(JobQueue& queue, const std::string& owner, JobSteps steps,
                                          std::stop_token stop_token = {},
                                          std::move_only_function<void(double)> on_progress = nullptr) {
  std::promise<v1::Error::Code> promise;
  auto code = promise.get_future();
  queue.submit_job({owner, std::move(stop_token), std::move(steps), std::move(on_progress),
                    [promise = std::move(promise)](const std::exception_ptr& failure) mutable {
                      try {
                        if (failure) std::rethrow_exception(failure);
                        promise.set_value(v1::Error::OK);
                      } catch (const std::exception& error) {
                        promise.set_value(to_error(error).code());
                      }
                    }});
  return code;
}

JobSteps append_labels(std::string& log, char label, int step_count) {
  for (int step = 1; step <= step_count; ++step) {
    log += label;
    co_yield static_cast<double>(step) / step_count;
  }
}

JobSteps wait_for_latch(std::latch& latch) {
  latch.wait();
  co_return;
}

/// The coroutine frame owns `resource` until it is destroyed.
JobSteps yield_forever(std::shared_ptr<int> resource) {
  while (true) co_yield *resource;
}

TEST_CASE("a job reports the progress of each step, then completes") {
  std::string log;
  std::vector<double> fractions;
  JobQueue queue;
  auto code = submit_steps(queue, "a", append_labels(log, 'a', 4), {},
                           [&](double fraction) { fractions.push_back(fraction); });
  CHECK(code.get() == v1::Error::OK);
  CHECK(fractions == std::vector{0.25, 0.5, 0.75, 1.0});
  CHECK(queue.get_job_count() == 0);
}

TEST_CASE("slices alternate between owners, then between the jobs of an owner") {
  std::string log;
  std::latch start(1);
  JobQueue queue(kSerialOptions);
  submit_steps(queue, "blocker", wait_for_latch(start));
  std::vector<std::future<v1::Error::Code>> codes;
  for (const char label : {'a', 'b', 'c'})
    codes.push_back(submit_steps(queue, "first", append_labels(log, label, 2)));
  codes.push_back(submit_steps(queue, "second", append_labels(log, 'X', 4)));
  start.count_down();
  for (auto& code : codes) CHECK(code.get() == v1::Error::OK);
  CHECK(log == "aXbXcXaXbc");
}

TEST_CASE("a short job overtakes an endless one, whose cancellation releases its resources") {
  std::string log;
  const auto resource = std::make_shared<int>(0);
  std::stop_source stop_source;
  JobQueue queue({.thread_count = 1});
  auto endless_code = submit_steps(queue, "a", yield_forever(resource), stop_source.get_token());
  CHECK(submit_steps(queue, "a", append_labels(log, 'a', 1)).get() == v1::Error::OK);
  CHECK(resource.use_count() == 2);
  stop_source.request_stop();
  CHECK(endless_code.get() == v1::Error::CANCELLED);
  CHECK(resource.use_count() == 1);
}

TEST_CASE("a job that is cancelled while queued never starts") {
  std::string log;
  std::latch start(1);
  std::stop_source stop_source;
  JobQueue queue(kSerialOptions);
  submit_steps(queue, "blocker", wait_for_latch(start));
  auto code = submit_steps(queue, "a", append_labels(log, 'a', 1), stop_source.get_token());
  stop_source.request_stop();
  start.count_down();
  CHECK(code.get() == v1::Error::CANCELLED);
  CHECK(log.empty());
}

TEST_CASE("an exception fails its job and leaves the queue usable") {
  const auto throw_after_one_step = [] -> JobSteps {
    co_yield 0.5;
    throw InputError("invalid input");
  };
  std::string log;
  JobQueue queue(kSerialOptions);
  CHECK(submit_steps(queue, "a", throw_after_one_step()).get() == v1::Error::INVALID_ARGUMENT);
  CHECK(submit_steps(queue, "a", append_labels(log, 'a', 1)).get() == v1::Error::OK);
}

TEST_CASE("the queue enforces both limits, and its destructor cancels the remaining jobs") {
  const auto resource = std::make_shared<int>(0);
  std::vector<std::future<v1::Error::Code>> codes;
  {
    JobQueue queue(kSerialOptions);
    for (const char* owner : {"a", "b"}) {
      for (int index = 0; index < 3; ++index)
        codes.push_back(submit_steps(queue, owner, yield_forever(resource)));
      CHECK_THROWS_AS(submit_steps(queue, owner, yield_forever(resource)), RpcError);
    }
    CHECK_THROWS_AS(submit_steps(queue, "c", yield_forever(resource)), RpcError);
  }
  for (auto& code : codes) CHECK(code.get() == v1::Error::CANCELLED);
  CHECK(resource.use_count() == 1);
}

}  // namespace

}  // namespace gheart::service
