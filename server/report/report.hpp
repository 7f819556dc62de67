#pragma once

#include <string>

#include "server/recording/reader.hpp"

namespace gheart::report {

struct ReportOptions {
  /// 3D images require GL, and are omitted if it is unavailable.
  bool include_3d_images = true;
};

/// Returns a self-contained HTML report of `run`, which must have a summary.
std::string format_run_report(const recording::RunReader& run, const ReportOptions& options = {});

/// Writes the report to the run's report.html.
void write_report(const recording::RunReader& run, const ReportOptions& options = {});

/// Returns a self-contained HTML report of a sweep's outcomes, curves and table.
std::string format_sweep_report(const v1::SweepResults& results);

/// Returns a PNG preview of `model`: its parts and fibres in 3D if GL is available, and three sections.
std::string render_preview_png(const std::shared_ptr<const anatomy::Model>& model);

}  // namespace gheart::report
