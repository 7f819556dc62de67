#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "gheart/v1/service.pb.h"
#include "server/service/auth/auth_context.hpp"
#include "server/service/clock.hpp"

namespace gheart::service {

/// Maps bearer tokens to AuthContexts. Thread-safe.
class Authenticator {
 public:
  explicit Authenticator(std::string_view owner_token);

  /// Throws RpcError: UNAUTHENTICATED, or RESOURCE_EXHAUSTED once `address` exceeds the failure rate limit. A
  /// valid token is never throttled, so guessing cannot lock out a user.
  AuthContext authenticate(std::string_view token, const std::string& address);
  /// Whether the link of `auth` has neither expired nor been revoked.
  bool is_valid(const AuthContext& auth) const;

  /// Replaces the links of `session_id`. Each link's `token` field holds the SHA-256 of its token.
  void set_links(const std::string& session_id, const google::protobuf::RepeatedPtrField<v1::Link>& links);

 private:
  struct LinkEntry {
    AuthContext auth;
    double expires;
  };

  std::string owner_digest_;
  mutable std::mutex mutex_;
  std::map<std::string, LinkEntry> links_by_digest_;
  std::map<std::string, int> failures_by_address_;
  Clock::time_point failure_window_start_{};
};

}  // namespace gheart::service
