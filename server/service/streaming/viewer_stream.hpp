#pragma once

#include <functional>
#include <memory>

#include "server/service/service_interface.hpp"

namespace gheart::service {

class RequestDispatcher;

/// Implements ServiceInterface::open_stream. Requests on the stream go to `dispatcher`.
std::unique_ptr<ViewerStream> open_viewer_stream(RequestDispatcher& dispatcher, const AuthContext& auth,
                                                 std::function<void()> notify);

}  // namespace gheart::service
