#pragma once

#include <memory>
#include <string_view>

#include "server/service/service_interface.hpp"
#include "server/service/sessions/default_session.hpp"

namespace gheart::service {

/// The transport-independent part of a server. Destroy the transports before it.
class Service final : public ServiceInterface {
 public:
  /// Loads the sessions in `options.data_directory`. Throws InputError and NoGlError.
  Service(const ServiceOptions& options, std::string_view owner_token);
  /// Blocks until every run has written its checkpoint.
  ~Service() override;

  Authenticator& get_authenticator() override;
  std::unique_ptr<ViewerStream> open_stream(const AuthContext& auth, std::function<void()> notify) override;
  void start_request(const AuthContext& auth, v1::Request request, std::stop_token stop_token,
                     ReplyCallback on_reply) override;
  std::string format_metrics() const override;

  const std::string& get_renderer_name() const;

  /// Opens the session that the owner's link leads to. Unless `force_new`, the newest session with the same
  /// input hash is resumed. Returns whether one was.
  bool open_default_session(const DefaultSessionConfig& config, bool force_new);
  /// Returns the default session's subject, or null while it is opening. Rethrows the cause if opening
  /// failed.
  std::shared_ptr<const v1::Subject> poll_default_subject();

  /// Ends all streams, cancels all requests, and asks every run to checkpoint and stop, without waiting for
  /// them.
  void begin_shutdown();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gheart::service
