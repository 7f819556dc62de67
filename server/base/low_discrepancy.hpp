#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

// A golden-ratio sequence, which covers a range evenly without aliasing with the rows of a grid.
namespace gheart {

/// Returns element `n` >= 0 of the sequence, in [0, 1).
inline double get_low_discrepancy_fraction(std::int64_t n) {
  const double phase = static_cast<double>(n) * std::numbers::phi;
  return phase - std::floor(phase);
}

/// Returns element `n` >= 0 of the sequence, in [0, `size`).
inline std::int64_t get_low_discrepancy_index(std::int64_t n, std::int64_t size) {
  return static_cast<std::int64_t>(get_low_discrepancy_fraction(n) * static_cast<double>(size));
}

}  // namespace gheart
