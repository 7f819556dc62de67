#include "server/report/chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <limits>

#include "server/report/html.hpp"

namespace gheart::report {
namespace {

constexpr std::array<const char*, 8> kCurveColours{"#c2283f", "#1f6fb5", "#15906b", "#d98a00",
                                                   "#7d4fb3", "#2aa7c4", "#8a5a3c", "#4a5266"};

struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  void include_value(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

}  // namespace

Axis::Axis(double lowest, double highest, int ticks) {
  const double span = highest > lowest ? highest - lowest : 1;
  const double power = std::pow(10.0, std::floor(std::log10(span / ticks)));
  const double raw_step = span / ticks / power;
  step = power * (raw_step <= 1.4 ? 1 : raw_step <= 2.8 ? 2 : raw_step <= 7 ? 5 : 10);
  low = std::floor(lowest / step + 1e-6) * step;
  high = std::max(std::ceil(highest / step - 1e-6) * step, low + step);
}

int Axis::get_step_count() const { return static_cast<int>(std::lround((high - low) / step)); }

Curve extract_curve(const v1::Traces& traces, const v1::Traces::Series& series, double from_ms,
                    double to_ms) {
  const auto& times = traces.time_ms();
  const auto first = std::ranges::lower_bound(times, from_ms);
  const auto end = std::upper_bound(first, times.end(), to_ms);
  const auto values = series.values_mv().begin() + (first - times.begin());
  return {series.name(), {first, end}, {values, values + (end - first)}};
}

std::string format_path_data(const Curve& curve, AxisTransform x, AxisTransform y, double resolution) {
  std::string data;
  bool is_in_segment = false;
  const auto append_point = [&](std::size_t i) {
    data += std::format("{}{:.2f},{:.2f}", is_in_segment ? ' ' : 'M', x(curve.x[i]), y(curve.y[i]));
    is_in_segment = true;
  };
  for (std::size_t first = 0, end = 0; first < curve.x.size(); first = end) {
    end = first + 1;
    if (std::isnan(curve.y[first])) {
      is_in_segment = false;
      continue;
    }
    std::size_t min_index = first;
    std::size_t max_index = first;
    for (; end < curve.x.size() && x(curve.x[end]) < x(curve.x[first]) + resolution; ++end) {
      if (curve.y[end] < curve.y[min_index]) min_index = end;
      if (curve.y[end] > curve.y[max_index]) max_index = end;
    }
    append_point(std::min(min_index, max_index));
    if (min_index != max_index) append_point(std::max(min_index, max_index));
  }
  return data;
}

std::string format_legend(const std::vector<std::pair<std::string, std::string>>& entries) {
  std::string items;
  for (const auto& [name, colour] : entries)
    items += std::format(R"(<span><i style="background:{}"></i>{}</span>)", colour, html::escape_text(name));
  return "<div class=\"legend\">" + items + "</div>\n";
}

std::string format_line_chart(const std::vector<Curve>& curves, const ChartStyle& style) {
  Extent x_extent;
  Extent y_extent;
  for (const Curve& curve : curves) {
    for (std::size_t i = 0; i < curve.x.size(); ++i) {
      x_extent.include_value(curve.x[i]);
      if (std::isfinite(curve.y[i])) y_extent.include_value(curve.y[i]);
    }
  }
  if (y_extent.low > y_extent.high) return "";
  const Axis x_axis(x_extent.low, x_extent.high, style.width / 100);
  const Axis y_axis(y_extent.low, y_extent.high, style.height / 50);
  const double left = 62;
  const double right = style.width - 20;
  const double top = 10;
  const double bottom = style.height - 44;
  const double x_scale = (right - left) / (x_axis.high - x_axis.low);
  const double y_scale = (top - bottom) / (y_axis.high - y_axis.low);
  const AxisTransform x{left - x_axis.low * x_scale, x_scale};
  const AxisTransform y{bottom - y_axis.low * y_scale, y_scale};
  const auto get_tick_value = [](const Axis& axis, int i) {
    return (std::round(axis.low / axis.step) + i) * axis.step + 0.0;
  };

  std::string svg = std::format(R"(<div><svg class="chart" role="img" aria-label="{}" viewBox="0 0 {} {}">)",
                                html::escape_text(style.y_label), style.width, style.height);
  for (int i = 0; i <= x_axis.get_step_count(); ++i)
    svg += std::format(
        R"(<path d="M{0:.1f},{1}V{2}" stroke="#eceef3"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4:g}</text>)",
        x(get_tick_value(x_axis, i)), top, bottom, bottom + 18, get_tick_value(x_axis, i));
  for (int i = 0; i <= y_axis.get_step_count(); ++i)
    svg += std::format(
        R"(<path d="M{1},{0:.1f}H{2}" stroke="#eceef3"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4:g}</text>)",
        y(get_tick_value(y_axis, i)), left, right, left - 8, get_tick_value(y_axis, i));
  svg += std::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (left + right) / 2,
                     style.height - 6, html::escape_text(style.x_label));
  svg += std::format(R"svg(<text transform="translate(13,{}) rotate(-90)" text-anchor="middle">{}</text>)svg",
                     (top + bottom) / 2, html::escape_text(style.y_label));
  std::vector<std::pair<std::string, std::string>> legend_entries;
  for (std::size_t k = 0; k < curves.size(); ++k) {
    const Curve& curve = curves[k];
    const char* colour = kCurveColours[k % kCurveColours.size()];
    svg += std::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.7" stroke-linejoin="round"/>)",
                       format_path_data(curve, x, y, 0.5), colour);
    for (std::size_t i = 0; style.show_markers && i < curve.x.size(); ++i)
      if (std::isfinite(curve.y[i]))
        svg += std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}"/>)", x(curve.x[i]),
                           y(curve.y[i]), colour);
    if (!curve.name.empty()) legend_entries.emplace_back(curve.name, colour);
  }
  return svg + "</svg>" + format_legend(legend_entries) + "</div>\n";
}

}  // namespace gheart::report
