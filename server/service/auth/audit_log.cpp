#include "server/service/auth/audit_log.hpp"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "gheart/v1/store.pb.h"
#include "kernels/core/error.hpp"

namespace gheart::service {

AuditLog::AuditLog(const std::filesystem::path& file)
    : descriptor_(open(file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (descriptor_ < 0) throw InputError("cannot write to " + file.string() + "; choose another --data-dir");
  fchmod(descriptor_, S_IRUSR | S_IWUSR);
}

AuditLog::~AuditLog() {
  writer_thread_.join();
  close(descriptor_);
}

void AuditLog::append_entry(const AuthContext& auth, const std::string& action,
                            const std::string& session_id) const {
  std::packaged_task<void()> task([&] { write_entry(auth, action, session_id); });
  std::future<void> completion = task.get_future();
  asio::post(writer_thread_, [task = std::move(task)] mutable { task(); });
  completion.get();
}

void AuditLog::write_entry(const AuthContext& auth, const std::string& action,
                           const std::string& session_id) const {
  using google::protobuf::util::TimeUtil;
  v1::AuditEntry entry;
  entry.set_time(TimeUtil::ToString(TimeUtil::GetCurrentTime()));
  entry.set_access(auth.link_id.empty() ? "owner" : auth.link_id);
  entry.set_user(auth.user);
  entry.set_address(auth.address);
  entry.set_action(action);
  entry.set_session(session_id);
  std::string json;
  const bool is_serialised = google::protobuf::util::MessageToJsonString(entry, &json).ok();
  const std::string line = json + '\n';
  if (!is_serialised || write(descriptor_, line.data(), line.size()) != std::ssize(line))
    spdlog::error("The audit log cannot be written: {}", json);
}

void AuditLog::append_entry_async(AuthContext auth, std::string action, std::string session_id,
                                  std::move_only_function<void()> on_written) {
  asio::post(writer_thread_,
             [this, auth = std::move(auth), action = std::move(action), session_id = std::move(session_id),
              on_written = std::move(on_written)] mutable {
               write_entry(auth, action, session_id);
               on_written();
             });
}

}  // namespace gheart::service
