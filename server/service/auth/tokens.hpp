#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gheart::service {

/// Returns TOKEN from the header value "Bearer TOKEN", or an empty string for any other scheme.
std::string_view parse_bearer_token(std::string_view authorization);

/// Returns 128 cryptographically random bits in hexadecimal.
std::string generate_token();

/// Returns 12 random hexadecimal digits, for identifiers that are not secret.
std::string generate_id();

/// Reads a file that contains one token. Throws InputError, whose message never quotes the contents.
std::string read_token_file(const std::filesystem::path& file);

}  // namespace gheart::service
