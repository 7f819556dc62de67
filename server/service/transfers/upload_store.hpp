#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "gheart/v1/scenario.pb.h"
#include "gheart/v1/service.pb.h"
#include "server/base/directory_lock.hpp"
#include "server/service/options.hpp"
#include "server/service/transfers/upload_reader.hpp"

namespace gheart::service {

/// Uploaded files that no session has consumed yet. Thread-safe.
class UploadStore {
 public:
  /// The destructor removes the directory, so never release the last reference under `mutex_`.
  struct Upload {
    std::unique_ptr<LockedDirectory> directory;
    UploadedFiles files;
    /// The file being written, and the total size of the files before it.
    std::filesystem::path current_file;
    std::uint64_t previous_file_bytes = 0;
    int file_count = 0;
    bool is_complete = false;
    Clock::time_point last_access_time;
  };

  /// Removes the uploads that a killed server left behind.
  explicit UploadStore(const ServiceOptions& options);

  /// Any exception discards the whole upload.
  v1::Uploaded receive_chunk(const v1::UploadRequest& chunk);
  /// Returns a complete upload. Throws RpcError.
  std::shared_ptr<const Upload> get_upload(const std::string& id);
  void erase_upload(const std::string& id);
  /// Erases incomplete uploads idle for 30 s, and complete ones unused for an hour.
  void evict_expired();

 private:
  std::shared_ptr<Upload> create_upload();
  void write_chunk(const v1::UploadRequest& chunk, Upload& upload) const;
  std::shared_ptr<Upload> acquire_upload(const std::string& id, bool is_complete);

  const ServiceOptions& options_;
  std::filesystem::path directory_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Upload>> uploads_;
};

}  // namespace gheart::service
