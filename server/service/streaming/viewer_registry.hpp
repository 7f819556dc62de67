#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "server/service/auth/authenticator.hpp"
#include "server/service/streaming/viewer.hpp"

namespace gheart::service {

/// All open streams of a server. Thread-safe.
class ViewerRegistry {
 public:
  explicit ViewerRegistry(int max_viewers) : max_viewers_(max_viewers) {}

  /// Throws RpcError if the viewer limit is reached or the server is stopping.
  void add_viewer(std::shared_ptr<Viewer> viewer);
  void remove_viewer(const std::shared_ptr<Viewer>& viewer);
  std::size_t get_viewer_count() const;

  /// Ends the streams whose link has expired or been revoked.
  void end_unauthorised_streams(const Authenticator& authenticator);
  /// Ends all streams, and rejects new ones.
  void begin_shutdown();

 private:
  const int max_viewers_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Viewer>> viewers_;
  bool is_shutting_down_ = false;
};

}  // namespace gheart::service
