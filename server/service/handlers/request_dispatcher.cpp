#include "server/service/handlers/request_dispatcher.hpp"

#include <algorithm>
#include <format>

#include "kernels/core/error.hpp"

namespace gheart::service {
namespace {

/// A pending request holds memory but no thread, so only this limit bounds the queues.
constexpr std::ptrdiff_t kMaxRequestsPerLink = 256;

/// An unlisted kind requires the owner, so a new RPC is closed by default.
v1::Role get_required_role(v1::Request::KindCase kind) {
  switch (kind) {
    case v1::Request::KIND_NOT_SET:
    case v1::Request::kDescribe:
    case v1::Request::kListSessions:
    case v1::Request::kStatus:
    case v1::Request::kDraw:
    case v1::Request::kPick:
    case v1::Request::kHistogram:
    case v1::Request::kTraces:
    case v1::Request::kDownload:
      return v1::ROLE_VIEW;
    case v1::Request::kDrive:
    case v1::Request::kSteer:
    case v1::Request::kTryPacing:
    case v1::Request::kAnnotate:
    case v1::Request::kExportFile:
      return v1::ROLE_CONTROL;
    default:
      return v1::ROLE_OWNER;
  }
}

bool is_short_request(const v1::Request& request) {
  return request.has_describe() || request.has_list_sessions() || request.has_status() ||
         request.has_download() || request.has_annotate() || request.has_share();
}

/// At most one of the fields is set.
std::string get_command_id(const v1::Request& request) {
  return request.steer().command_id() + request.create_session().command_id() +
         request.save_session().command_id() + request.share().command_id();
}

}  // namespace

struct RequestDispatcher::ActiveRequest {
  ActiveRequest(RequestContext caller, v1::Request message, ReplyCallback callback)
      : context(std::move(caller)),
        request(std::move(message)),
        on_reply(std::move(callback)),
        forward_stop(std::exchange(context.stop_token, stop_source.get_token()),
                     [this] { stop_source.request_stop(); }) {}

  /// Stopped by the caller's token, by link revocation and by shutdown.
  std::stop_source stop_source;
  RequestContext context;
  const v1::Request request;
  v1::Reply reply;
  ReplyCallback on_reply;
  std::stop_callback<std::function<void()>> forward_stop;
};

RequestDispatcher::~RequestDispatcher() {
  begin_shutdown();
  short_request_pool_.join();
  blocking_request_pool_.join();
}

void RequestDispatcher::start_request(RequestContext context, v1::Request request, ReplyCallback on_reply) {
  auto active = std::make_shared<ActiveRequest>(std::move(context), std::move(request), std::move(on_reply));
  std::unique_lock lock(mutex_);
  const bool is_over_limit = std::ranges::count_if(active_requests_, [&](const ActiveRequest* other) {
                               return other->context.auth.link_id == active->context.auth.link_id;
                             }) >= kMaxRequestsPerLink;
  if (!is_over_limit) active_requests_.insert(active.get());
  lock.unlock();
  if (is_over_limit) {
    // The reply callback must not run on the caller's thread, which may hold a transport's lock.
    asio::post(short_request_pool_, [this, active = std::move(active)] {
      finish_request(*active,
                     std::make_exception_ptr(RpcError(
                         v1::Error::RESOURCE_EXHAUSTED,
                         std::format("The limit of {} pending requests per link is reached; retry later.",
                                     kMaxRequestsPerLink))));
    });
    return;
  }
  asio::thread_pool& pool = is_short_request(active->request) ? short_request_pool_ : blocking_request_pool_;
  asio::post(pool, [this, active = std::move(active)] { execute_request(active); });
}

void RequestDispatcher::enforce_link_validity() {
  components_.viewers.end_unauthorised_streams(components_.authenticator);
  const std::scoped_lock lock(mutex_);
  for (ActiveRequest* active : active_requests_)
    if (!components_.authenticator.is_valid(active->context.auth)) active->stop_source.request_stop();
}

void RequestDispatcher::begin_shutdown() {
  const std::scoped_lock lock(mutex_);
  is_shutting_down_ = true;
  for (ActiveRequest* active : active_requests_) active->stop_source.request_stop();
}

void RequestDispatcher::require_active_caller(const AuthContext& auth) const {
  if (const std::lock_guard lock(mutex_); is_shutting_down_) throw make_shutdown_error();
  if (!components_.authenticator.is_valid(auth)) throw make_invalid_link_error();
}

void RequestDispatcher::execute_request(const std::shared_ptr<ActiveRequest>& active) {
  RequestContext& context = active->context;
  std::exception_ptr failure;
  try {
    require_active_caller(context.auth);
    context.auth.require_role(get_required_role(active->request.kind_case()));
    if (const std::string command_id = get_command_id(active->request); !command_id.empty()) {
      active->reply = invoke_idempotent_handler(*active, command_id);
    } else if (std::optional<JobSteps> steps = invoke_handler(context, active->request, active->reply)) {
      return job_queue_.submit_job({.owner = context.auth.link_id,
                                    .stop_token = context.stop_token,
                                    .steps = std::move(*steps),
                                    .on_progress = std::move(context.on_progress),
                                    .on_complete = [this, active](const std::exception_ptr& job_failure) {
                                      finish_request(*active, job_failure);
                                    }});
    }
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  finish_request(*active, failure);
}

v1::Reply RequestDispatcher::invoke_idempotent_handler(const ActiveRequest& active,
                                                       const std::string& command_id) {
  validate_text(command_id, "command_id", 100);
  // The command has no stop token: it must survive a disconnect, since the client's retry receives its reply.
  const RequestContext context{.auth = active.context.auth, .viewer_id = active.context.viewer_id};
  const std::string key =
      std::format("{}/{}/{}", context.auth.link_id, static_cast<int>(active.request.kind_case()), command_id);
  return idempotency_cache_.execute_once(key, [&] {
    v1::Reply reply;
    try {
      if (invoke_handler(context, active.request, reply))
        throw std::logic_error("a request with a command_id cannot be a job");
    } catch (const std::exception& failure) {
      *reply.mutable_error() = to_error(failure);
    }
    return reply;
  });
}

std::optional<JobSteps> RequestDispatcher::invoke_handler(const RequestContext& context,
                                                          const v1::Request& request, v1::Reply& reply) {
  using Request = v1::Request;
  reply.mutable_done();
  switch (request.kind_case()) {
    case Request::kDraw:
      return render_handler_.prepare_still(context, request.draw(), *reply.mutable_file());
    case Request::kExportFile:
      return export_handler_.prepare_export(context, request.export_file(), *reply.mutable_file());
    case Request::kActivateSurface:
      return export_handler_.prepare_surface_activation(context, request.activate_surface(),
                                                        *reply.mutable_file());
    case Request::kDescribe:
      *reply.mutable_description() = query_handler_.describe_server(context.auth, request.describe());
      break;
    case Request::kListSessions:
      *reply.mutable_sessions() = query_handler_.list_sessions(context, request.list_sessions());
      break;
    case Request::kStatus:
      *reply.mutable_status() = query_handler_.get_status(context, request.status());
      break;
    case Request::kTraces:
      *reply.mutable_traces() = query_handler_.get_traces(context, request.traces());
      break;
    case Request::kPick:
      *reply.mutable_picks() = render_handler_.pick_points(context, request.pick());
      break;
    case Request::kHistogram:
      *reply.mutable_histogram() = render_handler_.compute_histogram(context, request.histogram());
      break;
    case Request::kDrive:
      *reply.mutable_status() = control_handler_.drive_run(context, request.drive());
      break;
    case Request::kSteer:
      *reply.mutable_event() = control_handler_.steer_run(context, request.steer());
      break;
    case Request::kTryPacing:
      *reply.mutable_tried_pacing() = control_handler_.try_pacing(context, request.try_pacing());
      break;
    case Request::kAnnotate:
      control_handler_.set_annotation(context, request.annotate());
      break;
    case Request::kUpload:
      *reply.mutable_uploaded() = transfer_handler_.upload_chunk(context, request.upload());
      break;
    case Request::kDownload:
      *reply.mutable_file() = transfer_handler_.download_chunk(context, request.download());
      break;
    case Request::kCreateSession:
      *reply.mutable_session() = session_handler_.create_session(context, request.create_session());
      break;
    case Request::kSaveSession:
      *reply.mutable_session() = session_handler_.save_session(context, request.save_session());
      break;
    case Request::kDeleteSession:
      session_handler_.delete_session(context, request.delete_session());
      enforce_link_validity();
      break;
    case Request::kShare:
      *reply.mutable_links() = session_handler_.update_links(context, request.share());
      enforce_link_validity();
      break;
    case Request::KIND_NOT_SET:
      throw InputError("Request.kind is unset or unknown");
  }
  return std::nullopt;
}

void RequestDispatcher::finish_request(ActiveRequest& active, const std::exception_ptr& failure) {
  try {
    // If the server cancelled the request, report the cause instead of CANCELLED.
    if (failure && active.stop_source.stop_requested()) require_active_caller(active.context.auth);
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    *active.reply.mutable_error() = to_error(error);
  }
  {
    const std::scoped_lock lock(mutex_);
    active_requests_.erase(&active);
  }
  active.reply.set_id(active.request.id());
  ++components_.counters.requests;
  components_.counters.failed_requests += active.reply.has_error();
  active.on_reply(std::move(active.reply));
}

}  // namespace gheart::service
