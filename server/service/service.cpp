#include "server/service/service.hpp"

#include <malloc.h>

#include <format>
#include <thread>

#include "kernels/core/error.hpp"
#include "server/service/handlers/request_dispatcher.hpp"
#include "server/service/rpc_error.hpp"
#include "server/service/streaming/viewer_stream.hpp"

namespace gheart::service {
namespace {

ServiceOptions prepare_data_directory(ServiceOptions options) {
  try {
    options.data_directory = std::filesystem::absolute(options.data_directory);
    create_private_directory(options.data_directory);
    create_private_directory(options.data_directory / kSessionsDirectoryName);
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(std::format("cannot use {} as the data directory: {}", options.data_directory.string(),
                                 error.code().message()));
  }
  return options;
}

}  // namespace

struct Service::Impl {
  Impl(const ServiceOptions& service_options, std::string_view owner_token)
      : options(prepare_data_directory(service_options)), authenticator(owner_token) {}

  void run_maintenance_loop(const std::stop_token& stop_token) {
    using namespace std::chrono_literals;
    AutoResetEvent timer;
    for (Clock::time_point last_trim_time; !stop_token.stop_requested();) {
      dispatcher.enforce_link_validity();
      uploads.evict_expired();
      downloads.evict_expired();
      // glibc otherwise retains the memory of closed sessions in its per-thread arenas.
      if (Clock::now() - last_trim_time > 2s) {
        malloc_trim(0);
        last_trim_time = Clock::now();
      }
      timer.wait_until(stop_token, Clock::now() + 500ms);
    }
  }

  const ServiceOptions options;
  ServiceEvents events;
  ServiceCounters counters;
  Authenticator authenticator;
  AuditLog audit_log{options.data_directory / "audit.log"};
  ViewerRegistry viewers{options.max_viewers};
  SessionRegistry sessions{{options, authenticator, events}, audit_log};
  RenderScheduler render_scheduler{[this] { return sessions.list_viewer_groups(); }, events.render, counters,
                                   options.device};
  UploadStore uploads{options};
  DownloadStore downloads;
  RequestDispatcher dispatcher{{options, events, counters, authenticator, audit_log, viewers, sessions,
                                render_scheduler, uploads, downloads}};
  /// This process created the default session, so deleting it after a failed start loses no data.
  bool is_default_session_new = false;
  std::jthread maintenance_thread{
      [this](const std::stop_token& stop_token) { run_maintenance_loop(stop_token); }};
};

Service::Service(const ServiceOptions& options, std::string_view owner_token)
    : impl_(std::make_unique<Impl>(options, owner_token)) {}

Service::~Service() { begin_shutdown(); }

Authenticator& Service::get_authenticator() { return impl_->authenticator; }

std::unique_ptr<ViewerStream> Service::open_stream(const AuthContext& auth, std::function<void()> notify) {
  return open_viewer_stream(impl_->dispatcher, auth, std::move(notify));
}

void Service::start_request(const AuthContext& auth, v1::Request request, std::stop_token stop_token,
                            ReplyCallback on_reply) {
  impl_->dispatcher.start_request({.auth = auth, .stop_token = std::move(stop_token)}, std::move(request),
                                  std::move(on_reply));
}

std::string Service::format_metrics() const {
  return format_prometheus_text(
      impl_->counters,
      {impl_->sessions.list_phases(), impl_->viewers.get_viewer_count(), impl_->dispatcher.get_job_count()});
}

const std::string& Service::get_renderer_name() const { return impl_->render_scheduler.get_renderer_name(); }

bool Service::open_default_session(const DefaultSessionConfig& config, bool force_new) {
  const bool is_resumed = impl_->sessions.open_default_session(config, force_new);
  impl_->is_default_session_new = !is_resumed;
  return is_resumed;
}

std::shared_ptr<const v1::Subject> Service::poll_default_subject() {
  const std::shared_ptr<Session> session = impl_->sessions.find_default_session();
  if (!session) return nullptr;
  const WorkerState state = session->get_worker_state();
  try {
    session->mark_used();
    if (state.subject || !state.failure) return state.subject;
    if (impl_->is_default_session_new) impl_->sessions.delete_session(session);
  } catch (const RpcError&) {
    // A client has just deleted the session.
    return nullptr;
  }
  std::rethrow_exception(state.failure);
}

void Service::begin_shutdown() {
  impl_->viewers.begin_shutdown();
  impl_->dispatcher.begin_shutdown();
  impl_->render_scheduler.begin_shutdown();
  impl_->sessions.begin_shutdown();
}

}  // namespace gheart::service
