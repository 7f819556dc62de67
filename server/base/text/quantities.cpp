#include "server/base/text/quantities.hpp"

#include <format>

namespace gheart {

std::string format_bytes(double bytes) {
  for (const char* unit : {"bytes", "kB", "MB", "GB"}) {
    if (bytes < 999.5) return std::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return std::format("{:.1f} TB", bytes);
}

std::string format_seconds(double seconds) {
  if (seconds < 10) return std::format("{:.1f} s", seconds);
  if (seconds < 120) return std::format("{:.0f} s", seconds);
  if (seconds < 7200) return std::format("{:.0f} min", seconds / 60);
  return std::format("{:.1f} h", seconds / 3600);
}

}  // namespace gheart
