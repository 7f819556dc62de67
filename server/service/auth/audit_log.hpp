#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "server/service/auth/auth_context.hpp"
#include "server/service/thread_pool.hpp"

namespace gheart::service {

/// Records who opened, changed and downloaded what, as one JSON object per line. Entries contain no token,
/// session name or file name. Thread-safe: one thread writes the entries in call order, each as a single
/// write to a file opened with O_APPEND.
class AuditLog {
 public:
  explicit AuditLog(const std::filesystem::path& file);
  /// Writes the queued entries first.
  ~AuditLog();

  /// Blocks until the entry is written.
  void append_entry(const AuthContext& auth, const std::string& action, const std::string& session_id) const;
  /// For threads that must not block: writes the entry on a background thread, which then calls `on_written`.
  void append_entry_async(AuthContext auth, std::string action, std::string session_id,
                          std::move_only_function<void()> on_written);

 private:
  void write_entry(const AuthContext& auth, const std::string& action, const std::string& session_id) const;

  int descriptor_;
  mutable asio::thread_pool writer_thread_{1};
};

}  // namespace gheart::service
