#include "server/io/coordinates.hpp"

#include <map>

#include "server/base/text/strings.hpp"

namespace gheart::io {

std::optional<double> parse_length_unit_mm(std::string_view unit) {
  static const std::map<std::string_view, double> kMillimetresPerUnit{
      {"nm", 1e-6},      {"um", 1e-3}, {"µm", 1e-3}, {"\\u00b5m", 1e-3}, {"micron", 1e-3},
      {"microns", 1e-3}, {"mm", 1},    {"cm", 10},   {"m", 1000}};
  const auto entry = kMillimetresPerUnit.find(to_lower_case(unit));
  return entry == kMillimetresPerUnit.end() ? std::nullopt : std::optional(entry->second);
}

}  // namespace gheart::io
