#include "server/service/http/origin_policy.hpp"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <utility>

#include "kernels/core/error.hpp"

namespace gheart::service {
namespace {

std::optional<Origin> parse_host_header(std::string_view host_header, const std::string& scheme = "http") {
  if (host_header.find('/') != std::string_view::npos) return std::nullopt;
  return Origin::parse(scheme + "://" + std::string(host_header));
}

}  // namespace

std::optional<Origin> Origin::parse(std::string_view url) {
  std::string text(url);
  std::ranges::transform(text, text.begin(), [](unsigned char character) { return std::tolower(character); });
  const bool is_https = text.starts_with("https://");
  if (!is_https && !text.starts_with("http://")) return std::nullopt;
  if (text.find_first_of("?#@ \\") != std::string::npos) return std::nullopt;

  Origin origin{is_https ? "https" : "http", "", is_https ? 443 : 80};
  const std::size_t start = origin.scheme.size() + 3;
  origin.host = text.substr(start, text.find('/', start) - start);
  const std::size_t colon = origin.host.rfind(':');
  if (colon != std::string::npos && !origin.host.ends_with(']')) {
    std::uint16_t port = 0;
    const char* end = origin.host.data() + origin.host.size();
    const auto [parsed_end, error] = std::from_chars(origin.host.data() + colon + 1, end, port);
    if (error != std::errc() || parsed_end != end) return std::nullopt;
    origin.port = port;
    origin.host.resize(colon);
  }
  if (origin.host.starts_with('[') && origin.host.ends_with(']'))
    origin.host = origin.host.substr(1, origin.host.size() - 2);
  if (origin.host.empty()) return std::nullopt;
  return origin;
}

bool is_numeric_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 || inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool is_loopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "localhost" || host == "::1";
}

OriginPolicy::OriginPolicy(const std::string& public_url, std::string server_name)
    : server_name_(std::move(server_name)), public_origin_(Origin::parse(public_url)) {
  if (!public_url.empty() && !public_origin_)
    throw InputError("--public-url must look like https://host/path, with no query or user name");
}

bool OriginPolicy::is_server_name(const std::string& host) const {
  return is_loopback(host) || strcasecmp(host.c_str(), server_name_.c_str()) == 0;
}

bool OriginPolicy::is_host_allowed(std::string_view host_header) const {
  const auto requested = parse_host_header(host_header);
  return requested &&
         (is_server_name(requested->host) || (public_origin_ && requested->host == public_origin_->host));
}

bool OriginPolicy::is_origin_allowed(std::string_view origin_header, std::string_view host_header) const {
  if (origin_header.empty()) return true;
  const auto origin = Origin::parse(origin_header);
  if (!origin) return false;
  return origin == public_origin_ ||
         (is_server_name(origin->host) && origin == parse_host_header(host_header, origin->scheme));
}

}  // namespace gheart::service
