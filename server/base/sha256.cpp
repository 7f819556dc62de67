#include "server/base/sha256.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <stdexcept>

#include "server/base/text/encoding.hpp"

namespace gheart {
namespace {

void check_digest_status(int status) {
  if (status != 1) throw std::runtime_error("OpenSSL failed to compute a SHA-256");
}

}  // namespace

Sha256Hasher::Sha256Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_) throw std::bad_alloc();
  check_digest_status(EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr));
}

void Sha256Hasher::add_bytes(std::string_view bytes) {
  check_digest_status(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

std::string Sha256Hasher::finish_hex_digest() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  check_digest_status(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
  return encode_hex(digest);
}

std::string compute_sha256_hex(std::string_view bytes) {
  Sha256Hasher hasher;
  hasher.add_bytes(bytes);
  return hasher.finish_hex_digest();
}

std::string compute_digest(std::string_view bytes) { return compute_sha256_hex(bytes).substr(0, 16); }

}  // namespace gheart
