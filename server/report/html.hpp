#pragma once

#include <string>
#include <string_view>
#include <vector>

/// HTML fragments. Parameters ending in `_html` are markup; all others are plain text and are escaped here.
namespace gheart::report::html {

std::string escape_text(std::string_view text);

/// Returns a complete page, whose content security policy forbids external resources.
std::string format_page(std::string_view title, std::string_view subtitle, std::string_view body_html);

/// Returns an empty string if `body_html` is empty.
std::string format_section(std::string_view heading, std::string_view body_html);
std::string format_note(std::string_view text);
std::string format_warnings(const std::vector<std::string>& texts);

/// A summary statistic at the top of the page.
struct Tile {
  std::string label;
  std::string value;
  std::string unit;
};
std::string format_tiles(const std::vector<Tile>& entries);

/// The first row is the header. Returns an empty string if there are no data rows.
using Row = std::vector<std::string>;
std::string format_table(const std::vector<Row>& rows);

/// Embeds an image as a data URL. `type` is "png" or "jpeg". Figures divide a row in proportion to `width`.
std::string format_figure(std::string_view bytes, std::string_view type, std::string_view caption,
                          double width = 1);

/// Lays out elements in two columns. Returns an empty string if there are none.
std::string format_two_columns(std::string_view elements_html);

/// Returns monospaced `text` in a collapsed <details> element.
std::string format_collapsed_code(std::string_view heading, std::string_view text);

/// Formats `value` with `decimal_count` decimals, or as a dash if it is NaN.
std::string format_number(double value, int decimal_count = 0);

}  // namespace gheart::report::html
