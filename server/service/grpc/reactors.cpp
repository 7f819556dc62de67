#include "server/service/grpc/reactors.hpp"

#include <mutex>

#include "server/service/auth/tokens.hpp"

namespace gheart::service {
namespace {

grpc::Status to_grpc_status(const v1::Error& error) {
  return {static_cast<grpc::StatusCode>(error.code()), error.message()};
}

AuthContext authenticate_call(ServiceInterface& service, const grpc::CallbackServerContext& context) {
  const auto entry = context.client_metadata().find("authorization");
  const std::string_view authorization = entry == context.client_metadata().end()
                                             ? std::string_view()
                                             : std::string_view(entry->second.data(), entry->second.size());
  // For example "ipv4:127.0.0.1:5000".
  const std::string peer = context.peer();
  const std::size_t start = peer.find(':') + 1;
  return service.get_authenticator().authenticate(parse_bearer_token(authorization),
                                                  peer.substr(start, peer.rfind(':') - start));
}

/// Returns the member of the oneof `envelope.kind` that has the type of `payload`.
google::protobuf::Message& get_payload_field(const google::protobuf::Message& payload,
                                             google::protobuf::Message& envelope) {
  const auto& kinds = *envelope.GetDescriptor()->FindOneofByName("kind");
  int index = 0;
  while (kinds.field(index)->message_type() != payload.GetDescriptor()) ++index;
  return *envelope.GetReflection()->MutableMessage(&envelope, kinds.field(index));
}

class UnaryCall final : public grpc::ServerUnaryReactor {
 public:
  std::stop_token get_stop_token() const { return stop_source_.get_token(); }

  void OnCancel() override { stop_source_.request_stop(); }
  void OnDone() override { delete this; }

 private:
  std::stop_source stop_source_;
};

class WatchCall final : public WatchReactor, public std::enable_shared_from_this<WatchCall> {
 public:
  void start(ServiceInterface& service, const grpc::CallbackServerContext& context,
             asio::thread_pool& write_pool) {
    const std::scoped_lock lock(mutex_);
    self_ = shared_from_this();
    try {
      stream_ = service.open_stream(authenticate_call(service, context),
                                    [this, &write_pool] { schedule_write(write_pool); });
      StartRead(&incoming_message_);
    } catch (const std::exception& failure) {
      finish_call(to_grpc_status(to_error(failure)));
    }
  }

  void OnReadDone(bool ok) override {
    const std::scoped_lock lock(mutex_);
    if (!stream_) return;
    if (!ok) {
      is_input_closed_ = true;
      return write_next_message();
    }
    stream_->receive_message(incoming_message_);
    StartRead(&incoming_message_);
  }

  void OnWriteDone(bool ok) override {
    const std::scoped_lock lock(mutex_);
    outgoing_message_.reset();
    if (!ok) stream_.reset();
    write_next_message();
  }

  void OnCancel() override {
    const std::scoped_lock lock(mutex_);
    stream_.reset();
    write_next_message();
  }

  void OnDone() override {
    std::shared_ptr<WatchCall> self;
    const std::scoped_lock lock(mutex_);
    self = std::move(self_);
  }

 private:
  void schedule_write(asio::thread_pool& write_pool) {
    if (is_write_scheduled_.exchange(true)) return;
    asio::post(write_pool, [self = shared_from_this()] {
      const std::scoped_lock lock(self->mutex_);
      self->is_write_scheduled_ = false;
      self->write_next_message();
    });
  }

  /// Starts a write, or finishes the call, unless a write is in progress. Requires `mutex_`.
  void write_next_message() {
    if (is_finished_ || outgoing_message_) return;
    if (stream_) outgoing_message_ = stream_->take_next_message();
    if (outgoing_message_) return StartWrite(&*outgoing_message_);
    if (stream_ && is_input_closed_) return finish_call(grpc::Status::OK);
    // If the server ended the stream, its last message gave the cause.
    if (!stream_ || stream_->is_ended()) finish_call(grpc::Status::CANCELLED);
  }

  void finish_call(const grpc::Status& status) {
    stream_.reset();
    is_finished_ = true;
    Finish(status);
  }

  std::atomic<bool> is_write_scheduled_ = false;
  std::mutex mutex_;
  /// Keeps the reactor alive until OnDone.
  std::shared_ptr<WatchCall> self_;
  /// Null once the call is cancelled or finished.
  std::unique_ptr<ViewerStream> stream_;
  v1::ClientMessage incoming_message_;
  /// Set while a write is in progress.
  std::optional<v1::ServerMessage> outgoing_message_;
  bool is_input_closed_ = false;
  bool is_finished_ = false;
};

}  // namespace

grpc::ServerUnaryReactor* start_unary_call(ServiceInterface& service,
                                           const grpc::CallbackServerContext& context,
                                           const google::protobuf::Message& request,
                                           google::protobuf::Message& response) {
  auto* call = new UnaryCall;
  try {
    const AuthContext auth = authenticate_call(service, context);
    v1::Request envelope;
    get_payload_field(request, envelope).CopyFrom(request);
    service.start_request(auth, std::move(envelope), call->get_stop_token(),
                          [call, &response](v1::Reply reply) {
                            if (reply.has_error()) return call->Finish(to_grpc_status(reply.error()));
                            response.GetReflection()->Swap(&response, &get_payload_field(response, reply));
                            call->Finish(grpc::Status::OK);
                          });
  } catch (const std::exception& failure) {
    call->Finish(to_grpc_status(to_error(failure)));
  }
  return call;
}

WatchReactor* start_watch_call(ServiceInterface& service, const grpc::CallbackServerContext& context,
                               asio::thread_pool& write_pool) {
  const auto call = std::make_shared<WatchCall>();
  call->start(service, context, write_pool);
  return call.get();
}

}  // namespace gheart::service
