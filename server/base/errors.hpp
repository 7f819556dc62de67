#pragma once

#include <exception>
#include <stdexcept>
#include <string>

#include "kernels/core/error.hpp"

// The error types of the program. InputError, DeviceUnavailableError and DivergenceError come from the
// kernels, which build alone.
namespace gheart {

/// The disk is full or the user's quota is exhausted. Files already written remain valid.
class DiskFullError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Data that this program stored are missing, truncated or fail their checksum. The message never contains
/// the directory, which may be named after a patient.
class CorruptFileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The cause of a failure, from which the exit status and the gRPC status code are derived.
enum class ErrorKind {
  kInvalidInput,
  kCorruptFile,
  kDiskFull,
  kOutOfMemory,
  kDeviceUnavailable,
  kDivergence,
  kInternal,
};

ErrorKind classify_error(const std::exception& error);

/// Whether the errno value `code` reports a full disk, an exhausted quota or the file size limit.
bool is_disk_full_errno(int code);

inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadInput = 2;

int get_exit_status(const std::exception& error);

/// Calls `action`, and prefixes the message of any InputError with `context`.
template <class Action>
auto with_error_context(const std::string& context, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(context + ": " + error.what());
  }
}

}  // namespace gheart
