#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace gheart {

/// Computes a SHA-256 incrementally.
class Sha256Hasher {
 public:
  Sha256Hasher();

  void add_bytes(std::string_view bytes);
  /// Returns 64 lower-case hexadecimal digits. The hasher must not be used afterwards.
  std::string finish_hex_digest();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string compute_sha256_hex(std::string_view bytes);

/// Returns the first 16 hexadecimal digits of the SHA-256, as runs and sweeps store them.
std::string compute_digest(std::string_view bytes);

}  // namespace gheart
