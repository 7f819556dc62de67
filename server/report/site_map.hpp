#pragma once

#include <string>

#include "gheart/v1/run.pb.h"

namespace gheart::report {

/// Returns an SVG bull's-eye of a sweep's ranked wall sites, labelled by rank and coloured by measure. A site
/// shared by several cases shows the best. Empty if there are no sites.
std::string format_site_map(const v1::SweepResults& results);

}  // namespace gheart::report
