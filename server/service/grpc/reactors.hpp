#pragma once

#include <grpcpp/grpcpp.h>

#include "server/service/service_interface.hpp"
#include "server/service/thread_pool.hpp"

namespace gheart::service {

using WatchReactor = grpc::ServerBidiReactor<v1::ClientMessage, v1::ServerMessage>;

// These authenticate the call and return a reactor that deletes itself. No reaction blocks.

/// Wraps `request` in a v1::Request, and unwraps the v1::Reply into `response`.
grpc::ServerUnaryReactor* start_unary_call(ServiceInterface& service,
                                           const grpc::CallbackServerContext& context,
                                           const google::protobuf::Message& request,
                                           google::protobuf::Message& response);

/// Connects the call to a ViewerStream. Its notifications are handled on `write_pool`.
WatchReactor* start_watch_call(ServiceInterface& service, const grpc::CallbackServerContext& context,
                               asio::thread_pool& write_pool);

}  // namespace gheart::service
