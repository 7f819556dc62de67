#include "server/service/http/optional_tls_stream.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>

#include <optional>

#include "kernels/core/error.hpp"

namespace gheart::service {

namespace asio = boost::asio;

std::shared_ptr<asio::ssl::context> make_tls_context(const std::string& certificate, const std::string& key) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  boost::system::error_code error;
  context->use_certificate_chain(asio::buffer(certificate), error);
  if (error) throw InputError("--tls-cert is not a PEM certificate");
  context->use_private_key(asio::buffer(key), asio::ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(context->native_handle()) != 1)
    throw InputError("--tls-key is not the PEM private key of the certificate");
  return context;
}

struct OptionalTlsStream::Impl {
  explicit Impl(Socket connected) : socket(std::move(connected)) {}

  Socket socket;
  std::optional<asio::ssl::stream<Socket&>> tls;
};

OptionalTlsStream::OptionalTlsStream(Socket socket, asio::ssl::context* tls)
    : impl_(std::make_unique<Impl>(std::move(socket))) {
  if (tls) impl_->tls.emplace(impl_->socket, *tls);
}

OptionalTlsStream::OptionalTlsStream(OptionalTlsStream&&) noexcept = default;
OptionalTlsStream::~OptionalTlsStream() = default;

OptionalTlsStream::executor_type OptionalTlsStream::get_executor() const {
  return impl_->socket.get_executor();
}

void OptionalTlsStream::start_handshake(CompletionHandler on_complete) {
  if (!impl_->tls) return on_complete({}, 0);
  impl_->tls->async_handshake(asio::ssl::stream_base::server,
                              [on_complete = std::move(on_complete)](
                                  boost::system::error_code error) mutable { on_complete(error, 0); });
}

void OptionalTlsStream::close() {
  boost::system::error_code ignored;
  if (impl_) impl_->socket.close(ignored);
}

void OptionalTlsStream::divert_http2(std::function<void(int)> adopt, std::function<void()> on_http1) {
  // The start of the connection preface (RFC 9113, section 3.4), which is not an HTTP/1 method.
  static constexpr std::string_view kPreface = "PRI ";
  const auto prefix = std::make_shared<std::string>(kPreface.size(), '\0');
  Socket& socket = impl_->socket;
  socket.async_receive(asio::buffer(*prefix), Socket::message_peek,
                       [&socket, prefix, adopt = std::move(adopt), on_http1 = std::move(on_http1)](
                           boost::system::error_code error, std::size_t) {
                         if (error || *prefix != kPreface) return on_http1();
                         socket.non_blocking(true);
                         adopt(socket.release());
                       });
}

void OptionalTlsStream::start_read(const std::vector<asio::mutable_buffer>& buffers,
                                   CompletionHandler on_complete) {
  if (impl_->tls) return impl_->tls->async_read_some(buffers, std::move(on_complete));
  impl_->socket.async_read_some(buffers, std::move(on_complete));
}

void OptionalTlsStream::start_write(const std::vector<asio::const_buffer>& buffers,
                                    CompletionHandler on_complete) {
  if (impl_->tls) return impl_->tls->async_write_some(buffers, std::move(on_complete));
  impl_->socket.async_write_some(buffers, std::move(on_complete));
}

void OptionalTlsStream::start_shutdown(CompletionHandler on_complete) {
  close();
  asio::post(get_executor(), [on_complete = std::move(on_complete)] mutable { on_complete({}, 0); });
}

}  // namespace gheart::service
