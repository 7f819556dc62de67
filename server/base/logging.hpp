#pragma once

// The process has one logger, spdlog's default. Write to it with spdlog::info and its siblings.
namespace gheart {

/// Directs the default logger to standard error, and the kernels' messages to the default logger.
void initialise_logging();

/// Switches the default logger to one JSON object per line, with "time", "level" and "message".
void enable_json_logging();

}  // namespace gheart
