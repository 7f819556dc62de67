#include "server/base/errors.hpp"

#include <cerrno>
#include <new>
#include <system_error>

namespace gheart {
namespace {

template <class Error>
bool is_instance(const std::exception& error) {
  return dynamic_cast<const Error*>(&error) != nullptr;
}

}  // namespace

bool is_disk_full_errno(int code) { return code == ENOSPC || code == EDQUOT || code == EFBIG; }

ErrorKind classify_error(const std::exception& error) {
  if (is_instance<CorruptFileError>(error)) return ErrorKind::kCorruptFile;
  if (is_instance<DiskFullError>(error)) return ErrorKind::kDiskFull;
  if (is_instance<std::bad_alloc>(error)) return ErrorKind::kOutOfMemory;
  if (is_instance<DeviceUnavailableError>(error)) return ErrorKind::kDeviceUnavailable;
  if (is_instance<DivergenceError>(error)) return ErrorKind::kDivergence;
  if (is_instance<InputError>(error)) return ErrorKind::kInvalidInput;
  if (const auto* system_error = dynamic_cast<const std::system_error*>(&error)) {
    const std::error_condition condition = system_error->code().default_error_condition();
    if (condition.category() == std::generic_category() && is_disk_full_errno(condition.value()))
      return ErrorKind::kDiskFull;
  }
  return ErrorKind::kInternal;
}

int get_exit_status(const std::exception& error) {
  return classify_error(error) == ErrorKind::kInvalidInput ? kExitBadInput : kExitFailure;
}

}  // namespace gheart
