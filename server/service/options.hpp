#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

#include "kernels/solver/solver.hpp"
#include "server/service/clock.hpp"

namespace gheart {
class RankGroup;
}

namespace gheart::service {

/// Maximum size of a client message on any transport.
inline constexpr std::size_t kMaxRequestBytes = std::size_t{1} << 20;
inline constexpr int kMaxStreamedSide = 4096;

struct ServiceOptions {
  std::filesystem::path data_directory;
  /// The `gheart` executable, which is spawned to parse uploads.
  std::filesystem::path executable;
  Device device = Device::kAuto;
  /// Solver threads per run; 0 uses all cores.
  int threads = 0;
  /// The MPI ranks that every run is distributed over, or null without MPI.
  RankGroup* ranks = nullptr;
  /// Memory limit per run; 0 uses the available memory.
  std::int64_t run_memory_bytes = 0;
  /// Disk quota for the frames of each unsaved live run.
  std::int64_t quota_bytes = std::int64_t{2} << 30;
  std::int64_t max_upload_bytes = std::int64_t{2} << 30;
  int max_viewers = 100;
  int max_sessions = 100;
  /// Maximum number of runs that step concurrently; further runs are queued.
  int max_running = 2;
  /// Retention period of unsaved, unused sessions; 0 disables deletion.
  double keep_days = 0;
  /// A session with no viewers and no work is unloaded after this time.
  double idle_timeout_s = 60;
};

}  // namespace gheart::service
