#pragma once

#include <stdexcept>

namespace gheart {

/// Invalid user input. The message states the cause and, where possible, the fix. The CLI maps it to exit
/// status 2, and the service to an invalid-argument status.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// CUDA was requested, but no GPU is present or the GPU is unusable. The message gives the reason.
class DeviceUnavailableError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A state variable became non-finite. The message gives the time, the position and the variable.
class DivergenceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gheart
