#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gheart {

std::string to_lower_case(std::string_view text);
std::string_view strip_byte_order_mark(std::string_view text);
/// Removes the first line from `text`, and returns it with whitespace trimmed.
std::string_view pop_line(std::string_view& text);
std::string_view trim_whitespace(std::string_view text);
std::vector<std::string_view> split_tokens(std::string_view text, std::string_view separators = " \t\r");

/// Returns nullopt unless all of `token` is a number.
template <class Number>
std::optional<Number> parse_number(std::string_view token) {
  if (token.starts_with('+')) token.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
  return error == std::errc() && end == token.data() + token.size() ? std::optional(number) : std::nullopt;
}

}  // namespace gheart
