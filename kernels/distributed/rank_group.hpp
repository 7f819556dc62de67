#pragma once

#include <atomic>
#include <mutex>

#include "kernels/distributed/subdomain_solver.hpp"

namespace gheart {

/// Rank 0's handle on the ranks of a job. Worker ranks only store and step subdomains, and access no files.
/// Any number of threads and solvers may share the group; calls are serialised.
class RankGroup {
 public:
  /// Entry point of the worker ranks: handles requests from rank 0 until its RankGroup is destroyed. Once
  /// `is_stop_requested` is set, the next reply reports it.
  static void run_worker_loop(Communicator& communicator, const std::atomic<bool>& is_stop_requested = false);

  /// `on_stop` is called the first time that a rank requests a stop.
  explicit RankGroup(Communicator& communicator, std::function<void()> on_stop = {});
  ~RankGroup();

  int size() const { return communicator_.size(); }
  std::vector<RankResources> query_resources(Device device);

  /// Allocates the ID shared by the subdomains of one solver; `release_solver` destroys those subdomains.
  int allocate_solver_id() { return ++last_solver_id_; }
  void release_solver(int solver_id);

  /// Calls method `method_index` of `SubdomainRpcTable` concurrently on the first `rank_count` ranks. A rank
  /// is skipped if `get_arguments` returns nullopt. After all ranks reply, the error of the lowest failed
  /// rank is thrown.
  void call_ranks(int solver_id, int method_index, int rank_count,
                  const std::function<std::optional<std::string>(int rank)>& get_arguments,
                  const std::function<void(int rank, std::string_view result)>& handle_result);

 private:
  Communicator& communicator_;
  std::function<void()> on_stop_;
  std::mutex call_mutex_;
  std::atomic<int> last_solver_id_ = 0;
  std::map<int, SubdomainSolver> local_subdomains_;
};

}  // namespace gheart
