#pragma once

#include <string>

#include "gheart/v1/service.pb.h"
#include "server/service/rpc_error.hpp"

namespace gheart::service {

/// The identity and permissions of an authenticated caller.
struct AuthContext {
  v1::Role role = v1::ROLE_VIEW;
  /// The link, and the only session that it may access. Both are empty for the owner.
  std::string link_id;
  std::string session_id;
  bool can_view_scan = false;
  /// For the audit log: the user name from a sign-on proxy, and the peer address.
  std::string user;
  std::string address;

  static AuthContext make_owner() { return {.role = v1::ROLE_OWNER, .can_view_scan = true}; }

  /// Throws RpcError (PERMISSION_DENIED) if `role` is below `min_role`.
  void require_role(v1::Role min_role) const {
    if (role >= min_role) return;
    throw RpcError(v1::Error::PERMISSION_DENIED,
                   min_role == v1::ROLE_OWNER ? "This operation requires the owner's token."
                                              : "This operation requires a link with the control role.");
  }
};

}  // namespace gheart::service
