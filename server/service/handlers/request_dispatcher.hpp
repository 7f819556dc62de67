#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "server/service/handlers/control_handler.hpp"
#include "server/service/handlers/export_handler.hpp"
#include "server/service/handlers/idempotency_cache.hpp"
#include "server/service/handlers/query_handler.hpp"
#include "server/service/handlers/session_handler.hpp"
#include "server/service/handlers/transfer_handler.hpp"
#include "server/service/service_interface.hpp"

namespace gheart::service {

/// Authorises requests, runs their handlers on thread pools or the job queue, and cancels them. Thread-safe.
class RequestDispatcher {
 public:
  explicit RequestDispatcher(const ServiceComponents& components) : components_(components) {}
  /// Waits until every request has been replied to.
  ~RequestDispatcher();

  /// See ServiceInterface::start_request.
  void start_request(RequestContext context, v1::Request request, ReplyCallback on_reply);
  /// Ends the streams and cancels the requests of links that have expired or been revoked.
  void enforce_link_validity();
  /// Cancels all requests, and rejects new ones.
  void begin_shutdown();

  v1::Description describe_server(const AuthContext& auth) const {
    return query_handler_.describe_server(auth, {});
  }
  const ServiceComponents& get_components() const { return components_; }
  std::size_t get_job_count() const { return job_queue_.get_job_count(); }

 private:
  struct ActiveRequest;

  void execute_request(const std::shared_ptr<ActiveRequest>& active);
  /// Calls the handler, which either sets `reply` or returns a job that will.
  std::optional<JobSteps> invoke_handler(const RequestContext& context, const v1::Request& request,
                                         v1::Reply& reply);
  v1::Reply invoke_idempotent_handler(const ActiveRequest& active, const std::string& command_id);
  void finish_request(ActiveRequest& active, const std::exception_ptr& failure);
  /// Throws RpcError if the server is stopping or the link is no longer valid.
  void require_active_caller(const AuthContext& auth) const;

  const ServiceComponents components_;
  const QueryHandler query_handler_{components_};
  const RenderHandler render_handler_{components_};
  const ControlHandler control_handler_{components_};
  const ExportHandler export_handler_{components_};
  const TransferHandler transfer_handler_{components_};
  const SessionHandler session_handler_{components_};
  IdempotencyCache idempotency_cache_;

  mutable std::mutex mutex_;
  std::set<ActiveRequest*> active_requests_;
  bool is_shutting_down_ = false;

  JobQueue job_queue_;
  /// For requests that never wait for a session, a solver or a child process, so that they cannot be starved.
  asio::thread_pool short_request_pool_{4};
  asio::thread_pool blocking_request_pool_{32};
};

}  // namespace gheart::service
