#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace gheart {

/// Returns two lower-case hexadecimal digits for each byte.
std::string encode_hex(std::span<const unsigned char> bytes);

/// Returns `byte_count` cryptographically random bytes in hexadecimal.
std::string generate_random_hex(std::size_t byte_count);

/// Returns padded RFC 4648 base64 without line breaks. `bytes` must be shorter than 1 GiB; encode longer data
/// in chunks whose size is a multiple of 3.
std::string encode_base64(std::string_view bytes);

/// Escapes `text` for an HTML or XML element or attribute.
std::string escape_markup(std::string_view text);

}  // namespace gheart
