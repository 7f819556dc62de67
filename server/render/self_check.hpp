#pragma once

#include <string>

namespace gheart::render {

struct SelfCheckResult {
  /// False if the machine has no GL; `device` then holds the reason.
  bool is_available = false;
  std::string device;
  /// PSNR of the shader's image of a small phantom against the double-precision reference.
  double psnr_db = 0;
  bool passed = false;
};

/// Self-check for `gheart doctor`. Takes about one second, and does not throw if GL is unavailable.
SelfCheckResult check_gl();

}  // namespace gheart::render
