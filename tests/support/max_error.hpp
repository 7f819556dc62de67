#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace gheart::testing {

/// Raises `max_error` to the magnitude of `error`. A NaN counts as infinite; std::max would discard it.
inline void update_max_error(double& max_error, double error) {
  max_error =
      std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(max_error, std::abs(error));
}

}  // namespace gheart::testing
