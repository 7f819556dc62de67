#include "tests/support/prerequisites.hpp"

#include <cstdlib>

#include "kernels/core/error.hpp"
#include "kernels/device/device.hpp"
#include "kernels/simd/instruction_set.hpp"
#include "tests/support/paths.hpp"

namespace gheart::testing {
namespace {

/// False for "baseline", which every processor runs, and for an invalid GHEART_SIMD: errors there must fail.
bool is_requested_simd_unsupported() {
  const char* variable = std::getenv("GHEART_SIMD");
  const std::string_view requested = variable != nullptr ? variable : "";
  if (requested != "avx2" && requested != "avx512") return false;
  try {
    get_instruction_set();
    return false;
  } catch (const InputError&) {
    return true;
  }
}

}  // namespace

std::optional<std::string> find_skip_reason(std::string_view suite) {
  if ((suite == "data" || suite == "full_data") && !std::filesystem::is_directory(get_test_data_directory()))
    return "GHEART_TEST_DATA is not a directory";
  if (suite == "gpu" && !get_gpu_status().is_present) return "no GPU is present";
  if (suite == "simd" && is_requested_simd_unsupported())
    return "the processor lacks the instruction set in GHEART_SIMD";
  return std::nullopt;
}

}  // namespace gheart::testing
