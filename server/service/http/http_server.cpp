#include "server/service/http/http_server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>

#include <chrono>
#include <system_error>
#include <thread>

#include "server/service/http/optional_tls_stream.hpp"

namespace gheart::service {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
namespace websocket = beast::websocket;
using asio::ip::tcp;
using namespace std::chrono_literals;

using RequestParser = http::request_parser<http::empty_body>;

constexpr auto kRequestTimeout = 20s;
/// An idle peer is pinged after half this time, which also keeps proxies from closing a paused stream.
constexpr auto kIdleTimeout = 30s;
constexpr std::uint32_t kMaxHeaderBytes = 32 * 1024;

/// State shared by all connections. Each holds a reference, so the use count is the connection count.
struct ServerContext {
  HttpOptions options;
  HttpServer::Handler handler;
  std::shared_ptr<asio::ssl::context> tls;
};

std::string to_string(beast::string_view view) { return {view.data(), view.size()}; }

HttpRequest convert_request(const RequestParser::value_type& request, const std::string& address,
                            const HttpOptions& options) {
  HttpRequest converted{.method = to_string(request.method_string()),
                        .target = to_string(request.target()),
                        .host = to_string(request[http::field::host]),
                        .origin = to_string(request[http::field::origin]),
                        .authorization = to_string(request[http::field::authorization]),
                        .accept_encoding = to_string(request[http::field::accept_encoding]),
                        .is_websocket_upgrade = websocket::is_upgrade(request),
                        .address = address};
  if (!options.identity_header.empty()) converted.user = to_string(request[options.identity_header]);
  for (const auto protocol : http::token_list(request[http::field::sec_websocket_protocol]))
    converted.protocols.push_back(to_string(protocol));
  return converted;
}

class WebSocketConnection : public std::enable_shared_from_this<WebSocketConnection> {
 public:
  WebSocketConnection(OptionalTlsStream stream, std::shared_ptr<ServerContext> context)
      : context_(std::move(context)), socket_(std::move(stream)) {
    socket_.binary(true);
    socket_.auto_fragment(false);
    socket_.read_message_max(context_->options.max_message_bytes);
    socket_.set_option(websocket::stream_base::timeout{kRequestTimeout, kIdleTimeout, true});
  }

  void start_accept(const RequestParser::value_type& request, HttpResponse response) {
    socket_.set_option(
        websocket::stream_base::decorator([headers = response.headers](websocket::response_type& handshake) {
          for (const auto& [name, value] : headers) handshake.set(name, value);
        }));
    socket_.async_accept(request,
                         [self = shared_from_this(),
                          open_websocket = std::move(response.open_websocket)](beast::error_code error) {
                           if (error) return;
                           self->handler_ = open_websocket(self->make_notifier());
                           self->start_read();
                           self->start_write();
                         });
  }

 private:
  std::function<void()> make_notifier() {
    return [weak = weak_from_this(), executor = socket_.get_executor()] {
      asio::post(executor, [weak] {
        if (const auto self = weak.lock()) self->start_write();
      });
    };
  }

  void start_read() {
    socket_.async_read(incoming_, [self = shared_from_this()](beast::error_code error, std::size_t bytes) {
      if (error) return self->close_connection();
      if (self->handler_)
        self->handler_->receive_message({static_cast<const char*>(self->incoming_.data().data()), bytes});
      self->incoming_.clear();
      self->start_read();
    });
  }

  void start_write() {
    if (!handler_ || outgoing_) return;
    outgoing_ = handler_->take_next_message();
    if (outgoing_) {
      socket_.async_write(asio::buffer(*outgoing_),
                          [self = shared_from_this()](beast::error_code error, std::size_t) {
                            self->outgoing_.reset();
                            if (error) return self->close_connection();
                            self->start_write();
                          });
    } else if (handler_->is_ended()) {
      handler_.reset();
      socket_.async_close(websocket::close_code::normal, [self = shared_from_this()](beast::error_code) {});
    }
  }

  void close_connection() {
    handler_.reset();
    socket_.next_layer().close();
  }

  std::shared_ptr<ServerContext> context_;
  websocket::stream<OptionalTlsStream, /*deflateSupported=*/false> socket_;
  beast::flat_buffer incoming_;
  std::optional<std::string> outgoing_;
  std::unique_ptr<WebSocketHandler> handler_;
};

class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(OptionalTlsStream::Socket socket, std::string address,
                 std::shared_ptr<ServerContext> context)
      : context_(std::move(context)),
        address_(std::move(address)),
        stream_(std::move(socket), context_->tls.get()),
        deadline_(stream_.get_executor()) {}

  void start() {
    restart_timeout();
    if (const auto& adopt = context_->options.adopt_http2_connection; adopt && !context_->tls)
      return stream_.divert_http2(adopt, [self = shared_from_this()] { self->start_read(); });
    stream_.start_handshake([self = shared_from_this()](beast::error_code error, std::size_t) {
      if (!error) self->start_read();
    });
  }

 private:
  void restart_timeout() {
    deadline_.expires_after(kRequestTimeout);
    deadline_.async_wait([weak = weak_from_this()](beast::error_code error) {
      if (const auto self = weak.lock(); self && !error) self->stream_.close();
    });
  }

  void start_read() {
    parser_.emplace().header_limit(kMaxHeaderBytes);
    restart_timeout();
    http::async_read_header(
        stream_, buffer_, *parser_,
        [self = shared_from_this()](beast::error_code error, std::size_t) { self->handle_request(error); });
  }

  void handle_request(beast::error_code error) {
    if (error == http::error::header_limit)
      return send_response({431, {}, "The headers are too large.\n"}, false);
    if (error == http::error::end_of_stream || error == asio::error::operation_aborted) return;
    if (error) return send_response({400, {}, "Malformed HTTP request.\n"}, false);
    HttpResponse response = context_->handler(convert_request(parser_->get(), address_, context_->options));
    if (response.open_websocket) {
      return std::make_shared<WebSocketConnection>(std::move(stream_), context_)
          ->start_accept(parser_->get(), std::move(response));
    }
    // Request bodies are never read, so a connection cannot be reused after one.
    send_response(std::move(response), parser_->is_done() && parser_->get().keep_alive());
  }

  void send_response(HttpResponse response, bool keep_alive) {
    response_ = {static_cast<http::status>(response.status), 11, std::move(response.body)};
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.keep_alive(keep_alive);
    response_.prepare_payload();
    if (parser_->get().method() == http::verb::head) response_.body().clear();
    restart_timeout();
    http::async_write(stream_, response_,
                      [self = shared_from_this(), keep_alive](beast::error_code error, std::size_t) {
                        if (!error && keep_alive) self->start_read();
                      });
  }

  std::shared_ptr<ServerContext> context_;
  std::string address_;
  OptionalTlsStream stream_;
  asio::steady_timer deadline_;
  beast::flat_buffer buffer_;
  std::optional<RequestParser> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

class HttpServer::Listener {
 public:
  Listener(const HttpOptions& options, Handler handler)
      : context_(std::make_shared<ServerContext>(ServerContext{
            options, std::move(handler),
            options.tls_key.empty() ? nullptr : make_tls_context(options.tls_certificate, options.tls_key)})),
        acceptor_(io_, {asio::ip::make_address(options.address), static_cast<std::uint16_t>(options.port)}),
        port_(acceptor_.local_endpoint().port()) {
    start_accept();
    thread_ = std::jthread([this] { run(); });
  }
  ~Listener() { io_.stop(); }

  int get_port() const { return port_; }

 private:
  void run() {
    while (!io_.stopped()) {
      try {
        io_.run();
      } catch (const std::exception& error) {
        context_->options.log_failure(error);
      }
    }
  }

  void start_accept() {
    acceptor_.async_accept(io_, [this](beast::error_code error, OptionalTlsStream::Socket socket) {
      if (error) {
        // Usually descriptor exhaustion; an immediate retry would busy-loop.
        retry_timer_.expires_after(100ms);
        return retry_timer_.async_wait([this](beast::error_code) { start_accept(); });
      }
      start_accept();
      if (context_.use_count() > context_->options.max_connections) return;
      socket.set_option(tcp::no_delay(true), error);
      std::string address = socket.remote_endpoint(error).address().to_string();
      std::make_shared<HttpConnection>(std::move(socket), std::move(address), context_)->start();
    });
  }

  std::shared_ptr<ServerContext> context_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_;
  int port_;
  asio::steady_timer retry_timer_{io_};
  std::jthread thread_;
};

HttpServer::HttpServer(const HttpOptions& options, Handler handler) try
    : listener_(std::make_unique<Listener>(options, std::move(handler))) {
} catch (const boost::system::system_error& error) {
  throw std::system_error(error.code().value(), std::generic_category());
}

HttpServer::~HttpServer() = default;

int HttpServer::get_port() const { return listener_->get_port(); }

}  // namespace gheart::service
