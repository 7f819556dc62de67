#include "server/base/text/strings.hpp"

#include <algorithm>
#include <cctype>

namespace gheart {

std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower)
    character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return lower;
}

std::string_view strip_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string_view trim_whitespace(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r") + 1 - first);
}

std::string_view pop_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trim_whitespace(line);
}

std::vector<std::string_view> split_tokens(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> tokens;
  for (std::size_t token_start = text.find_first_not_of(separators); token_start != std::string::npos;) {
    const std::size_t end = text.find_first_of(separators, token_start);
    tokens.push_back(text.substr(token_start, end - token_start));
    token_start = text.find_first_not_of(separators, end);
  }
  return tokens;
}

}  // namespace gheart
