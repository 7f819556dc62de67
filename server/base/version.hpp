#pragma once

#include <string>

namespace gheart {

/// Returns a version such as "0.1.0".
std::string get_program_version();

}  // namespace gheart
