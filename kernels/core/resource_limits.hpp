#pragma once

#include <cstdint>
#include <limits>
#include <string>

// CPU and memory resources available to this process.
namespace gheart {

/// The minimum limits over the process's cgroups (v1 or v2) and their ancestors.
struct CgroupLimits {
  double core_quota = std::numeric_limits<double>::infinity();
  /// The memory limit minus non-reclaimable usage.
  double free_bytes = std::numeric_limits<double>::infinity();
};
/// `root` is prefixed to every absolute path that is read.
CgroupLimits read_cgroup_limits(const std::string& root = "");

/// Returns the number of cores available to this process, given its affinity mask, its cgroups,
/// OMP_NUM_THREADS and the other ranks on the node.
int get_available_core_count();

/// Returns the memory that can be allocated without swapping, capped by the cgroup limit.
std::int64_t get_available_memory_bytes();

/// Returns whether the node has an NVIDIA GPU, regardless of its driver. `root` is prefixed to every absolute
/// path that is read.
bool has_nvidia_gpu(const std::string& root = "");

/// Sets the number of ranks on this node and the number of cores assigned to this rank. Call before any
/// computation.
void set_node_local_ranks(int rank_count, double core_count);
int get_node_local_rank_count();

}  // namespace gheart
