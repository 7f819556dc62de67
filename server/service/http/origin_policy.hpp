#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gheart::service {

/// A web origin, normalised as browsers do: lower case, with the scheme's default port filled in.
struct Origin {
  std::string scheme;
  std::string host;
  int port = 0;

  /// Parses an http or https URL, ignoring its path.
  static std::optional<Origin> parse(std::string_view url);
  bool operator==(const Origin&) const = default;
};

/// Validates the Host header, against DNS rebinding, and the Origin header, against cross-site requests.
class OriginPolicy {
 public:
  /// `public_url` is the externally visible URL, or empty. Throws InputError if it is not an http(s) URL.
  OriginPolicy(const std::string& public_url, std::string server_name);

  /// Allows loopback and `server_name` on any port, since a tunnel may remap it, and the host of
  /// `public_url`.
  bool is_host_allowed(std::string_view host_header) const;
  /// Allows an absent Origin (non-browser clients), the same origin, and the origin of `public_url`.
  bool is_origin_allowed(std::string_view origin_header, std::string_view host_header) const;

 private:
  bool is_server_name(const std::string& host) const;

  std::string server_name_;
  std::optional<Origin> public_origin_;
};

bool is_numeric_address(const std::string& host);

/// Whether `host`, a name or numeric address, denotes the loopback interface.
bool is_loopback(const std::string& host);

}  // namespace gheart::service
