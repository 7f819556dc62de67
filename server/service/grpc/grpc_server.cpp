#include "server/service/grpc/grpc_server.hpp"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/generic_stub.h>
#include <spdlog/spdlog.h>

#include <format>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>

#include "gheart/v1/service.grpc.pb.h"
#include "server/service/auto_reset_event.hpp"
#include "server/service/grpc/reactors.hpp"
#include "server/service/options.hpp"

namespace gheart::service {
namespace {

constexpr int kKeepAliveMs = 15'000;
constexpr int kWriteThreadCount = 4;
/// Only the reflection service is synchronous.
constexpr int kMaxSynchronousThreads = 32;

class HeartService final : public v1::Heart::CallbackService {
  using Context = grpc::CallbackServerContext;
  using Reactor = grpc::ServerUnaryReactor;

 public:
  explicit HeartService(ServiceInterface& service) : service_(service) {}

  WatchReactor* Watch(Context* context) override { return start_watch_call(service_, *context, write_pool_); }
  Reactor* Describe(Context* context, const v1::DescribeRequest* request,
                    v1::Description* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* ListSessions(Context* context, const v1::ListSessionsRequest* request,
                        v1::SessionList* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* GetStatus(Context* context, const v1::StatusRequest* request, v1::Status* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Draw(Context* context, const v1::DrawRequest* request, v1::File* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Pick(Context* context, const v1::PickRequest* request, v1::Picks* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* GetHistogram(Context* context, const v1::HistogramRequest* request,
                        v1::Histogram* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* GetTraces(Context* context, const v1::TracesRequest* request, v1::Traces* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Download(Context* context, const v1::DownloadRequest* request, v1::File* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Drive(Context* context, const v1::DriveRequest* request, v1::Status* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Steer(Context* context, const v1::SteerRequest* request, v1::Event* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* TryPacing(Context* context, const v1::TryPacingRequest* request,
                     v1::TriedPacing* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Annotate(Context* context, const v1::AnnotateRequest* request, v1::Done* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Export(Context* context, const v1::ExportRequest* request, v1::File* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Upload(Context* context, const v1::UploadRequest* request, v1::Uploaded* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* ActivateSurface(Context* context, const v1::ActivateSurfaceRequest* request,
                           v1::File* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* CreateSession(Context* context, const v1::CreateSessionRequest* request,
                         v1::SessionEntry* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* SaveSession(Context* context, const v1::SaveSessionRequest* request,
                       v1::SessionEntry* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* DeleteSession(Context* context, const v1::DeleteSessionRequest* request,
                         v1::Done* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }
  Reactor* Share(Context* context, const v1::ShareRequest* request, v1::Links* response) override {
    return start_unary_call(service_, *context, *request, *response);
  }

 private:
  ServiceInterface& service_;
  asio::thread_pool write_pool_{kWriteThreadCount};
};

std::shared_ptr<grpc::ServerCredentials> make_credentials(const GrpcOptions& options) {
  if (options.tls_key.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({options.tls_key, options.tls_certificate});
  return grpc::SslServerCredentials(tls);
}

void initialise_grpc() {
  // A port in use is an expected condition here, which gRPC would log as a long error.
  gpr_set_log_function([](gpr_log_func_args* entry) { spdlog::debug("gRPC: {}", entry->message); });
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

/// Each callback thread of gRPC 1.51 sleeps for 100 ms after 1 s without an event, which would delay the
/// first message after an idle period. Periodic in-process health checks keep at least one of those threads
/// polling.
void keep_callback_threads_polling(const std::stop_token& stop_token, grpc::Server& server) {
  grpc::GenericStub stub(server.InProcessChannel({}));
  const grpc::Slice empty_message;
  for (AutoResetEvent timer; !stop_token.stop_requested();) {
    grpc::ClientContext context;
    const grpc::ByteBuffer request(&empty_message, 1);
    grpc::ByteBuffer response;
    const auto completion = std::make_shared<std::promise<void>>();
    const std::future<void> completed = completion->get_future();
    stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                   [completion](const grpc::Status&) { completion->set_value(); });
    completed.wait();
    timer.wait_until(stop_token, Clock::now() + std::chrono::milliseconds(500));
  }
}

}  // namespace

std::string format_endpoint(const std::string& address, int port) {
  return address.contains(':') ? std::format("[{}]:{}", address, port) : std::format("{}:{}", address, port);
}

struct GrpcServer::Impl {
  explicit Impl(ServiceInterface& service) : heart_service(service) {}

  HeartService heart_service;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::unique_ptr<grpc::Server> server;
  std::jthread health_check_thread;
};

GrpcServer::GrpcServer(const GrpcOptions& options, ServiceInterface& service)
    : impl_(std::make_unique<Impl>(service)) {
  static std::once_flag initialised;
  std::call_once(initialised, initialise_grpc);

  grpc::ServerBuilder builder;
  builder.AddListeningPort(format_endpoint(options.address, options.port), make_credentials(options), &port_);
  impl_->acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, make_credentials(options));
  // With SO_REUSEPORT, a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepAliveMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kKeepAliveMs / 3);
  builder.SetMaxReceiveMessageSize(static_cast<int>(kMaxRequestBytes));
  builder.SetResourceQuota(grpc::ResourceQuota("gheart").SetMaxThreads(kMaxSynchronousThreads));
  builder.RegisterService(&impl_->heart_service);
  impl_->server = builder.BuildAndStart();
  if (!impl_->server) throw std::system_error(std::make_error_code(std::errc::address_in_use));
  impl_->server->GetHealthCheckService()->SetServingStatus(v1::Heart::service_full_name(), true);
  impl_->health_check_thread = std::jthread(keep_callback_threads_polling, std::ref(*impl_->server));
}

GrpcServer::~GrpcServer() {
  impl_->health_check_thread = {};
  impl_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
}

void GrpcServer::adopt_connection(int descriptor) {
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection{.fd = descriptor};
  impl_->acceptor->HandleNewConnection(&connection);
}

}  // namespace gheart::service
