#pragma once

#include <functional>
#include <string_view>

namespace gheart {

/// Receives one warning, without a prefix or a trailing newline. Calls are serialised, and may come from any
/// thread.
using LogHandler = std::function<void(std::string_view message)>;

/// Redirects the warnings of the kernels. An empty `handler` restores the default, which is standard error.
void set_log_handler(LogHandler handler);

void log_kernel_warning(std::string_view message);

}  // namespace gheart
