#pragma once

#include <memory>
#include <string>

namespace gheart::service {

class ServiceInterface;

struct GrpcOptions {
  std::string address = "127.0.0.1";
  /// 0 selects any free port.
  int port = 0;
  /// PEM contents, or empty to disable TLS.
  std::string tls_certificate;
  std::string tls_key;
};

/// Returns "address:port", with an IPv6 address in brackets.
std::string format_endpoint(const std::string& address, int port);

/// Serves service.proto, and the standard health and reflection services, with gRPC's callback API.
class GrpcServer {
 public:
  /// Throws std::system_error if it cannot listen.
  GrpcServer(const GrpcOptions& options, ServiceInterface& service);
  /// Cancels the calls that are still open after 200 ms, and waits for their handlers.
  ~GrpcServer();

  int get_port() const { return port_; }
  /// Takes ownership of a non-blocking socket that another listener accepted.
  void adopt_connection(int descriptor);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
  int port_ = 0;
};

}  // namespace gheart::service
