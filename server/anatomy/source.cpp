// Reads anatomy.file, in any supported format, into a Solid in millimetres.
#include "server/anatomy/source.hpp"

#include <format>

#include "gheart/v1/anatomy.pb.h"
#include "server/anatomy/mesh/mesh_anatomy.hpp"
#include "server/anatomy/segmentation/segmentation.hpp"
#include "server/anatomy/solid/sampling.hpp"
#include "server/base/errors.hpp"
#include "server/io/coordinates.hpp"
#include "server/io/file_format.hpp"

namespace gheart::anatomy {
namespace {

namespace fs = std::filesystem;

const std::string kFileKey = "anatomy.file";

/// Throws InputError for an implausible size, suggesting the unit that would give a human size. `unit_mm` is
/// the current unit, and `is_unit_explicit` is true if the user or the file's header specified it.
void validate_muscle_size(const Box& muscle_bounds, const Materials& materials, double unit_mm,
                          bool is_unit_explicit) {
  const double size_mm = muscle_bounds.get_longest_side();
  const bool is_heart =
      has_material(materials, [](Role role) { return is_ventricular_muscle(role) || is_atrial(role); });
  // A mouse heart is 8 mm long and a horse heart 300 mm. A human heart given in centimetres has the size of a
  // mouse heart.
  const double min_size_mm = is_heart ? (is_unit_explicit ? 2 : 25) : (is_unit_explicit ? 0.01 : 0.5);
  if (size_mm >= min_size_mm && size_mm <= (is_heart ? 450 : 2000)) return;
  std::string advice = "check the file's voxel size or unit";
  for (const char* unit : {"um", "mm", "cm", "m"}) {
    const double rescaled_size_mm = size_mm / unit_mm * *io::parse_length_unit_mm(unit);
    if (rescaled_size_mm >= 30 && rescaled_size_mm < 300)
      advice = std::format("set anatomy.units = \"{}\", which makes it {:.3g} mm", unit, rescaled_size_mm);
  }
  if (!is_unit_explicit && size_mm >= 2 && size_mm < min_size_mm)
    advice += ", or \"mm\" if this size is correct";
  throw InputError(std::format("{}: the muscle is {:.3g} mm across, which is implausible for a {}heart; {}",
                               kFileKey, size_mm, size_mm >= 2 && size_mm < min_size_mm ? "human " : "",
                               advice));
}

void apply_role_assignment(const std::vector<Structure>& structures, const v1::Anatomy& anatomy,
                           AnatomySource& source) {
  RoleAssignment assignment = assign_roles(structures, anatomy);
  source.materials = std::move(assignment.materials);
  source.is_role_assumed = assignment.is_role_assumed;
  source.warnings.insert(source.warnings.end(), assignment.warnings.begin(), assignment.warnings.end());
}

/// Converts labels in millimetres, from an image or a mesh, into `source.solid`: adds the right wall, scales
/// and smooths.
void build_label_solid(LabelVolume labels, const v1::Anatomy& anatomy, AnatomySource& source) {
  generate_rv_wall(labels, source.materials, anatomy.rv_wall_mm(), source.warnings);
  // Unmapped labels are not displayed, so merge them into the background before smoothing.
  for (MaterialId& id : labels.values)
    if (source.materials[id].role == Role::kUnmapped) id = 0;
  labels.geometry.origin_mm *= anatomy.scale();
  labels.geometry.steps_mm *= anatomy.scale();
  io::Volume<std::uint8_t> weights = compute_smoothing_weights(labels, source.materials);
  source.solid = std::make_unique<LabelSolid>(std::move(labels), std::move(weights));
}

io::Image read_labels(const fs::path& path, const v1::Anatomy& anatomy, const io::ReadOptions& options) {
  io::Image image = io::read_image(path, options);
  io::ImageGeometry& geometry = image.geometry;
  if (anatomy.has_units()) {
    const double factor = io::parse_length_unit_mm(anatomy.units()).value_or(1) / image.unit_mm;
    geometry.origin_mm *= factor;
    geometry.steps_mm *= factor;
    image.unit_mm *= factor;
  }
  if (anatomy.has_voxel_mm()) {
    const glm::dvec3 voxel_size_mm(anatomy.voxel_mm().x(), anatomy.voxel_mm().y(), anatomy.voxel_mm().z());
    for (int axis = 0; axis < 3; ++axis)
      geometry.steps_mm[axis] = voxel_size_mm[axis] * glm::normalize(geometry.steps_mm[axis]);
  } else if (!image.has_spacing) {
    throw InputError("the header gives no voxel size; set anatomy.voxel_mm");
  }
  if (image.frame_count > 1)
    image.warnings.push_back(
        std::format("The image has {} time points. The first is used.", image.frame_count));
  return image;
}

Segmentation read_segmentation(const std::vector<fs::path>& files, const v1::Anatomy& anatomy,
                               const io::ReadOptions& options, AnatomySource& source) {
  const auto threshold = anatomy.has_threshold() ? std::optional(anatomy.threshold()) : std::nullopt;
  if (files.size() == 1) {
    std::optional<Segmentation> extracted = extract_segmentation(
        with_error_context(kFileKey, [&] { return read_labels(files[0], anatomy, options); }), threshold);
    if (!extracted)
      throw InputError(
          kFileKey +
          ": contains intensities or vectors, not labels; segment it first, or set anatomy.threshold");
    apply_role_assignment(extracted->structures, anatomy, source);
    return std::move(*extracted);
  }
  Segmentation segmentation = with_error_context(kFileKey, [&] { return list_masks(files); });
  apply_role_assignment(segmentation.structures, anatomy, source);
  for (std::size_t k = 0; k < files.size(); ++k) {
    Role& role = source.materials[k + 1].role;
    if (role == Role::kUnmapped) continue;
    with_error_context(std::format("{}: mask {}", kFileKey, k + 1), [&] {
      add_mask(segmentation, k, read_labels(files[k], anatomy, options), threshold);
    });
    if (segmentation.structures[k].volume_ml > 0) continue;
    source.warnings.push_back(std::format("Mask {} ({}) is empty.", k + 1, get_role_key(role)));
    role = Role::kUnmapped;
  }
  if (!has_material(source.materials, is_wall)) throw InputError(kFileKey + ": all muscle masks are empty");
  return segmentation;
}

AnatomySource read_image_source(const std::vector<fs::path>& files, const v1::Anatomy& anatomy,
                                const io::ReadOptions& options) {
  AnatomySource source;
  Segmentation segmentation = read_segmentation(files, anatomy, options, source);
  const io::Image& header = segmentation.header;
  source.warnings.insert(source.warnings.begin(), header.warnings.begin(), header.warnings.end());
  source.is_oriented = header.is_oriented;
  source.image_geometry = {header.geometry.dims, anatomy.scale() * header.geometry.origin_mm,
                           anatomy.scale() * header.geometry.steps_mm};
  LabelVolume labels =
      with_error_context(kFileKey, [&] { return flatten_layers(segmentation, source.materials); });
  segmentation.layers.clear();
  Box muscle_bounds;
  const MaterialSet wall = select_materials(source.materials, is_wall);
  io::for_each_voxel(labels.geometry, [&](glm::ivec3 voxel, std::int64_t i) {
    if (!wall[labels[i]] || (wall[labels[i - 1]] && wall[labels[i + 1]])) return;
    for (const double side : {-0.5, 0.5})
      muscle_bounds.include_point(labels.geometry.get_position_mm(glm::dvec3(voxel) + side));
  });
  validate_muscle_size(muscle_bounds, source.materials, header.unit_mm, true);
  validate_blood_pools(labels, source.materials);
  build_label_solid(
      interpolate_thick_slices(std::move(labels), source.materials, anatomy.align_slices(), source.warnings),
      anatomy, source);
  return source;
}

AnatomySource read_mesh_source(const std::vector<fs::path>& files, const v1::Anatomy& anatomy,
                               bool with_fibres, const io::ReadOptions& options) {
  io::Mesh mesh =
      with_error_context(kFileKey, [&] { return io::read_meshes(files, anatomy.label_array(), options); });
  AnatomySource source;
  apply_role_assignment(list_structures(mesh), anatomy, source);
  const double unit_mm =
      anatomy.has_units() ? io::parse_length_unit_mm(anatomy.units()).value_or(1) : mesh.unit_mm;
  const glm::dmat3 frame =
      mesh.to_lps.value_or(anatomy.mesh_frame() == "RAS" ? io::kRasToLps : glm::dmat3(1));
  io::transform_mesh(mesh, frame * unit_mm);
  validate_muscle_size(io::compute_mesh_bounds(mesh, select_materials(source.materials, is_wall)),
                       source.materials, unit_mm, anatomy.has_units());

  const bool needs_rv_wall =
      has_role(source.materials, Role::kRvBlood) && !has_role(source.materials, Role::kRvWall);
  const double scale = needs_rv_wall ? 1 : anatomy.scale();
  io::transform_mesh(mesh, glm::dmat3(scale));
  source.solid = with_error_context(kFileKey, [&] {
    return make_mesh_solid(mesh, source.materials, anatomy.spacing_mm(), source.warnings);
  });
  if (needs_rv_wall) {
    const MaterialSet mapped_materials =
        select_materials(source.materials, [](Role role) { return role > Role::kUnmapped; });
    const Box heart_bounds = source.solid->compute_bounds(mapped_materials);
    LabelVolume labels(io::make_covering_grid(heart_bounds, heart_bounds.get_longest_side() / 300, 2));
    io::for_each_voxel_in_parallel(labels.geometry, [&](glm::ivec3 voxel, std::int64_t i) {
      labels[i] = source.solid->sample_material(labels.geometry.get_position_mm(voxel));
    });
    build_label_solid(std::move(labels), anatomy, source);
    io::transform_mesh(mesh, glm::dmat3(anatomy.scale()));
  }
  if (with_fibres)
    source.mesh_fibres = with_error_context(kFileKey, [&] {
      return rasterise_mesh_fibres(mesh, source.materials, anatomy.spacing_mm(), source.warnings);
    });
  return source;
}

}  // namespace

AnatomySource read_anatomy_source(const v1::Anatomy& anatomy, bool with_mesh_fibres,
                                  const io::ReadOptions& options) {
  std::vector<fs::path> files;
  int mesh_count = 0;

  for (const std::string& path : anatomy.file()) {
    const io::Format format = with_error_context(kFileKey, [&] { return io::detect_format(path, options); });
    mesh_count += io::is_mesh(format) ? 1 : 0;
    if (format == io::Format::kMaskDirectory || format == io::Format::kMeshDirectory)
      files.append_range(io::list_directory_files(path, options));
    else
      files.emplace_back(path);
  }
  if (mesh_count == anatomy.file_size()) return read_mesh_source(files, anatomy, with_mesh_fibres, options);
  if (mesh_count > 0) throw InputError(kFileKey + ": lists both images and meshes; use only one kind");
  return read_image_source(files, anatomy, options);
}

}  // namespace gheart::anatomy
