#include "kernels/core/log.hpp"

#include <cstdio>
#include <mutex>
#include <print>
#include <utility>

namespace gheart {
namespace {

std::mutex log_mutex;

LogHandler& get_log_handler() {
  static LogHandler handler;
  return handler;
}

}  // namespace

void set_log_handler(LogHandler handler) {
  const std::scoped_lock lock(log_mutex);
  get_log_handler() = std::move(handler);
}

void log_kernel_warning(std::string_view message) {
  const std::scoped_lock lock(log_mutex);
  if (get_log_handler()) return get_log_handler()(message);
  std::println(stderr, "gheart: {}", message);
}

}  // namespace gheart
