#pragma once

#include <glm/mat3x3.hpp>
#include <glm/vec3.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/grid/brick_grid.hpp"
#include "server/io/image/geometry.hpp"
#include "server/render/scene/colour_map.hpp"

namespace gheart::render {

/// Immutable shared values. The renderer caches derived data by pointer identity, so share them between
/// scenes instead of copying them.
using SharedValues = std::shared_ptr<const std::vector<float>>;

/// Name of the channel that defines the tissue geometry: the filled fraction of each voxel.
inline constexpr std::string_view kAnatomy = "anatomy";

/// A scalar field on its own grid.
struct Channel {
  /// Identifier used by views.
  std::string name;
  std::string label;
  std::string unit;

  /// One value per slot if `grid` is set, otherwise one per voxel of `geometry`. NaN marks a missing value.
  SharedValues values;
  std::shared_ptr<const BrickGrid> grid;
  io::ImageGeometry geometry;
  /// Copy of the slot values in CUDA memory, valid as long as `values`. Used if CUDA-GL interop is available.
  const float* device_values = nullptr;

  /// For an anatomy that is only partly simulated: the weight, in [0, 255], of overlays from the solver's
  /// grid at each voxel. Like an overlay, it is dilated slightly beyond the anatomy.
  std::shared_ptr<const std::vector<std::uint8_t>> simulated_mask;

  /// An overlay channel, such as voltage, colours the anatomy; any other is a density channel with its own
  /// geometry. Channels on a BrickGrid are overlays. Other overlays need values slightly beyond the anatomy.
  bool is_overlay = false;
  /// The values change between frames, but the set of defined voxels does not. A stationary view resamples
  /// only this channel.
  bool is_live = false;
  /// Range of representable values; values outside it are clamped.
  float min = 0;
  float max = 1;
  /// Default range of the colour map, if it differs from [min, max].
  std::optional<std::pair<float, float>> window;
  /// For labels, the name of each value from 0. A label with an empty name is not drawn.
  std::vector<std::string> categories;
  /// Index in a multi-component image; each component has its own colour.
  std::optional<int> component_index;
  /// For a frame of a time series: evenly spaced quantiles of the whole series.
  std::vector<float> series_quantiles;
};

/// Creates the live channel "voltage" from one value in mV per slot.
Channel make_voltage_channel(std::shared_ptr<const BrickGrid> grid, SharedValues values_mv);

enum class ShapeKind { kProbe, kElectrode, kLesion, kFilament, kFibre, kMesh };

/// Opaque, lit triangles.
struct Shape {
  struct Vertex {
    glm::vec3 position_mm;
    glm::vec3 normal;
    Colour colour;
  };
  ShapeKind kind = ShapeKind::kMesh;
  std::vector<Vertex> vertices;
  std::vector<std::uint32_t> triangles;

  void add_sphere(glm::vec3 centre_mm, float radius_mm, Colour colour);
  /// `colours` has either one entry or one per point.
  void add_tube(const std::vector<glm::vec3>& points_mm, float radius_mm, const std::vector<Colour>& colours,
                int side_count = 8);
};

/// Reference axes of the standard views and slices, in LPS.
struct Pose {
  /// Columns: the patient's left, posterior and superior.
  glm::dmat3 chest{1};
  /// Unit vectors: base to apex; left cavity to septum; left cavity to anterior wall.
  glm::dvec3 long_axis{0, 0, -1};
  glm::dvec3 septal_axis{-1, 0, 0};
  glm::dvec3 anterior_axis{0, -1, 0};
  /// Endpoints of the long axis, if the heart has one.
  std::optional<glm::dvec3> apex_mm;
  std::optional<glm::dvec3> base_mm;
};

/// All drawable data at one instant. Cheap to copy.
struct Scene {
  std::vector<Channel> channels;
  std::vector<std::shared_ptr<const Shape>> shapes;
  /// Bounding box of the subject, and the bounding sphere that the camera frames.
  glm::dvec3 low_mm{0};
  glm::dvec3 high_mm{0};
  glm::dvec3 centre_mm{0};
  double radius_mm = 1;
  /// Path length to which opacities refer. It scales with the subject, so that transfer functions are
  /// independent of size.
  double opacity_length_mm = 1;
  Pose pose;
  /// Name of the initial standard view.
  std::string default_view = "anterior";
  std::optional<double> time_ms;
  /// Displayed instead of the time if its unit is unknown, such as "frame 3".
  std::string time_label;

  const Channel* find_channel(std::string_view name) const;
  /// Sets the bounding box, bounding sphere and opacity length from the extent of `geometry`.
  void fit_bounds(const io::ImageGeometry& geometry);
  /// As above, for the voxels with nonzero `occupancy`.
  void fit_bounds(const io::ImageGeometry& geometry, const std::vector<float>& occupancy);
};

/// Returns the shortest side of a voxel.
double get_voxel_size_mm(const io::ImageGeometry& geometry);

}  // namespace gheart::render
