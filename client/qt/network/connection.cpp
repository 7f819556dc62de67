#include "client/qt/network/connection.hpp"

#include <QJsonDocument>
#include <QNetworkProxy>
#include <QNetworkReply>
#include <QSslConfiguration>
#include <QUuid>

namespace gheart::viewer {
namespace {

constexpr int kInitialRetryMs = 250;
constexpr int kMaxRetryMs = 2000;
/// A proxy can keep the connection open after the server has stopped, so the viewer sends a keepalive request
/// after this idle time.
constexpr int kIdleTimeoutMs = 15'000;
/// The server closes a stream with more than 16 pending requests.
constexpr std::size_t kMaxOpenRequests = 14;

v1::Request wrap_request(const google::protobuf::Message& payload) {
  v1::Request request;
  const auto& kinds = *v1::Request::descriptor()->FindOneofByName("kind");
  int index = 0;
  while (kinds.field(index)->message_type() != payload.GetDescriptor()) ++index;
  v1::Request::GetReflection()->MutableMessage(&request, kinds.field(index))->CopyFrom(payload);
  return request;
}

}  // namespace

std::string generate_random_key() { return QUuid::createUuid().toString(QUuid::Id128).toStdString(); }

Connection::Connection() {
  http_client_.setProxy(QNetworkProxy::NoProxy);
  http_client_.setRedirectPolicy(QNetworkRequest::SameOriginRedirectPolicy);
  retry_timer_.setSingleShot(true);
  retry_timer_.callOnTimeout(this, &Connection::connect_to_server);
  idle_timer_.setInterval(kIdleTimeoutMs);
  idle_timer_.callOnTimeout(this, [this] {
    if (state_ != State::kOpen || std::exchange(keepalive_pending_, true))
      return handle_connection_error(v1::Error::UNAVAILABLE, "The server does not answer.");
    send([](auto& message) { message.mutable_request()->mutable_describe(); });
  });
}

/// A pending HTTP request must be destroyed before `http_client_`.
Connection::~Connection() {
  disconnect_from_server();
  qDeleteAll(QObjectList(children()));
}

void Connection::open(const Link& link) {
  link_ = link;
  close();
  retry_timer_.setInterval(kInitialRetryMs);
  set_state(State::kConnecting);
  connect_to_server();
}

void Connection::close() {
  disconnect_from_server();
  description_.Clear();
  set_state(State::kIdle);
  fail_pending_requests("The connection was closed.");
}

/// Without TLS the HTTP port also accepts gRPC, so a tunnel needs no second port. With TLS, query api/server:
/// a server that terminates TLS itself has a separate gRPC port; behind a TLS proxy, gRPC uses the page's
/// port and path.
void Connection::connect_to_server() {
  connection_attempt_ = new QObject(this);
  idle_timer_.start();
  if (link_.page_url.scheme() == "http")
    return open_grpc_stream(link_.page_url.port(80), link_.page_url.path(QUrl::FullyEncoded).chopped(1));

  QNetworkRequest request(link_.page_url.resolved(QUrl("api/server")));
  request.setRawHeader("Authorization", "Bearer " + link_.token.toLatin1());
  request.setAttribute(QNetworkRequest::Http2AllowedAttribute, false);
  if (!link_.ca_certificates.isEmpty()) {
    QSslConfiguration tls_configuration = request.sslConfiguration();
    tls_configuration.setCaCertificates(QSslCertificate::fromData(link_.ca_certificates));
    request.setSslConfiguration(tls_configuration);
  }
  http_client_.clearConnectionCache();
  QNetworkReply* reply = http_client_.get(request);
  reply->setParent(connection_attempt_);
  connect(reply, &QNetworkReply::finished, this, [this, reply] {
    const int status = reply->attribute(QNetworkRequest::HttpStatusCodeAttribute).toInt();
    const QJsonDocument server_info = QJsonDocument::fromJson(reply->read(4096));
    if (reply->error() == QNetworkReply::SslHandshakeFailedError)
      return handle_connection_error(
          v1::Error::PERMISSION_DENIED,
          reply->errorString() +
              ". If the server has a certificate of its own, give it with --ca, or under File, Connect.");
    if (status == 401 || status == 429) return handle_connection_error(v1::Error::UNAUTHENTICATED, {});
    if (!server_info["grpc_port"].isDouble())
      return handle_connection_error(v1::Error::UNAVAILABLE,
                                     reply->error() ? reply->errorString() : "That is no G-Heart server.");
    if (server_info["tls"].toBool()) return open_grpc_stream(server_info["grpc_port"].toInt(), {});
    open_grpc_stream(link_.page_url.port(443), link_.page_url.path(QUrl::FullyEncoded).chopped(1));
  });
}

void Connection::open_grpc_stream(int port, const QString& path) {
  QUrl address = link_.page_url;
  address.setPort(port);
  Endpoint endpoint{
      (address.authority(QUrl::FullyEncoded) + path).toStdString(), link_.token.toStdString(), {}};
  if (link_.page_url.scheme() == "https") endpoint.trusted_pem = link_.ca_certificates.toStdString();
  stream_worker_ = new StreamWorker(endpoint);
  stream_worker_->setParent(connection_attempt_);
  connect(stream_worker_, &StreamWorker::received, this, &Connection::dispatch_message);
  connect(stream_worker_, &StreamWorker::stream_failed, this,
          [this, address](v1::Error::Code code, const QString& error_message) {
            const bool is_unreachable = code == v1::Error::UNAVAILABLE || code == v1::Error::CANCELLED;
            handle_connection_error(code, is_unreachable
                                              ? "No gRPC service answers at " + address.authority() + "."
                                              : error_message);
          });
}

void Connection::disconnect_from_server() {
  retry_timer_.stop();
  idle_timer_.stop();
  if (!connection_attempt_) return;
  for (QObject* child : connection_attempt_->children()) child->disconnect(this);
  std::exchange(connection_attempt_, nullptr)->deleteLater();
  stream_worker_ = nullptr;
}

void Connection::handle_connection_error(v1::Error::Code code, const QString& error_message) {
  disconnect_from_server();
  if (code == v1::Error::UNAUTHENTICATED || code == v1::Error::PERMISSION_DENIED) {
    set_state(State::kRejected, code == v1::Error::PERMISSION_DENIED
                                    ? error_message
                                    : "This link is not valid. It has expired or been revoked, or the server "
                                      "has started again with a new token.");
    return fail_pending_requests(error_message_);
  }
  set_state(State::kLost, error_message);
  retry_timer_.start(std::min(2 * retry_timer_.interval(), kMaxRetryMs));
}

void Connection::send(const std::function<void(v1::ClientMessage&)>& fill_message) {
  if (state_ != State::kOpen) return;
  v1::ClientMessage message;
  fill_message(message);
  stream_worker_->send(std::move(message));
}

void Connection::send_request(const google::protobuf::Message& payload, QObject* context,
                              ReplyHandler on_reply, ErrorHandler on_error) {
  PendingRequest pending{wrap_request(payload), context, std::move(on_reply), std::move(on_error)};
  if (state_ != State::kOpen)
    return fail_request(pending, "The server is out of reach. Try again once it is back.");
  if (pending_requests_.size() >= kMaxOpenRequests)
    return fail_request(pending, "The server is still busy with what you asked before.");
  pending.request.set_id(++last_request_id_);
  send([&](auto& message) { *message.mutable_request() = pending.request; });
  pending_requests_.emplace(last_request_id_, std::move(pending));
}

void Connection::dispatch_message(const ReceivedMessage& incoming) {
  keepalive_pending_ = false;
  idle_timer_.start();
  const v1::ServerMessage& message = incoming.message;
  if (message.has_description()) return handle_description(message.description());
  if (message.has_error())
    return Q_EMIT notification_raised(QString::fromStdString(message.error().message()), true);
  if (message.has_left() && state_ != State::kOpen)
    return handle_connection_error(message.left().code(), QString::fromStdString(message.left().message()));
  if (!message.has_reply()) return Q_EMIT received(incoming);
  const auto entry = pending_requests_.extract(message.reply().id());
  if (!entry) return;
  const PendingRequest& pending = entry.mapped();
  if (message.reply().has_error())
    return fail_request(pending, QString::fromStdString(message.reply().error().message()));
  if (pending.context && pending.on_reply) pending.on_reply(message.reply());
}

void Connection::handle_description(const v1::Description& description) {
  // A restarted server has lost its record of executed commands, so resending could repeat one.
  if (description.instance() != description_.instance())
    fail_pending_requests("The server restarted. Try that again.");
  const auto requests_to_resend = pending_requests_;
  description_ = description;
  retry_timer_.setInterval(kInitialRetryMs);
  state_ = State::kOpen;
  Q_EMIT opened();
  set_state(State::kOpen);
  for (const auto& entry : requests_to_resend)
    send([&](auto& message) { *message.mutable_request() = entry.second.request; });
}

void Connection::fail_request(const PendingRequest& pending, const QString& error_message) {
  if (!pending.context) return;
  if (pending.on_error) return pending.on_error(error_message);
  Q_EMIT notification_raised(error_message, true);
}

void Connection::fail_pending_requests(const QString& error_message) {
  for (const auto& [id, pending] : std::exchange(pending_requests_, {})) fail_request(pending, error_message);
}

void Connection::set_state(State state, const QString& error_message) {
  state_ = state;
  error_message_ = error_message;
  Q_EMIT state_changed();
}

}  // namespace gheart::viewer
