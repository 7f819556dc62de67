#pragma once

#include <string>

namespace gheart {

/// Return human-readable text such as "12.3 MB", and "45 s", "12 min" or "3.5 h".
std::string format_bytes(double bytes);
std::string format_seconds(double seconds);

}  // namespace gheart
