#pragma once

#include <exception>
#include <stdexcept>
#include <stop_token>
#include <string>

#include "gheart/v1/service.pb.h"

namespace gheart::service {

/// An exception with an explicit status code.
class RpcError : public std::runtime_error {
 public:
  RpcError(v1::Error::Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  v1::Error::Code get_code() const { return code_; }

 private:
  v1::Error::Code code_;
};

v1::Error make_error(v1::Error::Code code, const std::string& message);

/// Maps an exception to the status code and message that a client receives, on every transport.
v1::Error to_error(const std::exception& failure);

RpcError make_cancelled_error();
RpcError make_shutdown_error();
RpcError make_invalid_link_error();
RpcError make_session_deleted_error();

/// Throws RpcError (CANCELLED) if a stop has been requested.
void throw_if_cancelled(const std::stop_token& stop_token);

/// Throws InputError, naming `field_name`, if `text` exceeds `max_bytes` or contains a control character.
void validate_text(const std::string& text, const std::string& field_name, std::size_t max_bytes);

}  // namespace gheart::service
