#include "server/report/html.hpp"

#include <cmath>
#include <format>

#include "server/base/text/encoding.hpp"
#include "server/base/version.hpp"

namespace gheart::report::html {
namespace {

constexpr std::string_view kStyle = R"css(
* { box-sizing: border-box; }
body { margin: 0; background: #f3f4f7; color: #1b2130; font: 15px/1.5 system-ui, "Segoe UI", Roboto, sans-serif; }
main { max-width: 1120px; margin: 0 auto; padding: 28px 20px; }
.brand { color: #c2283f; font-size: 12px; font-weight: 700; letter-spacing: .12em; }
h1 { margin: 2px 0; font-size: 28px; line-height: 1.2; overflow-wrap: anywhere; }
h2 { margin: 0 0 12px; font-size: 18px; }
h3 { margin: 22px 0 8px; font-size: 15px; }
h2 + h3 { margin-top: 0; }
.pairs h3 { margin-top: 8px; text-align: center; }
.note, figcaption, footer, .tile span, .tile small { color: #596175; }
.note { margin: 8px 0 0; font-size: 13.5px; }
section, .tile, .warnings { background: #fff; border: 1px solid #dfe2ea; border-radius: 10px; }
section { margin-top: 14px; padding: 18px 20px; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(132px, 1fr)); gap: 10px; margin-top: 18px; }
.tile { padding: 10px 14px; }
.tile span { display: block; font-size: 12.5px; }
.tile b { font-size: 23px; font-weight: 650; }
.tile small { font-size: 13px; }
.warnings { margin: 14px 0 0; padding: 10px 18px 10px 34px; background: #fff8e6; border-color: #ecd08a; }
.scroll { margin-top: 10px; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 10px; border-bottom: 1px solid #e9ebf1; text-align: right; }
th { color: #596175; font-weight: 600; }
td, .outcomes th { white-space: nowrap; }
th:first-child, td:first-child { padding-left: 0; text-align: left; }
.outcomes td { border: 2px solid #fff; border-radius: 5px; text-align: center; }
.outcomes th { border: 0; text-align: center; }
.outcomes th:first-child { text-align: left; }
.row { display: flex; flex-wrap: wrap; gap: 12px 18px; justify-content: center; align-items: flex-end; }
.row + .row { margin-top: 10px; }
.pairs { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)); gap: 8px 24px; }
figure { margin: 0; text-align: center; }
img { width: 100%; max-height: 360px; object-fit: contain; }
figcaption { font-size: 12.5px; }
svg { display: block; width: 100%; height: auto; }
svg.ecg { border-radius: 6px; }
svg.scale { max-width: 460px; margin: 8px auto 0; }
svg.chart text, svg.scale text, svg.sites text { fill: #596175; font-size: 13px; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; justify-content: center; font-size: 13px; }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 6px; border-radius: 3px; }
summary { margin-top: 10px; cursor: pointer; font-weight: 600; }
pre { padding: 12px; overflow-x: auto; background: #f6f7fa; border-radius: 6px; font-size: 12.5px; }
footer { margin-top: 16px; font-size: 12.5px; text-align: center; }
@media print {
  body { background: #fff; print-color-adjust: exact; }
  section { border: 0; padding: 10px 0; }
  svg, .row, table { break-inside: avoid; }
  h2, h3 { break-after: avoid; }
}
)css";

std::string format_table_row(const Row& row, std::string_view tag) {
  std::string cells;
  for (const std::string& text : row) cells += std::format("<{0}>{1}</{0}>", tag, escape_text(text));
  return "<tr>" + cells + "</tr>\n";
}

}  // namespace

std::string escape_text(std::string_view text) { return escape_markup(text); }

std::string format_page(std::string_view title, std::string_view subtitle, std::string_view body_html) {
  return std::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0} · G-Heart</title><style>{1}</style></head>
<body><main><header><div class="brand">G-HEART</div><h1>{0}</h1>{2}</header>
{3}<footer>G-Heart {4} · A simulation for research, not for diagnosis or treatment.</footer></main></body></html>
)",
                     escape_text(title), kStyle, format_note(subtitle), body_html, get_program_version());
}

std::string format_section(std::string_view heading, std::string_view body_html) {
  return body_html.empty()
             ? ""
             : std::format("<section><h2>{}</h2>\n{}</section>\n", escape_text(heading), body_html);
}

std::string format_note(std::string_view text) {
  return std::format("<p class=\"note\">{}</p>\n", escape_text(text));
}

std::string format_warnings(const std::vector<std::string>& texts) {
  std::string items;
  for (const std::string& text : texts) items += "<li>" + escape_text(text) + "</li>";
  return items.empty() ? "" : R"(<ul class="warnings" aria-label="Warnings">)" + items + "</ul>\n";
}

std::string format_tiles(const std::vector<Tile>& entries) {
  std::string items;
  for (const Tile& tile : entries)
    items += std::format(R"(<div class="tile"><span>{}</span><b>{}</b> <small>{}</small></div>)",
                         escape_text(tile.label), escape_text(tile.value), escape_text(tile.unit));
  return "<div class=\"tiles\">" + items + "</div>\n";
}

std::string format_table(const std::vector<Row>& rows) {
  if (rows.size() < 2) return "";
  std::string body;
  for (const Row& row : rows) body += format_table_row(row, body.empty() ? "th" : "td");
  return "<div class=\"scroll\"><table>\n" + body + "</table></div>\n";
}

std::string format_figure(std::string_view bytes, std::string_view type, std::string_view caption,
                          double width) {
  return std::format(
      R"(<figure style="flex:{3:.2f} 1 {4:.0f}px"><img alt="{0}" src="data:image/{1};base64,{2}"><figcaption>{0}</figcaption></figure>)",
      escape_text(caption), type, encode_base64(bytes), 10 * width, 150 * width);
}

std::string format_two_columns(std::string_view elements_html) {
  return elements_html.empty() ? "" : std::format("<div class=\"pairs\">{}</div>\n", elements_html);
}

std::string format_collapsed_code(std::string_view heading, std::string_view text) {
  return std::format("<details><summary>{}</summary><pre>{}</pre></details>\n", escape_text(heading),
                     escape_text(text));
}

std::string format_number(double value, int decimal_count) {
  if (std::isnan(value)) return "–";
  const double scale = std::pow(10.0, decimal_count);
  // Adding zero turns -0 into 0.
  return std::format("{:.{}f}", std::round(value * scale) / scale + 0.0, decimal_count);
}

}  // namespace gheart::report::html
