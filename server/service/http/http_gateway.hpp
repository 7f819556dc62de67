#pragma once

#include <string>

#include "server/service/http/http_server.hpp"
#include "server/service/http/origin_policy.hpp"

namespace gheart::service {

class ServiceInterface;
struct AuthContext;

struct HttpGatewayOptions {
  std::string address = "127.0.0.1";
  /// 0 selects any free port.
  int port = 0;
  /// The host in the printed link when `public_url` is empty.
  std::string server_name;
  /// The externally visible URL, or empty.
  std::string public_url;
  /// Reported by /api/server, for clients that only have the HTTP link.
  int grpc_port = 0;
  /// Receives cleartext gRPC connections made to the HTTP port, so that one tunnel serves both protocols.
  std::function<void(int)> adopt_grpc_connection;
  /// PEM contents, or empty for plain HTTP.
  std::string tls_certificate;
  std::string tls_key;
  /// The header in which a sign-on proxy names the user, or empty.
  std::string identity_header;
};

/// The HTTP routes: the browser client, the WebSocket stream, health and metrics.
class HttpGateway {
 public:
  /// Throws std::system_error if it cannot listen.
  HttpGateway(const HttpGatewayOptions& options, ServiceInterface& service);

  int get_port() const { return server_.get_port(); }

 private:
  HttpResponse handle_request(const HttpRequest& request) const;
  HttpResponse handle_authenticated_request(const HttpRequest& request, const std::string& path) const;
  HttpResponse open_websocket(const HttpRequest& request, const AuthContext& auth) const;

  ServiceInterface& service_;
  OriginPolicy origin_policy_;
  /// The body of /api/server.
  std::string server_info_json_;
  HttpServer server_;
};

}  // namespace gheart::service
