#include "server/service/auth/tokens.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>
#include <format>
#include <fstream>
#include <iomanip>

#include "kernels/core/error.hpp"
#include "server/base/text/encoding.hpp"
#include "server/base/text/strings.hpp"

namespace gheart::service {

std::string_view parse_bearer_token(std::string_view authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  const bool is_bearer = authorization.size() > kScheme.size() &&
                         strncasecmp(authorization.data(), kScheme.data(), kScheme.size()) == 0;
  return is_bearer ? authorization.substr(kScheme.size()) : std::string_view();
}

std::string generate_token() { return generate_random_hex(16); }

std::string generate_id() { return generate_random_hex(6); }

std::string read_token_file(const std::filesystem::path& file) {
  constexpr std::size_t kMinTokenLength = 8;
  constexpr std::size_t kMaxTokenLength = 1024;
  std::ifstream stream(file);
  if (!stream) throw InputError(std::format("cannot read the token file {}", file.string()));
  std::string token;
  char trailing_character = 0;
  stream >> std::setw(kMaxTokenLength) >> token >> trailing_character;
  token = std::string(strip_byte_order_mark(token));
  const bool is_printable =
      std::ranges::all_of(token, [](unsigned char character) { return std::isgraph(character); });
  if (trailing_character != 0 || !is_printable || token.size() < kMinTokenLength) {
    throw InputError(std::format(
        "{} must contain one word of {} to {} ASCII characters; `openssl rand -hex 16` generates one",
        file.string(), kMinTokenLength, kMaxTokenLength));
  }
  return token;
}

}  // namespace gheart::service
