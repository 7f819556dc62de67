#include "server/anatomy/model.hpp"

#include <glm/trigonometric.hpp>

#include <cmath>
#include <format>
#include <numeric>

#include "kernels/core/thread_budget.hpp"
#include "server/anatomy/model_data.hpp"

namespace gheart::anatomy {
namespace {

glm::vec3 rotate_about_z(glm::vec3 vector, float angle) {
  const float cosine = std::cos(angle);
  const float sine = std::sin(angle);
  return {cosine * vector.x - sine * vector.y, sine * vector.x + cosine * vector.y, vector.z};
}

/// Formats a unit vector as anatomical angles, such as "41 degrees left, 32 anterior, 32 inferior".
std::string format_direction(glm::dvec3 direction) {
  const glm::dvec3 angle = glm::degrees(glm::asin(glm::min(glm::abs(direction), 1.0)));
  return std::format("{:.0f} degrees {}, {:.0f} {}, {:.0f} {}", angle.x, direction.x < 0 ? "right" : "left",
                     angle.y, direction.y < 0 ? "anterior" : "posterior", angle.z,
                     direction.z < 0 ? "inferior" : "superior");
}

std::string format_ventricle_report(const HeartFrame& heart) {
  std::string text = std::format("Cavities: left {:.3g} mL", heart.lv_cavity_ml);
  if (heart.has_right_ventricle) text += std::format(", right {:.3g} mL", heart.rv_cavity_ml);
  text += std::format("\nWall thickness (median): left ventricle {:.1f} mm", heart.lv_wall_mm);
  if (heart.has_right_ventricle)
    text += std::format(", septum {:.1f} mm, right ventricle {:.1f} mm", heart.septum_mm, heart.rv_wall_mm);
  text += std::format("\nLong axis: {:.1f} mm from the base to the apex at {:.1f}, {:.1f}, {:.1f} (LPS)\n",
                      glm::distance(heart.base_mm, heart.apex_mm), heart.apex_mm.x, heart.apex_mm.y,
                      heart.apex_mm.z);
  text +=
      std::format("Orientation: the apex points {}; {}\n", format_direction(heart.long_axis),
                  heart.has_chest_pose ? "a usual pose in the chest"
                                       : "not a pose in a chest, so the heart's own axes stand in for one");
  if (!heart.has_right_ventricle)
    text += "There is no right ventricle, so the side of the septum is assumed.\n";
  return text;
}

}  // namespace

std::string_view get_part_name(Part part) {
  constexpr std::array<std::string_view, kPartCount> kPartNames{
      "none",   "left ventricle", "right ventricle", "left atrium", "right atrium",
      "tissue", "scar",           "border zone",     "context"};
  return kPartNames.at(static_cast<std::size_t>(part));
}

Part ModelData::classify_part(MaterialId material, glm::dvec3 position_mm) const {
  switch (materials[material].role) {
    case Role::kContext:
      return Part::kContext;
    case Role::kRaWall:
      return Part::kRightAtrium;
    case Role::kLaWall:
      return Part::kLeftAtrium;
    case Role::kTissue:
      return Part::kTissue;
    case Role::kVentricles:
      return ventricles && ventricles->classify_wall(ventricles->interpolate_sample(position_mm)) ==
                               Wall::kRightFree
                 ? Part::kRightVentricle
                 : Part::kLeftVentricle;
    case Role::kRvWall:
      return Part::kRightVentricle;
    case Role::kLvWall:
      return Part::kLeftVentricle;
    case Role::kBorderZone:
      return Part::kBorderZone;
    case Role::kScar:
      return Part::kScar;
    default:
      return Part::kNone;
  }
}

void ModelData::assign_parts() {
  const BrickGrid& grid = *cells.grid;
  parts.assign(grid.get_slot_count(), Part::kNone);
#pragma omp parallel for num_threads(get_thread_budget()) if (grid.get_slot_count() > 100000)
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    parts[slot] = classify_part(cells.material[slot], to_vector(grid.get_position_mm(slot)));
  std::array<std::int64_t, kPartCount> phase_sums{};
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    phase_sums[int(parts[slot])] += cells.phase[slot];
  for (int part = 0; part < kPartCount; ++part) {
    part_volumes_ml[part] =
        double(phase_sums[part]) / kFullPhase * make_grid_geometry(grid).get_voxel_volume_ml();
    display.is_part_simulated[part] = phase_sums[part] > 0;
  }
}

Model::Model(std::unique_ptr<const ModelData> data) : data_(std::move(data)) {}
Model::~Model() = default;

const std::shared_ptr<const BrickGrid>& Model::get_grid() const { return data_->cells.grid; }
io::ImageGeometry Model::get_grid_geometry() const { return make_grid_geometry(*get_grid()); }
float Model::get_phase(std::int64_t slot) const { return float(data_->cells.phase[slot]) / kFullPhase; }
Part Model::get_part(std::int64_t slot) const { return data_->parts[slot]; }
const HeartFrame* Model::get_heart_frame() const {
  return data_->ventricles ? &data_->ventricles->frame : nullptr;
}
bool Model::is_slab() const { return data_->is_slab; }
double Model::get_tissue_volume_ml() const {
  return std::accumulate(data_->part_volumes_ml.begin(), data_->part_volumes_ml.end(), 0.0);
}
double Model::get_part_volume_ml(Part part) const {
  return data_->part_volumes_ml.at(static_cast<std::size_t>(part));
}
const std::vector<std::string>& Model::get_warnings() const { return data_->warnings; }
const DisplayVolume& Model::get_display() const { return data_->display; }
const std::shared_ptr<const io::Image>& Model::get_context_image() const { return data_->context_image; }
const std::optional<io::ImageGeometry>& Model::get_input_geometry() const { return data_->input_geometry; }
const std::string& Model::get_fingerprint() const { return data_->fingerprint; }

void Model::fill_brick_cells(std::int64_t brick_index, std::span<Cell, kBrickCells> cells) const {
  for (int lane = 0; lane < kBrickCells; ++lane) cells[lane] = compute_cell(brick_index * kBrickCells + lane);
}

Cell Model::compute_cell(std::int64_t slot) const {
  const ModelData& data = *data_;
  if (data.cells.phase[slot] == 0) return {};
  const Material material = data.materials[data.cells.material[slot]];
  Cell cell{get_phase(slot), data.cells.cut_links[slot], get_part(slot), material.label};
  const glm::dvec3 position = to_vector(get_grid()->get_position_mm(slot));
  const FibreSource& source = data.fibres;
  std::optional<FibreFrame> frame;
  if (data.ventricles && is_ventricular_wall(material.role)) {
    const WallSample sample = data.ventricles->interpolate_sample(position);
    cell.coordinates = data.ventricles->compute_coordinates(position, sample);
    frame = source.rule.compute_frame(*data.ventricles, position, sample);
  }
  if (source.uniform_frame) {
    const auto twist = static_cast<float>(source.twist_rad_per_mm * (position.z - source.twist_origin_z_mm));
    frame = {rotate_about_z(source.uniform_frame->fibre, twist),
             rotate_about_z(source.uniform_frame->sheet, twist)};
  } else if (source.supplied_field) {
    if (const auto supplied_frame =
            source.supplied_field->interpolate_frame(position, frame ? frame->sheet : cell.sheet))
      frame = supplied_frame;
  }
  if (frame) {
    cell.has_fibres = true;
    cell.fibre = frame->fibre;
    cell.sheet = frame->sheet;
  }
  return cell;
}

NearestCell Model::find_nearest_cell(glm::dvec3 position_mm, bool excludes_scar) const {
  const BrickGrid& brick_grid = *get_grid();
  const glm::dvec3 target =
      (position_mm - to_vector(brick_grid.get_origin_mm())) / brick_grid.get_spacing_mm();
  NearestCell best{-1, std::numeric_limits<double>::infinity()};
  const auto update_nearest = [&](std::int64_t slot) {
    if (slot < 0 || !brick_grid.is_tissue(slot) || (excludes_scar && get_part(slot) == Part::kScar)) return;
    const double distance_mm = glm::distance(glm::dvec3(to_vector(brick_grid.get_point(slot))), target) *
                               brick_grid.get_spacing_mm();
    if (distance_mm < best.distance_mm) best = {slot, distance_mm};
  };
  const glm::dvec3 max_point = glm::dvec3(to_vector(brick_grid.get_dims())) - 1.0;
  update_nearest(brick_grid.find_cell(to_index(glm::round(glm::clamp(target, glm::dvec3(0), max_point)))));
  if (best.slot >= 0) return best;
  const glm::ivec3 shape = to_vector(kBrickShape);
  for (std::int64_t brick = 0; brick < brick_grid.get_brick_count(); ++brick) {
    const glm::dvec3 brick_min = to_vector(brick_grid.get_bricks()[brick]) * shape;
    const glm::dvec3 closest = glm::clamp(target, brick_min, brick_min + glm::dvec3(shape - 1));
    if (glm::distance(closest, target) * brick_grid.get_spacing_mm() >= best.distance_mm) continue;
    for (int lane = 0; lane < kBrickCells; ++lane) update_nearest(brick * kBrickCells + lane);
  }
  return best;
}

std::string format_model_report(const Model& model) {
  std::string part_volumes;
  int part_count = 0;
  for (int part_index = 1; part_index < kPartCount; ++part_index) {
    const auto part = static_cast<Part>(part_index);
    if (model.get_part_volume_ml(part) > 0)
      part_volumes += std::format("{}{} {:.4g}", part_count++ > 0 ? ", " : "", get_part_name(part),
                                  model.get_part_volume_ml(part));
  }
  std::string text = std::format("Volume: {:.4g} mL", model.get_tissue_volume_ml());
  text += part_count > 1 ? std::format(" ({})\n", part_volumes) : "\n";
  if (model.get_heart_frame() != nullptr) text += format_ventricle_report(*model.get_heart_frame());
  return text;
}

}  // namespace gheart::anatomy
