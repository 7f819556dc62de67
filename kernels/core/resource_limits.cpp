#include "kernels/core/resource_limits.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace gheart {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// Read at start-up, before any thread can change its OpenMP thread count.
const int kInitialThreadCount = omp_get_max_threads();
int node_local_rank_count = 1;
double rank_core_count = kUnlimited;

/// Returns the number that follows `key` in the file, or the first number if `key` is empty. Returns
/// `fallback` if there is none, e.g. for "max".
double read_number_from_file(const std::string& path, double fallback, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string token; !key.empty() && file >> token && token != key;) continue;
  double number = 0;
  return file >> number && number >= 0 ? number : fallback;
}

void apply_cgroup_limits(CgroupLimits& limits, const std::string& directory) {
  const auto read_value = [&](const char* name, double fallback, const char* key = "") {
    return read_number_from_file(directory + "/" + name, fallback, key);
  };
  if (double quota = 0, period = 0; std::ifstream(directory + "/cpu.max") >> quota >> period)
    limits.core_quota = std::min(limits.core_quota, quota / period);
  limits.core_quota = std::min(
      limits.core_quota, read_value("cpu.cfs_quota_us", kUnlimited) / read_value("cpu.cfs_period_us", 1));
  const double used_bytes = read_value("memory.stat", 0, "anon") + read_value("memory.stat", 0, "total_rss");
  const double limit_bytes =
      std::min(read_value("memory.max", kUnlimited), read_value("memory.limit_in_bytes", kUnlimited));
  limits.free_bytes = std::clamp(limit_bytes - used_bytes, 0.0, limits.free_bytes);
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  // Each line is "ID:CONTROLLERS:PATH"; CONTROLLERS is empty in cgroup v2. A container may see only its own
  // cgroup, at the mount root, which the walk over the ancestors also visits.
  std::ifstream cgroup_file(root + "/proc/self/cgroup");
  for (std::string hierarchy_id, controllers, path;
       std::getline(std::getline(std::getline(cgroup_file, hierarchy_id, ':'), controllers, ':'), path);) {
    const std::string mount = root + "/sys/fs/cgroup/" + controllers;
    for (path += '/'; path.find('/') != std::string::npos;)
      apply_cgroup_limits(limits, mount + path.erase(path.rfind('/')));
  }
  return limits;
}

int get_available_core_count() {
  static const double quota = read_cgroup_limits().core_quota;
  const double rank_limit =
      std::getenv("OMP_NUM_THREADS") != nullptr ? kUnlimited : std::floor(rank_core_count);
  return static_cast<int>(std::clamp<double>(std::min(rank_limit, std::ceil(quota / node_local_rank_count)),
                                             1, kInitialThreadCount));
}

std::int64_t get_available_memory_bytes() {
  constexpr double kMaxBytes = 1e18;
  const double available_bytes = 1024 * read_number_from_file("/proc/meminfo", kUnlimited, "MemAvailable:");
  return static_cast<std::int64_t>(std::min({available_bytes, read_cgroup_limits().free_bytes, kMaxBytes}));
}

bool has_nvidia_gpu(const std::string& root) {
  std::error_code ignored_error;
  for (const auto& device :
       std::filesystem::directory_iterator(root + "/sys/bus/pci/devices", ignored_error)) {
    std::string vendor, device_class;
    std::ifstream(device.path() / "vendor") >> vendor;
    // PCI class 3 is a display or 3D controller.
    if (vendor == "0x10de" && std::ifstream(device.path() / "class") >> device_class &&
        device_class.starts_with("0x03"))
      return true;
  }
  return false;
}

void set_node_local_ranks(int rank_count, double core_count) {
  node_local_rank_count = rank_count;
  rank_core_count = core_count;
}

int get_node_local_rank_count() { return node_local_rank_count; }

}  // namespace gheart
