#pragma once

#include <span>
#include <string>
#include <vector>

#include "gheart/v1/results.pb.h"

/// SVG plots.
namespace gheart::report {

/// An axis with round limits and about `tick_count` steps of 1, 2 or 5 times a power of ten.
struct Axis {
  Axis(double min_value, double max_value, int tick_count);
  double normalise_value(double value) const { return (value - low) / (high - low); }
  int get_step_count() const;

  double step;
  double low;
  double high;
};

/// A curve whose x never decreases. It has gaps where y is NaN.
struct Curve {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;
};

/// Returns the samples of `series` in [`from_ms`, `to_ms`].
Curve extract_curve(const v1::Traces& traces, const v1::Traces::Series& series, double from_ms = 0,
                    double to_ms = 1e300);

/// Affine map from a data value to an SVG coordinate.
struct AxisTransform {
  double offset;
  double scale;
  double operator()(double value) const { return offset + scale * value; }
};

/// Returns the `d` attribute of an SVG path. Only the minimum and maximum within each `resolution` along x
/// are kept, which bounds the size and preserves spikes.
std::string format_path_data(const Curve& curve, AxisTransform x, AxisTransform y, double resolution);

struct ChartStyle {
  std::string x_label;
  std::string y_label;
  int width = 1080;
  int height = 300;
  bool show_markers = false;
};

/// Includes a legend of the named curves. Returns an empty string if no curve has a finite value.
std::string format_line_chart(const std::vector<Curve>& curves, const ChartStyle& style);

/// `entries` are pairs of a name and a CSS colour.
std::string format_legend(const std::vector<std::pair<std::string, std::string>>& entries);

/// Returns the twelve leads on an ECG grid, with a note of paper speed and gain.
std::string format_ecg_paper(const v1::Traces& traces);

}  // namespace gheart::report
