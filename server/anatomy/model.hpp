#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/error.hpp"
#include "kernels/grid/brick_grid.hpp"
#include "server/io/image/geometry.hpp"
#include "server/io/image/image.hpp"

namespace gheart::v1 {
class Anatomy;
class Fibres;
}  // namespace gheart::v1

namespace gheart::anatomy {

/// The anatomical part of a cell or display voxel. The numeric values are stored in files.
enum class Part : std::uint8_t {
  kNone = 0,
  kLeftVentricle = 1,  ///< Includes the septum.
  kRightVentricle = 2,
  kLeftAtrium = 3,
  kRightAtrium = 4,
  kTissue = 5,  ///< Generic muscle, and slabs.
  kScar = 6,    ///< A grid cell whose links to excitable cells are all cut.
  kBorderZone = 7,
  kContext = 8,  ///< Displayed but never simulated: vessels and valves.
};
inline constexpr int kPartCount = 9;
std::string_view get_part_name(Part part);

enum class Wall : std::uint8_t { kNone, kLeftFree, kSeptum, kRightFree };
enum class Layer : std::uint8_t { kEndo, kMid, kEpi };

/// A position in the ventricular wall, including scar and border zone.
struct VentricularCoordinates {
  /// kNone outside the ventricles, where the other fields are undefined.
  Wall wall = Wall::kNone;
  /// Depth as a fraction of the wall thickness: 0 on either endocardium and 1 on the epicardium. The septum
  /// has endocardium on both sides, and reaches 0.5 in its middle.
  float transmural = 0;
  /// 0 at the apex and 1 at the base (the rim of the valves): the height along the long axis divided by the
  /// height of the nearby rim.
  float apicobasal = 0;
  /// About the left ventricle's long axis: 0 mid-septum, 90 anterior, 180 or -180 lateral, -90 inferior.
  float rotational_deg = 0;
  /// Distances through the wall to each surface. A surface that is absent is at least 100 mm away in a heart
  /// of human size.
  float lv_endo_mm = 0;
  float rv_endo_mm = 0;
  float epi_mm = 0;
  /// The AHA segment: 1 to 17 in the left ventricle and septum; 0 in the right ventricular free wall.
  std::uint8_t aha_segment = 0;
  /// The inner 30%, middle 40% and outer 30% of `transmural`.
  Layer layer = Layer::kEndo;

  float get_endo_distance_mm() const { return lv_endo_mm < rv_endo_mm ? lv_endo_mm : rv_endo_mm; }
  /// Whether the right ventricular cavity is nearer than the left.
  bool is_nearer_right_cavity() const { return rv_endo_mm < lv_endo_mm; }
};

/// One grid point of tissue.
struct Cell {
  /// In (0, 1]; 0 in padding.
  float phase = 0;
  /// Bit k cuts the link to the neighbour at kLinkOffsets[k].
  std::uint16_t cut_links = 0;
  Part part = Part::kNone;
  /// The label value in the input file.
  int label = 0;
  /// False in atria and generic muscle without supplied fibres, which should conduct isotropically.
  bool has_fibres = false;
  /// Orthonormal vectors.
  glm::vec3 fibre{1, 0, 0};
  glm::vec3 sheet{0, 1, 0};
  VentricularCoordinates coordinates;
};

/// Position and orientation of the ventricles, in LPS.
struct HeartFrame {
  /// The epicardial apex, and the point of the long axis at the level of the base.
  glm::dvec3 apex_mm{0};
  glm::dvec3 base_mm{0};
  /// The centroids of the ventricular muscle and of each cavity. Without a right ventricle, `rv_centre_mm`
  /// equals `lv_centre_mm`.
  glm::dvec3 centre_mm{0};
  glm::dvec3 lv_centre_mm{0};
  glm::dvec3 rv_centre_mm{0};
  /// Orthonormal vectors: base to apex; left cavity to mid-septum; left cavity to anterior wall.
  glm::dvec3 long_axis{0};
  glm::dvec3 septal_axis{0};
  glm::dvec3 anterior_axis{0};
  /// Columns: the patient's left, posterior and superior. The identity if `has_chest_pose`; otherwise
  /// `fitted_chest_axes`.
  glm::dmat3 chest_axes{1};
  /// The chest axes in which this heart would have the standard pose, regardless of the file's frame.
  glm::dmat3 fitted_chest_axes{1};
  /// Whether the heart has an anatomically plausible orientation in the file's frame.
  bool has_chest_pose = false;
  bool has_right_ventricle = false;
  double lv_cavity_ml = 0;
  double rv_cavity_ml = 0;
  /// Median thicknesses; 0 for a wall that is absent.
  double lv_wall_mm = 0;
  double septum_mm = 0;
  double rv_wall_mm = 0;
};

/// A dense volume of all displayed parts, on an isotropic, LPS-aligned grid of bounded size.
struct DisplayVolume {
  io::ImageGeometry geometry;
  /// The fraction of the voxel that is filled, 0 to 255.
  std::vector<std::uint8_t> phase;
  /// Set wherever `phase` is not 0.
  std::vector<Part> parts;
  /// Indexed by Part: whether the part has cells on the solver's grid.
  std::array<bool, kPartCount> is_part_simulated{};
};

struct NearestCell {
  std::int64_t slot;
  double distance_mm;
};

struct ModelData;

/// The tissue to simulate. Immutable, and safe to share between threads.
class Model {
 public:
  explicit Model(std::unique_ptr<const ModelData> data);
  ~Model();

  const std::shared_ptr<const BrickGrid>& get_grid() const;
  /// The solver's grid as an ImageGeometry.
  io::ImageGeometry get_grid_geometry() const;

  /// Computes the cells of one brick, in about 0.2 microseconds each. Padding lanes get a default Cell.
  void fill_brick_cells(std::int64_t brick_index, std::span<Cell, kBrickCells> cells) const;
  Cell compute_cell(std::int64_t slot) const;
  /// Phase and part are stored per slot, so these two are plain lookups.
  float get_phase(std::int64_t slot) const;
  Part get_part(std::int64_t slot) const;

  /// Finds the tissue cell nearest to `position_mm`. With `excludes_scar`, scar cells are skipped, and the
  /// slot is -1 if all cells are scar.
  NearestCell find_nearest_cell(glm::dvec3 position_mm, bool excludes_scar = false) const;

  /// Null unless there are ventricles with coordinates.
  const HeartFrame* get_heart_frame() const;
  bool is_slab() const;
  /// The volume of all cells, and of the cells of one part. A sheet or cable counts as one spacing thick.
  double get_tissue_volume_ml() const;
  double get_part_volume_ml(Part part) const;
  const std::vector<std::string>& get_warnings() const;

  const DisplayVolume& get_display() const;
  /// `anatomy.image`, or null.
  const std::shared_ptr<const io::Image>& get_context_image() const;
  /// The geometry of the label image, if the input was an image.
  const std::optional<io::ImageGeometry>& get_input_geometry() const;
  /// A hexadecimal hash of the settings and of the contents of every input file of the tissue.
  const std::string& get_fingerprint() const;

  const ModelData& data() const { return *data_; }

 private:
  std::unique_ptr<const ModelData> data_;
};

/// Thrown for a model that exceeds the cell limit. `cell_count` is an estimate.
struct TooManyCellsError : InputError {
  TooManyCellsError(const std::string& message, double estimated_cell_count)
      : InputError(message), cell_count(estimated_cell_count) {}
  double cell_count;
};

struct BuildOptions {
  io::ReadOptions read_options;
  /// Whether to use the cache in `get_cache_directory()`.
  bool uses_cache = true;
  /// If not 0, a model with more cells throws TooManyCellsError before the cells are allocated.
  std::int64_t max_cell_count = 0;
};

/// Builds a model. The settings must have their defaults applied; paths are absolute or relative to the
/// working directory, and directions are in LPS.
std::shared_ptr<const Model> build_model(const v1::Anatomy& anatomy, const v1::Fibres& fibres,
                                         const BuildOptions& options = {});

/// Returns GHEART_CACHE_DIR, or else gheart in the XDG cache directory. Models are stored there as
/// anatomy/FINGERPRINT.model.
std::filesystem::path get_cache_directory();

/// Serialises `model` as self-contained, versioned, compressed and checksummed bytes with no file name or
/// header text. The context image is the patient's scan, so it is included only if `with_context_image`.
std::string serialise(const Model& model, bool with_context_image = false);
std::shared_ptr<const Model> deserialise_model(std::string_view bytes);

/// Formats a human-readable report of volume, wall thickness and orientation, without the warnings.
std::string format_model_report(const Model& model);

}  // namespace gheart::anatomy
