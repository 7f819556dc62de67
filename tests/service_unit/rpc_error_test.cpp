#include "server/service/rpc_error.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "kernels/core/error.hpp"
#include "server/base/atomic_file.hpp"

namespace gheart::service {
namespace {

TEST_CASE("each error type maps to its status code") {
  CHECK(to_error(InputError("")).code() == v1::Error::INVALID_ARGUMENT);
  CHECK(to_error(DiskFullError("")).code() == v1::Error::RESOURCE_EXHAUSTED);
  CHECK(to_error(CorruptFileError("")).code() == v1::Error::DATA_LOSS);
  CHECK(to_error(DivergenceError("")).code() == v1::Error::FAILED_PRECONDITION);
  CHECK(to_error(DeviceUnavailableError("")).code() == v1::Error::FAILED_PRECONDITION);
  CHECK(to_error(std::system_error(ENOSPC, std::generic_category())).code() == v1::Error::RESOURCE_EXHAUSTED);
  CHECK(to_error(std::bad_alloc()).code() == v1::Error::RESOURCE_EXHAUSTED);
  CHECK(to_error(RpcError(v1::Error::NOT_FOUND, "")).code() == v1::Error::NOT_FOUND);
  CHECK(to_error(std::runtime_error("")).code() == v1::Error::INTERNAL);
}

TEST_CASE("a file system error reports a full disk and omits the path") {
  const v1::Error error = to_error(std::filesystem::filesystem_error(
      "copy", "/data/patient-name", std::make_error_code(std::errc::no_space_on_device)));
  CHECK(error.code() == v1::Error::RESOURCE_EXHAUSTED);
  CHECK_FALSE(error.message().contains("patient-name"));
}

}  // namespace

}  // namespace gheart::service
