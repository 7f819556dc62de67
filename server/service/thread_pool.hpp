#pragma once

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <utility>  // Boost 1.74 uses std::exchange without including this header.

namespace gheart::service {

namespace asio = boost::asio;

}  // namespace gheart::service
