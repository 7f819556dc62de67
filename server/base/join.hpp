#pragma once

#include <algorithm>
#include <format>
#include <ranges>
#include <string_view>

namespace gheart {

/// A std::format argument that refers to a range and the separator between its elements.
template <class Range>
struct JoinView {
  const Range& range;
  std::string_view separator;
};

/// The format specification applies to each element: `std::format("{:g}", join(times_ms, " and "))`.
/// The view must not outlive `range`.
template <std::ranges::input_range Range>
JoinView<Range> join(const Range& range, std::string_view separator) {
  return {range, separator};
}

}  // namespace gheart

template <class Range>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): a specialisation for a program-defined type.
struct std::formatter<gheart::JoinView<Range>> : std::formatter<std::ranges::range_value_t<Range>> {
  auto format(const gheart::JoinView<Range>& view, std::format_context& context) const {
    std::string_view separator;
    for (const auto& element : view.range) {
      context.advance_to(std::ranges::copy(separator, context.out()).out);
      context.advance_to(std::formatter<std::ranges::range_value_t<Range>>::format(element, context));
      separator = view.separator;
    }
    return context.out();
  }
};
