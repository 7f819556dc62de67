#include "client/cpp/client.hpp"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <future>
#include <mutex>

#include "gheart/v1/service.grpc.pb.h"

namespace gheart::client {
namespace {

using google::protobuf::Message;

constexpr std::size_t kUploadChunkBytes = 512 << 10;
constexpr int kKeepAliveMs = 15'000;

void throw_if_failed(const grpc::Status& status) {
  if (!status.ok())
    throw CallError(static_cast<v1::Error::Code>(status.error_code()), status.error_message());
}

/// Returns the gRPC path of the method whose input and output types are those of `request` and `reply`.
std::string find_method_path(const Message& request, const Message& reply) {
  const auto& service = *v1::Request::descriptor()->file()->service(0);
  for (int index = 0; index < service.method_count(); ++index) {
    const auto& method = *service.method(index);
    if (method.input_type() == request.GetDescriptor() && method.output_type() == reply.GetDescriptor())
      return "/" + service.full_name() + "/" + method.name();
  }
  throw std::invalid_argument("no RPC has request type " + request.GetTypeName() + " and reply type " +
                              reply.GetTypeName());
}

class GrpcWatch final : public Watch {
 public:
  GrpcWatch(grpc::Channel& channel, std::string method, const std::string& authorization)
      : method_(std::move(method)) {
    context_.AddMetadata("authorization", authorization);
    context_.set_initial_metadata_corked(true);
    // Equivalent to the generated stub, which does not accept a custom method path.
    stream_.reset(grpc::internal::ClientReaderWriterFactory<v1::ClientMessage, v1::ServerMessage>::Create(
        &channel, {method_.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING}, &context_));
  }
  ~GrpcWatch() override {
    context_.TryCancel();
    if (!finished_) stream_->Finish().IgnoreError();
  }

  bool send(const v1::ClientMessage& message) override {
    const std::scoped_lock lock(send_mutex_);
    return !finished_ && stream_->Write(message);
  }

  std::optional<v1::ServerMessage> read() override {
    if (finished_) return std::nullopt;
    v1::ServerMessage message;
    if (stream_->Read(&message)) return message;
    const std::scoped_lock lock(send_mutex_);
    finished_ = true;
    const grpc::Status status = stream_->Finish();
    if (!cancelled_) throw_if_failed(status);
    return std::nullopt;
  }

  void cancel() override {
    cancelled_ = true;
    context_.TryCancel();
  }

 private:
  std::string method_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ClientMessage, v1::ServerMessage>> stream_;
  std::mutex send_mutex_;
  std::atomic<bool> cancelled_ = false;
  bool finished_ = false;
};

}  // namespace

bool Watch::acknowledge(const v1::Frame& frame) {
  v1::ClientMessage message;
  message.set_acknowledge(frame.sequence());
  return send(message);
}

struct Client::Channel {
  std::shared_ptr<grpc::Channel> channel;
  std::string path;
  std::string authorization;
};

Client::Client(const std::string& target, const std::string& token,
               const std::optional<std::string>& trusted_pem)
    : channel_(std::make_unique<Channel>()) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // The token may be sent unencrypted, so ignore any HTTP proxy configured in the environment.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A local subchannel pool lets a new client connect immediately, without inheriting an earlier client's
  // back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const auto credentials = trusted_pem ? grpc::SslCredentials({.pem_root_certs = *trusted_pem})
                                       : grpc::InsecureChannelCredentials();
  const std::string address = target.substr(0, target.find('/'));
  channel_->channel = grpc::CreateCustomChannel("dns:///" + address, credentials, arguments);
  channel_->path = target.substr(address.size());
  channel_->authorization = "Bearer " + token;
}

Client::~Client() = default;

std::unique_ptr<Watch> Client::open() const {
  return std::make_unique<GrpcWatch>(
      *channel_->channel, channel_->path + find_method_path(v1::ClientMessage(), v1::ServerMessage()),
      channel_->authorization);
}

std::unique_ptr<Watch> Client::watch(const v1::Join& join) const {
  auto stream = open();
  v1::ClientMessage message;
  *message.mutable_join() = join;
  stream->send(message);
  return stream;
}

void Client::call(const Message& request, Message& reply) const {
  grpc::ClientContext context;
  context.AddMetadata("authorization", channel_->authorization);
  grpc::TemplatedGenericStub<Message, Message> stub(channel_->channel);
  const auto status = std::make_shared<std::promise<grpc::Status>>();
  stub.UnaryCall(&context, channel_->path + find_method_path(request, reply), {}, &request, &reply,
                 [status](const grpc::Status& result) { status->set_value(result); });
  throw_if_failed(status->get_future().get());
}

std::string Client::download(v1::File file) const {
  std::string bytes = file.data();
  while (!file.ticket().empty()) {
    v1::DownloadRequest request;
    request.set_ticket(file.ticket());
    request.set_offset(bytes.size());
    file = call<v1::File>(request);
    bytes += file.data();
  }
  return bytes;
}

v1::Uploaded Client::upload(std::string_view bytes, const std::string& extension) const {
  v1::Uploaded uploaded;
  v1::UploadRequest chunk;
  chunk.set_extension(extension);
  while (!chunk.last()) {
    chunk.set_upload(uploaded.upload());
    chunk.set_offset(chunk.offset() + chunk.data().size());
    chunk.set_data(std::string(bytes.substr(chunk.offset(), kUploadChunkBytes)));
    chunk.set_last(chunk.offset() + chunk.data().size() == bytes.size());
    uploaded = call<v1::Uploaded>(chunk);
  }
  return uploaded;
}

}  // namespace gheart::client
