// Builds a model from its settings: reads the source, analyses the ventricles, voxelises and attaches fibres.

#include <glm/trigonometric.hpp>

#include <cmath>
#include <format>

#include "gheart/v1/anatomy.pb.h"
#include "kernels/core/error.hpp"
#include "server/anatomy/cache.hpp"
#include "server/anatomy/grid/voxelise.hpp"
#include "server/anatomy/solid/sampling.hpp"
#include "server/anatomy/source.hpp"
#include "server/base/directions.hpp"
#include "server/base/errors.hpp"
#include "server/io/coordinates.hpp"

namespace gheart::anatomy {
namespace {

/// Limits on the display volume: voxels along its longest side, and total voxel count.
constexpr double kMaxDisplaySideVoxels = 400;
constexpr double kMaxDisplayVoxelCount = 7e6;

glm::dvec3 to_dvec3(const v1::Vec3& vector) { return {vector.x(), vector.y(), vector.z()}; }

double compute_display_pitch_mm(const Box& box) {
  return std::max(box.get_longest_side() / kMaxDisplaySideVoxels,
                  std::cbrt(box.size().x * box.size().y * box.size().z / kMaxDisplayVoxelCount));
}

FibreSource make_fibre_source(const v1::Fibres& fibres, bool is_slab) {
  FibreSource source;
  const auto to_radians = [](double degrees) { return static_cast<float>(glm::radians(degrees)); };
  source.rule = {
      to_radians(fibres.helix_endo_deg()),
      to_radians(fibres.helix_epi_deg()),
      to_radians(fibres.has_rv_helix_endo_deg() ? fibres.rv_helix_endo_deg() : fibres.helix_endo_deg()),
      to_radians(fibres.has_rv_helix_epi_deg() ? fibres.rv_helix_epi_deg() : fibres.helix_epi_deg()),
      to_radians(fibres.sheet_endo_deg()),
      to_radians(fibres.sheet_epi_deg())};
  if (fibres.has_direction() && fibres.has_file())
    throw InputError("fibres.direction and fibres.file are mutually exclusive; set only one");
  if (!is_slab && fibres.twist_deg() != 0)
    throw InputError("fibres.twist_deg: must be 0 unless anatomy.slab_mm is set");
  if (!fibres.has_direction() && (!is_slab || fibres.has_file())) return source;
  const glm::dvec3 fibre =
      fibres.has_direction() ? normalise_or(to_dvec3(fibres.direction()), {}) : glm::dvec3(1, 0, 0);
  if (fibre == glm::dvec3(0)) throw InputError("fibres.direction: must not be zero");
  const glm::dvec3 sheet = fibres.has_sheet()
                               ? normalise_or(to_dvec3(fibres.sheet()), {})
                               : normalise_or(glm::cross(glm::dvec3(0, 0, 1), fibre), {0, 1, 0});
  if (glm::length(glm::cross(fibre, sheet)) < 1e-3)
    throw InputError("fibres.sheet: must not be zero or parallel to the fibre direction");
  source.uniform_frame = {fibre, orthonormalise(sheet, fibre)};
  return source;
}

/// Reads `fibres.file`, which must have a vector at every cell whose position satisfies `is_inside`
/// (excitable tissue).
template <class InsidePredicate>
DirectionField read_fibres(const v1::Fibres& fibres, double scale, const ModelData& data,
                           InsidePredicate is_inside, const io::ReadOptions& options) {
  io::Image image = with_error_context("fibres.file", [&] { return io::read_image(fibres.file(), options); });
  glm::dmat3 frame = image.vector_frame;
  if (fibres.file_frame() == "LPS") frame = glm::dmat3(1);
  if (fibres.file_frame() == "RAS") frame = io::kRasToLps;
  if (fibres.file_frame() == "voxel")
    for (int axis = 0; axis < 3; ++axis) frame[axis] = glm::normalize(image.geometry.steps_mm[axis]);
  image.geometry.origin_mm *= scale;
  image.geometry.steps_mm *= scale;
  DirectionField field = extract_image_fibres(image, frame);

  const auto throw_missing_fibre = [](glm::dvec3 point_mm) {
    throw InputError(
        std::format("fibres.file: has no fibre (zero, NaN, or outside the image) in the tissue at "
                    "{:.2f}, {:.2f}, {:.2f} mm (LPS)",
                    point_mm.x, point_mm.y, point_mm.z));
  };
  const BrickGrid& grid = *data.cells.grid;
  io::for_each_voxel(image.geometry, [&](glm::ivec3 voxel, std::int64_t i) {
    if (field.fibres[i] != DirectionField::PackedDirection(0)) return;
    // A voxel that straddles the surface may have no fibre.
    for (int corner = 0; corner < 8; ++corner)
      if (!is_inside(image.geometry.get_position_mm(glm::dvec3(voxel) +
                                                    0.6 * (glm::dvec3(io::get_cube_corner(corner)) - 0.5))))
        return;
    throw_missing_fibre(image.geometry.get_position_mm(voxel));
  });
  field.extrapolate_fibres(grid.get_spacing_mm() + glm::length(image.geometry.get_spacing_mm()));
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    const glm::dvec3 position = to_vector(grid.get_position_mm(slot));
    if (grid.is_tissue(slot) && !field.has_fibre_near(position) && is_inside(position))
      throw_missing_fibre(position);
  }
  return field;
}

void build_slab(const v1::Anatomy& anatomy, const v1::Fibres& fibres, const BuildOptions& options,
                ModelData& data) {
  if (anatomy.interface_mm() > 0)
    throw InputError("anatomy.interface_mm: does not apply to a slab, whose faces lie on grid points");
  const glm::dvec3 size_mm = to_dvec3(anatomy.slab_mm());
  data.is_slab = true;
  data.materials = {{}, {Role::kTissue, 1}};
  data.cells = make_slab_cells(size_mm, anatomy.spacing_mm(), options.max_cell_count);
  if (size_mm.z > 0) data.fibres.twist_rad_per_mm = glm::radians(fibres.twist_deg()) / size_mm.z;
  data.fibres.twist_origin_z_mm = size_mm.z / 2;
  const auto is_inside = [&](glm::dvec3 point_mm) {
    return glm::distance(point_mm, glm::clamp(point_mm, glm::dvec3(0), size_mm)) < 1e-6;
  };
  if (fibres.has_file())
    data.fibres.supplied_field = read_fibres(fibres, 1, data, is_inside, options.read_options);

  // Display voxels coincide with every n-th grid point, and are surrounded by empty padding voxels.
  const double spacing_mm = anatomy.spacing_mm();
  const double pitch_mm =
      spacing_mm * std::ceil(compute_display_pitch_mm({glm::dvec3(0), size_mm + spacing_mm}) / spacing_mm);
  DisplayVolume& display = data.display;
  display.geometry = {glm::ivec3(glm::round(size_mm / pitch_mm)) + 5, glm::dvec3(-2 * pitch_mm),
                      glm::dmat3(pitch_mm)};
  io::for_each_voxel(display.geometry, [&](glm::ivec3 voxel, std::int64_t) {
    const bool is_filled = io::ImageGeometry{display.geometry.dims - 4}.contains(voxel - 2);
    display.phase.push_back(is_filled ? 255 : 0);
    display.parts.push_back(is_filled ? Part::kTissue : Part::kNone);
  });
}

/// Analyses the ventricles. If the muscle has no ventricular shape, reassigns it to Role::kTissue.
void attach_ventricles(const AnatomySource& source, ModelData& data) {
  if (!has_material(data.materials, is_ventricular_muscle)) return;
  std::vector<std::string> warnings;
  data.ventricles = analyse_ventricles(*source.solid, data.materials, source.is_oriented, warnings);
  // Wall thickness is about 1/3 of the cavity radius in a healthy ventricle, and 1/10 in an atrium.
  const auto is_too_thin = [](const HeartFrame& frame) {
    return frame.lv_wall_mm < 0.115 * std::cbrt(1000 * frame.lv_cavity_ml * 3 / (4 * M_PI));
  };
  if (data.ventricles && !(source.is_role_assumed && is_too_thin(data.ventricles->frame))) {
    data.warnings.insert(data.warnings.end(), warnings.begin(), warnings.end());
    return;
  }
  data.warnings.push_back(
      std::format("The muscle {}, so it is simulated as generic tissue, with no rule for fibres or rhythm.",
                  data.ventricles ? "is too thin for a ventricle and has no label in anatomy.labels"
                                  : "surrounds no cavity"));
  data.ventricles.reset();
  for (Material& material : data.materials)
    if (is_ventricular_muscle(material.role)) material.role = Role::kTissue;
}

void build_display_volume(const Solid& solid, ModelData& data) {
  const MaterialSet displayed_materials =
      select_materials(data.materials, [](Role r) { return is_wall(r) || r == Role::kContext; });
  // Context materials (vessels) are displayed only within `margin_mm` of the walls' bounding box.
  const Box wall_bounds = solid.compute_bounds(select_materials(data.materials, is_wall));
  const Box displayed_bounds = solid.compute_bounds(displayed_materials);
  const double margin_mm = 0.5 * wall_bounds.get_longest_side();
  const Box box{glm::max(displayed_bounds.low, wall_bounds.low - margin_mm),
                glm::min(displayed_bounds.high, wall_bounds.high + margin_mm)};
  const double pitch_mm = std::max(compute_display_pitch_mm(box),
                                   std::min(0.6 * solid.get_resolution_mm(), box.get_longest_side() / 64));
  const io::ImageGeometry grid = io::make_covering_grid(box, pitch_mm, 2);
  Raster raster =
      rasterise(solid, displayed_materials, grid, pitch_mm > 0.5 * solid.get_resolution_mm() ? 24 : 12);
  data.display = {grid, std::move(raster.fraction.values), std::vector<Part>(grid.get_voxel_count())};
  io::for_each_voxel_in_parallel(grid, [&](glm::ivec3 voxel, std::int64_t i) {
    if (raster.material[i] != 0)
      data.display.parts[i] = data.classify_part(raster.material[i], grid.get_position_mm(voxel));
  });
}

void build_solid(const v1::Anatomy& anatomy, const v1::Fibres& fibres, const BuildOptions& options,
                 ModelData& data) {
  const bool is_builtin = anatomy.file().empty();
  AnatomySource source =
      is_builtin
          ? make_builtin_heart(anatomy.scale())
          : read_anatomy_source(anatomy, fibres.from_mesh() && !fibres.has_file() && !fibres.has_direction(),
                                options.read_options);
  data.materials = source.materials;
  data.warnings = source.warnings;
  data.input_geometry = source.image_geometry;
  const bool simulates_atria = anatomy.has_simulate_atria() ? anatomy.simulate_atria() : !is_builtin;
  const auto is_simulated = [simulates_atria](Role role) {
    return is_wall(role) && (simulates_atria || !is_atrial(role));
  };
  if (!has_material(data.materials, is_simulated))
    throw InputError(
        "there is no tissue to simulate: the only muscle is atrial, and anatomy.simulate_atria is false");

  VoxeliseResult voxelised =
      voxelise(*source.solid, data.materials, select_materials(data.materials, is_simulated),
               anatomy.spacing_mm(), anatomy.interface_mm(), options.max_cell_count);
  data.cells = std::move(voxelised.cells);
  for (std::string& warning : remove_small_components(data.cells, data.materials))
    data.warnings.push_back(std::move(warning));
  if (voxelised.atria_touch_ventricles && !is_builtin)
    data.warnings.emplace_back("The atria touch the ventricles. They are insulated from each other.");
  attach_ventricles(source, data);

  const MaterialSet needs_fibres = select_materials(
      data.materials, [](Role role) { return is_wall(role) && !is_atrial(role) && role != Role::kScar; });
  const auto is_inside = [&](glm::dvec3 point_mm) {
    return needs_fibres[source.solid->sample_material(point_mm)];
  };
  if (fibres.has_file())
    data.fibres.supplied_field = read_fibres(fibres, anatomy.scale(), data, is_inside, options.read_options);
  else if (!data.fibres.uniform_frame)
    data.fibres.supplied_field = std::move(source.mesh_fibres);
  build_display_volume(*source.solid, data);
}

std::unique_ptr<ModelData> build_model_data(const v1::Anatomy& anatomy, const v1::Fibres& fibres,
                                            const BuildOptions& options) {
  auto data = std::make_unique<ModelData>();
  data->fibres = make_fibre_source(fibres, anatomy.has_slab_mm());
  (anatomy.has_slab_mm() ? build_slab : build_solid)(anatomy, fibres, options, *data);
  data->assign_parts();
  return data;
}

}  // namespace

std::shared_ptr<const Model> build_model(const v1::Anatomy& anatomy, const v1::Fibres& fibres,
                                         const BuildOptions& options) {
  if (int{anatomy.has_builtin()} + int{anatomy.has_slab_mm()} + int{!anatomy.file().empty()} > 1)
    throw InputError("set only one of anatomy.builtin, anatomy.file and anatomy.slab_mm");
  if (!(anatomy.spacing_mm() > 0 && anatomy.scale() > 0))
    throw InputError("anatomy.spacing_mm and anatomy.scale must be > 0");
  std::shared_ptr<const io::Image> context_image;
  if (anatomy.has_image())
    context_image = std::make_shared<io::Image>(with_error_context(
        "anatomy.image", [&] { return io::read_image(anatomy.image(), options.read_options); }));

  const std::string fingerprint = compute_fingerprint(anatomy, fibres, options.read_options);
  const bool uses_cache = options.uses_cache && !anatomy.has_slab_mm();
  std::unique_ptr<ModelData> data = uses_cache ? load_cached_model(fingerprint) : nullptr;
  const bool is_cache_miss = data == nullptr;
  if (is_cache_miss) data = build_model_data(anatomy, fibres, options);
  validate_cell_count(double(data->cells.grid->get_cell_count()), anatomy.spacing_mm(),
                      options.max_cell_count);
  data->fingerprint = fingerprint;
  data->context_image = std::move(context_image);
  auto model = std::make_shared<Model>(std::move(data));
  if (is_cache_miss && uses_cache) store_cached_model(*model);
  return model;
}

}  // namespace gheart::anatomy
