#include "server/service/http/http_gateway.hpp"

#include <openssl/crypto.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <format>
#include <map>
#include <optional>

#include "embedded/page.hpp"
#include "server/service/auth/tokens.hpp"
#include "server/service/options.hpp"
#include "server/service/rpc_error.hpp"
#include "server/service/service_interface.hpp"

namespace gheart::service {
namespace {

constexpr int kMaxConnections = 512;
constexpr std::size_t kMaxUserBytes = 100;
constexpr std::string_view kWebSocketProtocol = "gheart.v1";
/// The protocol list is the only WebSocket header that a browser can set, so it carries the hex-encoded
/// token. A query string would be logged by proxies.
constexpr std::string_view kTokenProtocol = "bearer.";

constexpr std::string_view kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

HttpResponse make_response(int status, std::string body,
                           std::string_view type = "text/plain; charset=utf-8") {
  return {status,
          {{"Content-Type", std::string(type)},
           {"Content-Security-Policy", std::string(kContentPolicy)},
           {"Cache-Control", "no-store"},
           {"X-Content-Type-Options", "nosniff"},
           {"Referrer-Policy", "no-referrer"}},
          std::move(body)};
}

HttpResponse add_header(HttpResponse response, std::string name, std::string value) {
  response.headers.emplace_back(std::move(name), std::move(value));
  return response;
}

/// Returns the file of the browser client at `path`, if there is one.
std::optional<HttpResponse> serve_page_file(const std::string& path, const HttpRequest& request) {
  static const std::map<std::string, std::string_view> kContentTypes{
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".svg", "image/svg+xml"}};
  if (!path.starts_with('/')) return std::nullopt;
  const std::string name = path == "/" ? "index.html" : path.substr(1);
  const bool accepts_gzip = request.accept_encoding.contains("gzip");
  const auto content_type = kContentTypes.find(std::filesystem::path(name).extension());
  const auto contents = embedded::find_file(embedded::list_page(), accepts_gzip ? name + ".gz" : name);
  if (!contents || content_type == kContentTypes.end()) return std::nullopt;
  HttpResponse response = make_response(200, std::string(*contents), content_type->second);
  return accepts_gzip ? add_header(std::move(response), "Content-Encoding", "gzip") : response;
}

std::string extract_token(const HttpRequest& request) {
  for (const std::string& protocol : request.protocols) {
    if (!protocol.starts_with(kTokenProtocol)) continue;
    std::string token(protocol.size(), '\0');
    std::size_t length = 0;
    OPENSSL_hexstr2buf_ex(reinterpret_cast<unsigned char*>(token.data()), token.size(), &length,
                          protocol.c_str() + kTokenProtocol.size(), '\0');
    return token.substr(0, length);
  }
  return std::string(parse_bearer_token(request.authorization));
}

HttpResponse make_error_response(const RpcError& rpc_error) {
  const std::string text = std::string(rpc_error.what()) + "\n";
  if (rpc_error.get_code() == v1::Error::UNAUTHENTICATED)
    return add_header(make_response(401, text), "WWW-Authenticate", "Bearer");
  if (rpc_error.get_code() == v1::Error::RESOURCE_EXHAUSTED)
    return add_header(make_response(429, text), "Retry-After", "60");
  return make_response(403, text);
}

/// Carries a stream's messages as binary WebSocket messages.
class ViewerWebSocket : public WebSocketHandler {
 public:
  explicit ViewerWebSocket(std::unique_ptr<ViewerStream> stream) : stream_(std::move(stream)) {}

  void receive_message(std::string_view bytes) override {
    v1::ClientMessage message;
    // The stream replies to an empty message with an error, which also covers malformed input.
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) message.Clear();
    stream_->receive_message(message);
  }
  std::optional<std::string> take_next_message() override {
    const auto message = stream_->take_next_message();
    if (!message) return std::nullopt;
    return message->SerializeAsString();
  }
  bool is_ended() const override { return stream_->is_ended(); }

 private:
  std::unique_ptr<ViewerStream> stream_;
};

}  // namespace

HttpGateway::HttpGateway(const HttpGatewayOptions& options, ServiceInterface& service)
    : service_(service),
      origin_policy_(options.public_url, options.server_name),
      server_info_json_(
          std::format("{{\"grpc_port\":{},\"tls\":{}}}\n", options.grpc_port, !options.tls_key.empty())),
      server_(
          {options.address, options.port, kMaxRequestBytes, kMaxConnections, options.tls_certificate,
           options.tls_key, options.identity_header,
           [](const std::exception& error) { spdlog::error("An HTTP connection failed: {}", error.what()); },
           options.adopt_grpc_connection},
          [this](const HttpRequest& request) { return handle_request(request); }) {}

HttpResponse HttpGateway::handle_request(const HttpRequest& request) const {
  const std::string path = request.target.substr(0, request.target.find('?'));
  if (request.method != "GET" && request.method != "HEAD")
    return add_header(make_response(405, "Only GET and HEAD are served.\n"), "Allow", "GET, HEAD");
  // Health checks may use any of the machine's addresses as Host.
  if (path == "/healthz") return make_response(200, "ok\n");
  if (!origin_policy_.is_host_allowed(request.host))
    return make_response(
        403, "The Host header is not allowed. Behind a proxy, start the server with --public-url.\n");
  if (!origin_policy_.is_origin_allowed(request.origin, request.host))
    return make_response(403, "The Origin header is not allowed: cross-site requests are rejected.\n");

  // The page contains no data, and must load before it can read the token from its URL.
  if (auto response = serve_page_file(path, request)) return std::move(*response);

  try {
    return handle_authenticated_request(request, path);
  } catch (const RpcError& rpc_error) {
    return make_error_response(rpc_error);
  }
}

HttpResponse HttpGateway::handle_authenticated_request(const HttpRequest& request,
                                                       const std::string& path) const {
  AuthContext auth = service_.get_authenticator().authenticate(extract_token(request), request.address);
  // A header may contain arbitrary bytes, but proto strings must be UTF-8.
  for (const unsigned char character : request.user.substr(0, kMaxUserBytes))
    auth.user += character >= ' ' && character < 0x7F ? static_cast<char>(character) : '?';
  if (path == "/ws") return open_websocket(request, auth);
  if (path == "/api/server") return make_response(200, server_info_json_, "application/json");
  if (path != "/metrics") return make_response(404, "Not found.\n");
  auth.require_role(v1::ROLE_OWNER);
  return make_response(200, service_.format_metrics(), "text/plain; version=0.0.4; charset=utf-8");
}

HttpResponse HttpGateway::open_websocket(const HttpRequest& request, const AuthContext& auth) const {
  if (!request.is_websocket_upgrade)
    return add_header(make_response(426, "/ws requires a WebSocket upgrade.\n"), "Upgrade", "websocket");
  HttpResponse response;
  if (std::ranges::find(request.protocols, kWebSocketProtocol) != request.protocols.end())
    response.headers.emplace_back("Sec-WebSocket-Protocol", kWebSocketProtocol);
  response.open_websocket = [&service = service_, auth](std::function<void()> notify) {
    return std::make_unique<ViewerWebSocket>(service.open_stream(auth, std::move(notify)));
  };
  return response;
}

}  // namespace gheart::service
