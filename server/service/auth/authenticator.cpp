#include "server/service/auth/authenticator.hpp"

#include <algorithm>

#include "server/base/sha256.hpp"
#include "server/service/rpc_error.hpp"

namespace gheart::service {
namespace {

constexpr int kMaxFailuresPerMinute = 30;
constexpr std::size_t kMaxFailingAddresses = 10'000;

}  // namespace

Authenticator::Authenticator(std::string_view owner_token) : owner_digest_(compute_sha256_hex(owner_token)) {}

AuthContext Authenticator::authenticate(std::string_view token, const std::string& address) {
  // Comparing digests keeps the response time independent of the length of a matching prefix.
  const std::string digest = compute_sha256_hex(token);
  const std::scoped_lock lock(mutex_);
  const auto link = links_by_digest_.find(digest);
  if (digest == owner_digest_ ||
      (link != links_by_digest_.end() && link->second.expires > get_unix_time_s())) {
    AuthContext auth = digest == owner_digest_ ? AuthContext::make_owner() : link->second.auth;
    auth.address = address;
    return auth;
  }
  if (Clock::now() - failure_window_start_ > std::chrono::minutes(1)) {
    failures_by_address_.clear();
    failure_window_start_ = Clock::now();
  }
  if (failures_by_address_.size() >= kMaxFailingAddresses ||
      ++failures_by_address_[address] > kMaxFailuresPerMinute)
    throw RpcError(v1::Error::RESOURCE_EXHAUSTED,
                   "Too many invalid tokens from this address; retry in 60 s.");
  throw RpcError(v1::Error::UNAUTHENTICATED,
                 "A valid token is required; send it as 'Authorization: Bearer TOKEN'.");
}

bool Authenticator::is_valid(const AuthContext& auth) const {
  const std::scoped_lock lock(mutex_);
  return auth.link_id.empty() || std::ranges::any_of(links_by_digest_, [&](const auto& entry) {
           return entry.second.auth.link_id == auth.link_id && entry.second.expires > get_unix_time_s();
         });
}

void Authenticator::set_links(const std::string& session_id,
                              const google::protobuf::RepeatedPtrField<v1::Link>& links) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(links_by_digest_,
                [&](const auto& entry) { return entry.second.auth.session_id == session_id; });
  for (const v1::Link& link : links)
    links_by_digest_[link.token()] = {{link.role(), link.id(), session_id, link.scan()}, link.expires()};
}

}  // namespace gheart::service
