#include "server/base/text/csv.hpp"

#include <google/protobuf/stubs/common.h>

#include <algorithm>
#include <charconv>
#include <format>
#include <utility>

#include "kernels/core/error.hpp"
#include "server/base/text/strings.hpp"

namespace gheart {
namespace {

std::string trim_spaces(std::string text) {
  text.erase(text.find_last_not_of(" \t") + 1);
  return text.erase(0, text.find_first_not_of(" \t"));
}

}  // namespace

std::string escape_csv_field(std::string_view text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const bool is_formula =
      text.find_first_of("=+-@\t\r") == 0 && std::from_chars(text.data(), end, number).ptr != end;
  std::string field = is_formula ? "'" : "";
  for (const char character : text) field.append(character == '"' ? 2 : 1, character);
  return text.find_first_of(",\"\r\n") == std::string_view::npos ? field : '"' + field + '"';
}

std::vector<CsvRow> parse_csv_table(std::string_view text, const std::string& source) {
  text = strip_byte_order_mark(text);
  if (text.find('\0') != std::string_view::npos ||
      !google::protobuf::internal::IsStructurallyValidUTF8(text.data(), static_cast<int>(text.size())))
    throw InputError(source + ": this is not UTF-8 text; save the table as CSV UTF-8");
  // Keys contain none of these characters, so the first occurrence identifies the separator.
  const std::size_t delimiter_index = text.find_first_of(",;\t\r\n", text.find_first_not_of("\r\n"));
  const char separator = delimiter_index != std::string_view::npos &&
                                 (text[delimiter_index] == ';' || text[delimiter_index] == '\t')
                             ? text[delimiter_index]
                             : ',';

  std::vector<CsvRow> rows;
  int line_number = 1;
  CsvRow row{line_number, {}};
  std::string field;
  bool in_quotes = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    const char character = i < text.size() ? text[i] : '\n';
    const char next_character = i + 1 < text.size() ? text[i + 1] : '\0';
    if (character == '\r' && next_character == '\n') continue;
    const bool ends_line = character == '\n' || character == '\r';
    line_number += ends_line;
    if (in_quotes && character == '"' && next_character == '"') {
      field += text[++i];
    } else if (character == '"' && (in_quotes || field.find_first_not_of(' ') == std::string::npos)) {
      in_quotes = !in_quotes;
    } else if (in_quotes || (character != separator && !ends_line)) {
      field += character;
    } else {
      row.fields.push_back(trim_spaces(std::exchange(field, {})));
      if (!ends_line) continue;
      while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
      if (!row.fields.empty()) rows.push_back(row);
      row = {line_number, {}};
    }
  }
  if (in_quotes) throw InputError(std::format("{}:{}: a quote is never closed", source, row.line_number));
  if (rows.size() < 2) throw InputError(source + ": the table needs a row of keys, and a row for each case");
  for (CsvRow& parsed_row : rows) {
    if (parsed_row.fields.size() > rows[0].fields.size())
      throw InputError(std::format(
          "{}:{}: the row has more fields than there are keys; quote any value that contains '{}'", source,
          parsed_row.line_number, separator));
    parsed_row.fields.resize(rows[0].fields.size());
  }
  return rows;
}

}  // namespace gheart
