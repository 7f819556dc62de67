#pragma once

#include "server/service/auth/tokens.hpp"
#include "server/service/handlers/request_context.hpp"

namespace gheart::service {

/// Describe, ListSessions, GetStatus and GetTraces.
class QueryHandler {
 public:
  explicit QueryHandler(const ServiceComponents& components) : components_(components) {}

  /// Does not block.
  v1::Description describe_server(const AuthContext& auth, const v1::DescribeRequest& request) const;
  v1::SessionList list_sessions(const RequestContext& context, const v1::ListSessionsRequest& request) const;
  v1::Status get_status(const RequestContext& context, const v1::StatusRequest& request) const;
  v1::Traces get_traces(const RequestContext& context, const v1::TracesRequest& request) const;

 private:
  const ServiceComponents& components_;
  const std::string instance_id_ = generate_id();
};

}  // namespace gheart::service
