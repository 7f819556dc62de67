#pragma once

#include <QNetworkAccessManager>
#include <QPointer>
#include <QTimer>
#include <functional>
#include <map>

#include "client/qt/network/link.hpp"
#include "client/qt/network/stream_worker.hpp"

namespace gheart::viewer {

/// The stream to the server. Reconnects automatically, and then resends every pending request.
class Connection : public QObject {
  Q_OBJECT
 public:
  enum class State { kIdle, kConnecting, kOpen, kLost, kRejected };
  using ReplyHandler = std::function<void(const v1::Reply&)>;
  using ErrorHandler = std::function<void(const QString&)>;

  Connection();
  ~Connection() override;

  void open(const Link& link);
  void close();

  State get_state() const { return state_; }
  /// The reason for state kLost or kRejected.
  const QString& get_error_message() const { return error_message_; }
  const Link& get_link() const { return link_; }
  const v1::Description& get_description() const { return description_; }

  /// Sends the message that `fill_message` populates. Does nothing unless the state is kOpen.
  void send(const std::function<void(v1::ClientMessage&)>& fill_message);
  /// Calls the RPC whose request type is that of `payload`. No handler runs after `context` is destroyed. If
  /// `on_error` is empty, errors are reported through `notification_raised`.
  void send_request(const google::protobuf::Message& payload, QObject* context, ReplyHandler on_reply = {},
                    ErrorHandler on_error = {});

 Q_SIGNALS:
  void state_changed();
  /// Emitted on every connection, before pending requests are resent.
  void opened();
  void received(const gheart::viewer::ReceivedMessage& incoming);
  /// A notification to display to the user.
  void notification_raised(const QString& text, bool is_error);

 private:
  struct PendingRequest {
    v1::Request request;
    QPointer<QObject> context;
    ReplyHandler on_reply;
    ErrorHandler on_error;
  };

  void connect_to_server();
  void open_grpc_stream(int port, const QString& path);
  void dispatch_message(const ReceivedMessage& incoming);
  void handle_description(const v1::Description& description);
  void handle_connection_error(v1::Error::Code code, const QString& error_message);
  void disconnect_from_server();
  void fail_request(const PendingRequest& pending, const QString& error_message);
  void fail_pending_requests(const QString& error_message);
  void set_state(State state, const QString& error_message = {});

  Link link_;
  State state_ = State::kIdle;
  QString error_message_;
  v1::Description description_;
  QNetworkAccessManager http_client_;
  /// Parent of the current attempt's objects: the HTTP request for api/server, then the stream worker.
  QPointer<QObject> connection_attempt_;
  QPointer<StreamWorker> stream_worker_;
  std::map<std::uint32_t, PendingRequest> pending_requests_;
  std::uint32_t last_request_id_ = 0;
  QTimer retry_timer_;
  QTimer idle_timer_;
  bool keepalive_pending_ = false;
};

/// Returns a random hexadecimal key, such as a `command_id` or `client_key`.
std::string generate_random_key();

}  // namespace gheart::viewer
