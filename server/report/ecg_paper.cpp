// Coordinates in this file are in millimetres of ECG paper.

#include <algorithm>
#include <cmath>
#include <format>

#include "server/report/chart.hpp"
#include "server/report/html.hpp"

namespace gheart::report {
namespace {

constexpr int kLeadRows = 3;
constexpr int kLeadColumns = 4;
constexpr double kMaxWindowMs = 2400;
constexpr int kMaxStrips = 6;
/// Left margin, which contains the calibration pulse.
constexpr double kPaperMargin = 15;

/// Rounds `mm` up to a multiple of the 5 mm large square.
double round_up_to_large_squares(double mm) { return 5 * std::ceil(mm / 5 - 1e-9); }

/// The height of a row of leads above and below its baseline.
struct RowExtent {
  double above;
  double below;
};

RowExtent compute_row_extent(const std::vector<Curve>& leads, double gain) {
  double max_mv = 1;
  double min_mv = 0;
  for (const Curve& lead : leads) {
    for (const double value : lead.y) {
      max_mv = std::max(max_mv, value);
      min_mv = std::min(min_mv, value);
    }
  }
  return {round_up_to_large_squares(std::max(max_mv * gain + 1, 10.0)),
          round_up_to_large_squares(1 - min_mv * gain)};
}

std::string format_paper_grid(double width, double height) {
  std::string fine;
  std::string bold;
  for (int x = 0; x <= width; ++x) (x % 5 == 0 ? bold : fine) += std::format("M{},0v{}", x, height);
  for (int y = 0; y <= height; ++y) (y % 5 == 0 ? bold : fine) += std::format("M0,{}h{}", y, width);
  return std::format(
      R"(<rect width="{}" height="{}" fill="#fff7f5"/><path d="{}" stroke="#f7d3d0" stroke-width="0.1"/>)"
      R"(<path d="{}" stroke="#eda5a3" stroke-width="0.18"/>)",
      width, height, fine, bold);
}

}  // namespace

std::string format_ecg_paper(const v1::Traces& traces) {
  if (traces.ecg_size() != kLeadRows * kLeadColumns || traces.time_ms_size() < 2) return "";
  const double first_ms = traces.time_ms(0);
  const double last_ms = traces.time_ms(traces.time_ms_size() - 1);
  const double from_ms = std::max(first_ms, last_ms - kMaxWindowMs);
  // A single beat is drawn at 50 mm/s, the clinical speed for measuring intervals.
  const double mm_per_ms = last_ms - first_ms <= 1200 ? 0.05 : 0.025;
  const double column_width = std::max(round_up_to_large_squares((last_ms - from_ms) * mm_per_ms) + 5, 35.0);
  const double width = kPaperMargin + kLeadColumns * column_width;

  std::vector<Curve> leads;
  double max_magnitude_mv = 0;
  for (const auto& lead : traces.ecg()) {
    leads.push_back(extract_curve(traces, lead, from_ms));
    for (const float value : lead.values_mv())
      max_magnitude_mv = std::max<double>(max_magnitude_mv, std::abs(value));
  }
  double gain = 10;
  while (max_magnitude_mv * gain > 30 && gain > 1e-3) gain /= 2;

  std::string trace_path;
  std::string labels;
  double height = 5;
  const auto draw_row = [&](const std::vector<Curve>& row) {
    const RowExtent extent = compute_row_extent(row, gain);
    const double baseline = height + extent.above;
    trace_path += std::format("M3,{0}h2v{1}h{2}v{3}h{4}", baseline, -gain, 5, gain, 2);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Curve& lead = row[column];
      const double left = kPaperMargin + static_cast<double>(column) * column_width;
      trace_path +=
          format_path_data(lead, {left - lead.x.front() * mm_per_ms, mm_per_ms}, {baseline, -gain}, 0.06);
      labels +=
          std::format(R"(<text x="{}" y="{}">{}</text>)", left - 1, height + 2, html::escape_text(lead.name));
    }
    height = baseline + extent.below;
  };
  for (int row = 0; row < kLeadRows; ++row)
    draw_row({leads[row], leads[row + 3], leads[row + 6], leads[row + 9]});

  std::string caption = std::format(
      "{:g} mm/s and {:g} mm/mV: a small square is {:g} ms by {:g} mV. All leads show {:g} to {:g} ms.",
      1000 * mm_per_ms, gain, 1 / mm_per_ms, 1 / gain, from_ms, last_ms);
  if (from_ms > first_ms) {
    const double strip_ms = 10000;
    const double strips_from_ms = std::max(first_ms, last_ms - kMaxStrips * strip_ms);
    for (double start_ms = strips_from_ms; start_ms < last_ms - 10; start_ms += strip_ms)
      draw_row({extract_curve(traces, traces.ecg(1), start_ms, start_ms + strip_ms)});
    caption += std::format(" The rhythm strip starts at {:g} ms.", strips_from_ms);
  }
  return std::format(
             R"(<svg class="ecg" role="img" aria-label="12-lead pseudo-ECG" viewBox="0 0 {} {}">{})"
             R"(<path d="{}" fill="none" stroke="#161a24" stroke-width="0.3" stroke-linejoin="round"/>)"
             R"(<g font-size="3.2" font-weight="700" fill="#161a24">{}</g></svg>)",
             width, height, format_paper_grid(width, height), trace_path, labels) +
         html::format_note(caption);
}

}  // namespace gheart::report
