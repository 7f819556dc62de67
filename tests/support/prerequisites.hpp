#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gheart::testing {

/// Why this machine cannot run the cases of the doctest suite `suite`, or nullopt if it can.
///
/// | Suite           | Skipped if                                                    |
/// | data, full_data | the test data directory does not exist                        |
/// | gpu             | no GPU is present; one that is present but unusable must fail |
/// | simd            | the processor lacks the instruction set in GHEART_SIMD        |
std::optional<std::string> find_skip_reason(std::string_view suite);

}  // namespace gheart::testing
