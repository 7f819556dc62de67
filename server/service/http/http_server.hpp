#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gheart::service {

/// The request fields that the routes use. An absent header is an empty string.
struct HttpRequest {
  std::string method;
  std::string target;
  std::string host;
  std::string origin;
  std::string authorization;
  std::string accept_encoding;
  /// Sec-WebSocket-Protocol, split at its commas.
  std::vector<std::string> protocols;
  bool is_websocket_upgrade = false;
  /// The peer's numeric address, and the value of `HttpOptions::identity_header`.
  std::string address;
  std::string user;
};

/// The application side of a WebSocket. All methods are called on the server thread and must not block.
class WebSocketHandler {
 public:
  virtual ~WebSocketHandler() = default;
  virtual void receive_message(std::string_view message) = 0;
  /// Called only after the previous message has been written, so a slow reader causes no queue growth here.
  virtual std::optional<std::string> take_next_message() = 0;
  /// True once no message remains and the socket should close.
  virtual bool is_ended() const = 0;
};

struct HttpResponse {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  /// If set, the connection is upgraded to a WebSocket. The handler calls `notify`, from any thread, when a
  /// message is available.
  std::function<std::unique_ptr<WebSocketHandler>(std::function<void()> notify)> open_websocket;
};

struct HttpOptions {
  std::string address;
  /// 0 selects any free port.
  int port = 0;
  std::size_t max_message_bytes = 0;
  int max_connections = 0;
  /// PEM contents; if empty, the server uses plain HTTP.
  std::string tls_certificate;
  std::string tls_key;
  std::string identity_header;
  /// Called with an exception that terminated a connection.
  std::function<void(const std::exception&)> log_failure;
  /// If set, receives ownership of the descriptor of each cleartext HTTP/2 connection.
  std::function<void(int)> adopt_http2_connection;
};

/// An HTTP/1.1 and WebSocket server with its own thread. It is independent of routes and the schema, because
/// Beast is slow to compile.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  /// Throws std::system_error if it cannot listen.
  HttpServer(const HttpOptions& options, Handler handler);
  /// Closes all connections immediately.
  ~HttpServer();

  int get_port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace gheart::service
