#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/core/role.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>  // Boost 1.74 uses std::exchange without including this header.
#include <vector>

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming): Asio's name.
}

namespace gheart::service {

/// Throws InputError unless the arguments are a PEM certificate chain and its private key.
std::shared_ptr<boost::asio::ssl::context> make_tls_context(const std::string& certificate,
                                                            const std::string& key);

/// A TCP connection with optional TLS. Using one stream type instantiates Beast's templates only once.
class OptionalTlsStream {
 public:
  using executor_type = boost::asio::io_context::executor_type;
  using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, executor_type>;
  using CompletionHandler = std::move_only_function<void(boost::system::error_code, std::size_t)>;

  /// `tls` may be null.
  OptionalTlsStream(Socket socket, boost::asio::ssl::context* tls);
  OptionalTlsStream(OptionalTlsStream&&) noexcept;
  ~OptionalTlsStream();

  executor_type get_executor() const;
  void start_handshake(CompletionHandler on_complete);
  void close();
  /// Peeks at the first bytes. Transfers the socket's descriptor to `adopt` if they start the HTTP/2 preface;
  /// otherwise calls `on_http1`.
  void divert_http2(std::function<void(int)> adopt, std::function<void()> on_http1);

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    start_read(to_buffer_vector<boost::asio::mutable_buffer>(buffers), std::forward<Handler>(handler));
  }
  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    start_write(to_buffer_vector<boost::asio::const_buffer>(buffers), std::forward<Handler>(handler));
  }

  // Beast finds these two by argument-dependent lookup.
  friend void beast_close_socket(OptionalTlsStream& wire) { wire.close(); }
  template <class Handler>
  friend void async_teardown(boost::beast::role_type, OptionalTlsStream& wire, Handler&& handler) {
    wire.start_shutdown([on_complete = std::forward<Handler>(handler)](
                            boost::system::error_code error, std::size_t) mutable { on_complete(error); });
  }

 private:
  template <class Buffer, class Buffers>
  static std::vector<Buffer> to_buffer_vector(const Buffers& buffers) {
    std::vector<Buffer> list;
    for (const Buffer buffer : boost::beast::buffers_range_ref(buffers)) list.push_back(buffer);
    return list;
  }
  void start_read(const std::vector<boost::asio::mutable_buffer>& buffers, CompletionHandler on_complete);
  void start_write(const std::vector<boost::asio::const_buffer>& buffers, CompletionHandler on_complete);
  void start_shutdown(CompletionHandler on_complete);

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gheart::service
