#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "gheart/v1/service.pb.h"
#include "server/service/auth/authenticator.hpp"

namespace gheart::service {

/// The bidirectional stream of one viewer, as seen by a transport. Thread-safe and non-blocking.
///
/// The transport takes a message whenever it can send one. A state update that has not been taken is replaced
/// by the next one, so the backlog of a slow viewer is bounded. Destroying the stream disconnects the viewer
/// and cancels its requests.
class ViewerStream {
 public:
  virtual ~ViewerStream() = default;
  virtual void receive_message(const v1::ClientMessage& message) = 0;
  virtual std::optional<v1::ServerMessage> take_next_message() = 0;
  /// True once the server has ended the stream and its last message has been taken.
  virtual bool is_ended() const = 0;
};

using ReplyCallback = std::move_only_function<void(v1::Reply)>;

/// The operations that transports call. Thread-safe and non-blocking.
class ServiceInterface {
 public:
  virtual ~ServiceInterface() = default;

  virtual Authenticator& get_authenticator() = 0;
  /// `notify` is called when a message is available or the stream ends. It must not block or use the stream.
  /// If the viewer limit is reached, the stream reports that and ends.
  virtual std::unique_ptr<ViewerStream> open_stream(const AuthContext& auth,
                                                    std::function<void()> notify) = 0;
  /// Calls `on_reply` exactly once, on another thread; a failure is a reply with `error` set. `stop_token`
  /// cancels the request.
  virtual void start_request(const AuthContext& auth, v1::Request request, std::stop_token stop_token,
                             ReplyCallback on_reply) = 0;
  /// Returns the metrics in Prometheus's text format.
  virtual std::string format_metrics() const = 0;
};

}  // namespace gheart::service
