#pragma once

#include <charconv>
#include <cmath>
#include <concepts>
#include <string>

namespace gheart {

/// Returns the fewest digits that parse back to `value`, with an exponent only outside [1e-4, 1e16).
/// std::format would write 100000 as 1e+05, which is no TOML integer and would change the digests of stored
/// scenarios.
template <std::floating_point Real>
std::string format_decimal(Real value) {
  const Real magnitude = std::abs(value);
  const bool is_fixed = magnitude == 0 || (magnitude >= Real(1e-4) && magnitude < Real(1e16));
  char text[32];
  return {text, std::to_chars(text, std::end(text), value,
                              is_fixed ? std::chars_format::fixed : std::chars_format::scientific)
                    .ptr};
}

}  // namespace gheart
