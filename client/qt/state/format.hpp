// The browser client implements the format_ functions too, and tests/client_vectors.json specifies both.
#pragma once

#include <QString>
#include <string>

namespace gheart::viewer {

inline QString to_qstring(const std::string& utf8) { return QString::fromStdString(utf8); }

/// Formats `value` with at most `significant_digits` digits and no trailing zeros.
QString format_number(double value, int significant_digits = 3);
QString format_milliseconds(double time_ms);
/// At most 2 decimals and 3 significant digits; empty unless `voltage_mv` is finite.
QString format_millivolts(double voltage_mv);
QString format_time_remaining(double seconds);
/// "border_zone" becomes "Border zone", and "lv_apex" becomes "LV apex".
QString format_label(const std::string& name);

/// Qt interprets tool tips as HTML, and an ampersand in a button or menu label as a mnemonic. These functions
/// escape `plain_text` for each case.
QString escape_tool_tip(const QString& plain_text);
QString escape_mnemonics(const QString& plain_text);

}  // namespace gheart::viewer
