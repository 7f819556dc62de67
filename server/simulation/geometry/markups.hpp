#pragma once

#include <glm/glm.hpp>

#include <filesystem>
#include <vector>

namespace gheart::simulation {

/// Points joined by line segments; may be a single point.
using Polyline = std::vector<glm::dvec3>;

/// Reads 3D Slicer markups (.mrk.json or the legacy .fcsv) in LPS and mm. A point list gives one polyline per
/// point; a line or curve gives one polyline. Throws InputError, whose message omits the file name.
std::vector<Polyline> read_markups(const std::filesystem::path& file);

}  // namespace gheart::simulation
