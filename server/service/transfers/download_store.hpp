#pragma once

#include <list>
#include <mutex>
#include <string>

#include "server/service/auth/auth_context.hpp"
#include "server/service/clock.hpp"

namespace gheart::service {

/// Generated files that are too large for one message. They are held in memory, so nothing remains on disk.
/// Thread-safe.
class DownloadStore {
 public:
  /// Returns the first chunk. Throws RpcError if the pending files would exceed the memory limit.
  v1::File add_file(const AuthContext& auth, const std::string& session_id, const std::string& name,
                    std::string bytes);
  /// Only the link that added the file can read it. Reading the last chunk erases the file.
  v1::File read_chunk(const AuthContext& auth, const v1::DownloadRequest& request);

  void erase_session_files(const std::string& session_id);
  void evict_expired();

 private:
  struct Download {
    std::string ticket;
    std::string link_id;
    std::string session_id;
    std::string name;
    std::string bytes;
    Clock::time_point last_access_time;
  };
  v1::File make_chunk(std::list<Download>::iterator download, std::size_t offset);

  std::mutex mutex_;
  std::list<Download> downloads_;
};

}  // namespace gheart::service
