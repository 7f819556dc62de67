#pragma once

#include <string>

#include "server/recording/reader.hpp"
#include "server/report/report.hpp"

namespace gheart::report {

/// Returns the HTML for the run's available maps of activation, APD, velocity and regions.
std::string format_map_figures(const recording::RunReader& run, const ReportOptions& options);

}  // namespace gheart::report
