#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gheart {

/// Quotes a CSV field if necessary. Text that a spreadsheet would evaluate as a formula is prefixed with an
/// apostrophe.
std::string escape_csv_field(std::string_view text);

struct CsvRow {
  int line_number;
  std::vector<std::string> fields;
};

/// Parses CSV as spreadsheets save it: UTF-8 with an optional byte order mark, any line ending, and commas,
/// semicolons or tabs. Blank rows are skipped, and the others are padded to the field count of the first.
/// Errors name `source` and the line.
std::vector<CsvRow> parse_csv_table(std::string_view text, const std::string& source);

}  // namespace gheart
