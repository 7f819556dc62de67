#pragma once

#include <functional>

namespace gheart {
class RankGroup;
}

/// Entry points for processes launched by `mpirun` or `srun`. A single process makes no MPI calls.
namespace gheart::mpi {

/// Runs `task` on rank 0, while the other ranks step their subdomains of its solvers. In a single process,
/// `task` receives null.
void run_on_root_rank(const std::function<void(RankGroup*)>& task);

/// The zero-based index of a worker, and the total worker count.
struct Worker {
  int index = 0;
  int count = 1;
};

/// Runs `task` on every rank. Returns true on rank 0, after all ranks have finished.
bool run_on_all_ranks(const std::function<void(Worker rank)>& task);

/// Returns this process's task in a Slurm job array, or {0, 1} outside one. Throws InputError if the task IDs
/// are not evenly spaced.
Worker get_array_task();

}  // namespace gheart::mpi
