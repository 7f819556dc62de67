#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/anatomy/model.hpp"
#include "tests/support/paths.hpp"

/// Analytic shapes with known properties, and helpers that inspect a model.
namespace gheart::anatomy::test {

namespace fs = std::filesystem;
using ModelPointer = std::shared_ptr<const anatomy::Model>;

/// Builds a model from settings in protobuf text format. Uses the schema's defaults, except for a 1 mm
/// spacing, and by default no cache.
ModelPointer build_from_text(const std::string& anatomy, const std::string& fibres = "",
                             const BuildOptions& options = {.uses_cache = false});
ModelPointer build_from_file(const fs::path& file, const std::string& anatomy = "",
                             const std::string& fibres = "");

/// Returns the message of the InputError that `action` throws, or "accepted".
std::string capture_input_error(const std::function<void()>& action);
std::string join_warnings(const anatomy::Model& model);

/// Matcher for CHECK(message == ContainsText{"substring"}), which prints both strings on failure.
struct ContainsText {
  std::string substring;
  friend bool operator==(const std::string& text, const ContainsText& matcher) {
    return text.find(matcher.substring) != std::string::npos;
  }
  friend std::ostream& operator<<(std::ostream& out, const ContainsText& matcher) {
    return out << "a string containing '" << matcher.substring << "'";
  }
};

using Shape = std::function<int(glm::dvec3)>;
/// A grid along the LPS axes from `low` to `high`.
io::ImageGeometry make_box_grid(glm::dvec3 low, glm::dvec3 high, glm::dvec3 voxel_mm);
/// Writes the labels of `shape` on `grid` to an image, and returns `path`.
fs::path write_label_image(const fs::path& path, const io::ImageGeometry& grid, const Shape& shape);
void write_file(const fs::path& path, std::string_view bytes);
std::string read_file(const fs::path& path);

/// A biventricular phantom of half ellipsoids cut flat at z = 0, with the apex at z = -70 and the right
/// ventricle towards +x. The left wall is 10 mm thick at the base and the right wall 4 mm.
enum PhantomLabel { kLeftWall = 1, kRightWall, kLeftBlood, kRightBlood };
int get_phantom_label(glm::dvec3 position_mm);
io::ImageGeometry make_phantom_grid(glm::dvec3 voxel_mm);
/// Measures the volume of `label` within `make_phantom_grid`, by counting 0.5 mm voxels.
double measure_label_volume_ml(const Shape& shape, int label);

struct PositionedCell {
  glm::dvec3 position_mm;
  Cell cell;
};
std::vector<PositionedCell> collect_cells(const anatomy::Model& model, int stride = 1);
Cell get_nearest_cell(const anatomy::Model& model, glm::dvec3 position_mm);

/// Returns the cells connected by uncut links to the cell nearest `start`, through all 26 neighbours or
/// `faces_only`.
std::vector<PositionedCell> collect_connected_cells(const anatomy::Model& model, glm::dvec3 start,
                                                    bool faces_only = false);

/// Returns the angle between `fibre` and the circumferential direction about `up`, positive in a right-handed
/// helix.
double compute_helix_deg(glm::dvec3 fibre, glm::dvec3 outward, glm::dvec3 up);
double compute_line_angle_deg(glm::dvec3 a, glm::dvec3 b);
/// Returns the value that `fraction` of the values do not exceed.
double compute_percentile(std::vector<double> values, double fraction);

/// Returns a directory with the same object in every format, written by third-party tools (make_samples.py).
const fs::path& get_samples_directory();

}  // namespace gheart::anatomy::test
