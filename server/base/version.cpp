#include "server/base/version.hpp"

namespace gheart {

std::string get_program_version() { return GHEART_VERSION; }

}  // namespace gheart
