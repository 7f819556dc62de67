#pragma once

#include "server/service/handlers/request_context.hpp"

namespace gheart::service {

/// CreateSession, SaveSession, DeleteSession and Share.
class SessionHandler {
 public:
  explicit SessionHandler(const ServiceComponents& components) : components_(components) {}

  v1::SessionEntry create_session(const RequestContext& context,
                                  const v1::CreateSessionRequest& request) const;
  v1::SessionEntry save_session(const RequestContext& context, const v1::SaveSessionRequest& request) const;
  void delete_session(const RequestContext& context, const v1::DeleteSessionRequest& request) const;
  v1::Links update_links(const RequestContext& context, const v1::ShareRequest& request) const;

 private:
  const ServiceComponents& components_;
};

}  // namespace gheart::service
