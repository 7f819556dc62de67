#include "server/service/rpc_error.hpp"

#include <algorithm>
#include <filesystem>
#include <format>

#include "server/base/errors.hpp"

namespace gheart::service {
namespace {

v1::Error::Code get_status_code(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const RpcError*>(&failure)) return error->get_code();
  switch (classify_error(failure)) {
    case ErrorKind::kInvalidInput:
      return v1::Error::INVALID_ARGUMENT;
    case ErrorKind::kCorruptFile:
      return v1::Error::DATA_LOSS;
    case ErrorKind::kDiskFull:
    case ErrorKind::kOutOfMemory:
      return v1::Error::RESOURCE_EXHAUSTED;
    // Not UNAVAILABLE, on which clients reconnect and retry: these recur until the settings or the server
    // change.
    case ErrorKind::kDeviceUnavailable:
    case ErrorKind::kDivergence:
      return v1::Error::FAILED_PRECONDITION;
    case ErrorKind::kInternal:
      break;
  }
  return v1::Error::INTERNAL;
}

std::string get_client_message(const std::exception& failure) {
  if (classify_error(failure) == ErrorKind::kOutOfMemory)
    return "The server is out of memory; use a coarser grid.";
  // filesystem_error::what() contains paths, which may identify a patient.
  if (const auto* error = dynamic_cast<const std::filesystem::filesystem_error*>(&failure))
    return "A file operation failed on the server: " + error->code().message();
  return failure.what();
}

}  // namespace

v1::Error make_error(v1::Error::Code code, const std::string& message) {
  v1::Error error;
  error.set_code(code);
  error.set_message(message);
  return error;
}

v1::Error to_error(const std::exception& failure) {
  return make_error(get_status_code(failure), get_client_message(failure));
}

RpcError make_cancelled_error() { return {v1::Error::CANCELLED, "The request was cancelled."}; }

RpcError make_shutdown_error() { return {v1::Error::UNAVAILABLE, "The server is stopping."}; }

RpcError make_invalid_link_error() {
  return {v1::Error::UNAUTHENTICATED, "This link has expired or been revoked."};
}

RpcError make_session_deleted_error() { return {v1::Error::NOT_FOUND, "This session has been deleted."}; }

void throw_if_cancelled(const std::stop_token& stop_token) {
  if (stop_token.stop_requested()) throw make_cancelled_error();
}

void validate_text(const std::string& text, const std::string& field_name, std::size_t max_bytes) {
  if (text.size() > max_bytes)
    throw InputError(std::format("{} is longer than {} bytes", field_name, max_bytes));
  if (std::ranges::any_of(text, [](unsigned char character) { return character < ' ' || character == 0x7F; }))
    throw InputError(field_name + " must not contain control characters");
}

}  // namespace gheart::service
