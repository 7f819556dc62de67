#include "client/qt/state/format.hpp"

#include <QLocale>
#include <QStringList>
#include <cmath>

namespace gheart::viewer {
namespace {

QString format_decimal(double value) {
  return QLocale(QLocale::English)
      .toString(value + 0.0, 'f', QLocale::FloatingPointShortest)
      .replace('-', u'−');
}

}  // namespace

QString format_number(double value, int significant_digits) {
  return format_decimal(QString::number(value, 'g', significant_digits).toDouble());
}

QString format_milliseconds(double time_ms) { return format_decimal(std::round(10 * time_ms) / 10) + " ms"; }

QString format_millivolts(double voltage_mv) {
  return std::isfinite(voltage_mv) ? format_number(std::round(100 * voltage_mv) / 100) + " mV" : "";
}

QString format_time_remaining(double seconds) {
  if (seconds < 90) return format_decimal(std::ceil(seconds)) + " s left";
  return seconds < 5400 ? format_decimal(std::round(seconds / 60)) + " min left"
                        : format_number(seconds / 3600, 2) + " h left";
}

QString format_label(const std::string& name) {
  static const QStringList kAcronyms{"lao", "rao", "mip", "lv", "rv"};
  const QString label = to_qstring(name).replace('_', ' ').replace('-', ' ');
  const QString first_word = label.section(' ', 0, 0);
  const qsizetype capital_count = kAcronyms.contains(first_word) ? first_word.size() : 1;
  return label.left(capital_count).toUpper() + label.mid(capital_count);
}

QString escape_tool_tip(const QString& plain_text) {
  return plain_text.isEmpty() ? plain_text : "<p>" + plain_text.toHtmlEscaped() + "</p>";
}

QString escape_mnemonics(const QString& plain_text) { return QString(plain_text).replace("&", "&&"); }

}  // namespace gheart::viewer
