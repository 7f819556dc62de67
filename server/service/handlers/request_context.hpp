#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "server/service/auth/audit_log.hpp"
#include "server/service/metrics.hpp"
#include "server/service/sessions/session_registry.hpp"
#include "server/service/streaming/render_scheduler.hpp"
#include "server/service/streaming/viewer_registry.hpp"
#include "server/service/transfers/download_store.hpp"
#include "server/service/transfers/upload_store.hpp"

namespace gheart::service {

/// The shared components of a server. All are thread-safe.
struct ServiceComponents {
  const ServiceOptions& options;
  ServiceEvents& events;
  ServiceCounters& counters;
  Authenticator& authenticator;
  AuditLog& audit_log;
  ViewerRegistry& viewers;
  SessionRegistry& sessions;
  RenderScheduler& render_scheduler;
  UploadStore& uploads;
  DownloadStore& downloads;
};

/// The caller of one request. The context, the request and the reply outlive any job that a handler returns.
struct RequestContext {
  AuthContext auth;
  /// The caller's id in its session, if the request came through a stream; otherwise empty.
  std::string viewer_id;
  std::stop_token stop_token;
  /// Receives the completed fraction of a job. Optional.
  std::move_only_function<void(double)> on_progress;
};

/// Opens the session `session_id` for the caller, and waits for its scene source. Throws RpcError.
inline OpenSession open_session(const ServiceComponents& components, const RequestContext& context,
                                const std::string& session_id) {
  return components.sessions.get_session(context.auth, session_id)->wait_until_open(context.stop_token);
}

/// Audits the download as `action`, and returns the first chunk of the file. `session_id` may be empty.
inline v1::File offer_download(const ServiceComponents& components, const RequestContext& context,
                               const std::string& session_id, const std::string& name, std::string bytes,
                               const std::string& action) {
  components.audit_log.append_entry(context.auth, action, session_id);
  return components.downloads.add_file(context.auth, session_id, name, std::move(bytes));
}

}  // namespace gheart::service
