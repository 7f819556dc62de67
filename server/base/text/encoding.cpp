#include "server/base/text/encoding.hpp"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <format>
#include <stdexcept>
#include <vector>

#include "server/base/join.hpp"

namespace gheart {

std::string encode_hex(std::span<const unsigned char> bytes) {
  return std::format("{:02x}", join(bytes, ""));
}

std::string generate_random_hex(std::size_t byte_count) {
  std::vector<unsigned char> bytes(byte_count);
  if (RAND_bytes(bytes.data(), static_cast<int>(byte_count)) != 1)
    throw std::runtime_error("RAND_bytes failed");
  return encode_hex(bytes);
}

std::string encode_base64(std::string_view bytes) {
  if (bytes.size() >= std::size_t{1} << 30)
    throw std::length_error(std::format("encode_base64: {} bytes exceed the limit of 1 GiB", bytes.size()));
  // EVP_EncodeBlock appends a null character.
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view("&<>\"'").find(character) == std::string_view::npos)
      escaped += character;
    else
      escaped += std::format("&#{};", static_cast<int>(character));
  }
  return escaped;
}

}  // namespace gheart
