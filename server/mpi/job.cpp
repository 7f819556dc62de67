#include "server/mpi/job.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "kernels/core/error.hpp"
#include "kernels/distributed/rank_group.hpp"
#include "server/base/text/strings.hpp"
#include "server/mpi/mpi_communicator.hpp"

namespace gheart::mpi {
namespace {

/// Checks the environment variables of Open MPI, PMI (MPICH and its derivatives, `srun --mpi=pmi2`) and PMIx,
/// which does not provide the world size.
bool has_other_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})
    if (const char* const size = std::getenv(name)) return parse_number<int>(size).value_or(1) > 1;
  return std::getenv("PMIX_RANK") != nullptr;
}

std::unique_ptr<Communicator> initialise_communicator() {
  return has_other_ranks() ? initialise_mpi() : nullptr;
}

}  // namespace

void run_on_root_rank(const std::function<void(RankGroup*)>& task) {
  const std::unique_ptr<Communicator> communicator = initialise_communicator();
  if (!communicator || communicator->size() == 1) return task(nullptr);
  if (communicator->get_rank() == 0) {
    RankGroup rank_group(*communicator, [] { kill(getpid(), SIGTERM); });
    return task(&rank_group);
  }
  // Rank 0 needs the other ranks for its final checkpoint, so they only record a stop signal and let rank 0
  // stop them.
  static std::atomic<bool> stop_requested = false;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) std::signal(signal, [](int) { stop_requested = true; });
  std::signal(SIGHUP, SIG_IGN);
  try {
    RankGroup::run_worker_loop(*communicator, stop_requested);
  } catch (const std::exception& error) {
    communicator->abort(error.what());
  }
}

bool run_on_all_ranks(const std::function<void(Worker)>& task) {
  const std::unique_ptr<Communicator> communicator = initialise_communicator();
  const Worker worker = communicator ? Worker{communicator->get_rank(), communicator->size()} : Worker{};
  std::exception_ptr failure;
  try {
    task(worker);
  } catch (...) {
    failure = std::current_exception();
  }
  // A stop signal intended for ranks that are still running must not terminate the ranks that wait for them.
  if (communicator)
    for (const int signal : {SIGTERM, SIGUSR1}) std::signal(signal, SIG_IGN);
  if (worker.index > 0) communicator->send(0, "");
  for (int rank = 1; worker.index == 0 && rank < worker.count; ++rank) communicator->receive(rank);
  if (failure) std::rethrow_exception(failure);
  return worker.index == 0;
}

Worker get_array_task() {
  const auto read_array_variable = [](const std::string& name, int fallback) {
    const char* const value = std::getenv(("SLURM_ARRAY_TASK_" + name).c_str());
    return value != nullptr ? parse_number<int>(value).value_or(fallback) : fallback;
  };
  const int count = read_array_variable("COUNT", 1), first_id = read_array_variable("MIN", 0),
            step = std::max(1, read_array_variable("STEP", 1));
  if (count <= 1) return {};
  const int index = (read_array_variable("ID", -1) - first_id) / step,
            last_id = read_array_variable("MAX", first_id + (count - 1) * step);
  if (index < 0 || index >= count || (last_id - first_id) / step != count - 1)
    throw InputError("the task IDs of this Slurm job array are not evenly spaced; pass --part to each task");
  return {index, count};
}

}  // namespace gheart::mpi
