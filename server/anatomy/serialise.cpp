// A model as bytes: the fields that stored_fields.hpp lists for its format version, in the container of
// server/io/stored/container.hpp.
#include <algorithm>
#include <format>

#include "server/anatomy/stored_fields.hpp"
#include "server/io/stored/container.hpp"

namespace gheart::anatomy {
namespace {

using stored::require_intact;

constexpr stored::StoredFormat kModelFormat{"model", 3, 3};

/// Checks everything that is used as an index, and rebuilds what is derived.
void validate_and_derive(ModelData& data, const io::ImageGeometry& geometry,
                         const std::vector<Index3>& bricks) {
  GridCells& cells = data.cells;
  require_intact(!bricks.empty() && cells.phase.size() == bricks.size() * kBrickCells &&
                 cells.material.size() == cells.phase.size() &&
                 cells.cut_links.size() == cells.phase.size() &&
                 std::int64_t{geometry.dims.y} * geometry.dims.z < 1 << 30);
  const glm::ivec3 shape = to_vector(kBrickShape);
  const io::ImageGeometry brick_space{(geometry.dims + shape - 1) / shape};
  std::int64_t previous_index = -1;
  for (const Index3& brick : bricks) {
    require_intact(brick_space.contains(to_vector(brick)) &&
                   brick_space.get_linear_index(to_vector(brick)) > previous_index);
    previous_index = brick_space.get_linear_index(to_vector(brick));
  }
  require_intact(*std::ranges::max_element(cells.material) < data.materials.size());
  const DisplayVolume& display = data.display;
  require_intact(std::int64_t(display.phase.size()) == display.geometry.get_voxel_count() &&
                 display.parts.size() == display.phase.size() &&
                 int(*std::ranges::max_element(display.parts)) < kPartCount);
  if (auto& supplied_field = data.fibres.supplied_field) {
    require_intact(supplied_field->sheets.empty() ||
                   supplied_field->sheets.size() == supplied_field->fibres.values.size());
    supplied_field->world_to_voxel = glm::inverse(supplied_field->fibres.geometry.steps_mm);
  }
  if (auto& field = data.ventricles) {
    const std::vector<std::uint8_t>& band = field->band.values;
    const glm::ivec3 dims = field->band.geometry.dims;
    require_intact(!field->samples.empty() && std::min({dims.x, dims.y, dims.z}) > 1 &&
                   field->samples.size() + std::count(band.begin(), band.end(), 0) == band.size());
    field->index_samples();
  }
  assign_grid(cells, geometry, bricks);
  data.assign_parts();
}

/// Migrations belong here. A new version gets its own field list and case, and the case of each older
/// version then computes whatever that version did not store.
void read_model_fields(unsigned version, stored::FieldReader& reader, ModelData& data,
                       stored::ModelExtras& extras) {
  switch (version) {
    case 3:
      stored::transfer_model_v3(reader, data, extras);
      break;
    default:
      throw std::logic_error(std::format("model format version {} has no reader", version));
  }
}

}  // namespace

std::string serialise(const Model& model, bool with_context_image) {
  const auto& bricks = model.get_grid()->get_bricks();
  stored::ModelExtras extras{model.get_grid_geometry(), {bricks.begin(), bricks.end()}, std::nullopt};
  if (with_context_image && model.get_context_image()) extras.context_image = *model.get_context_image();
  stored::FieldWriter writer;
  stored::transfer_model_v3(writer, model.data(), extras);
  return stored::compress_fields(kModelFormat, writer.bytes);
}

std::unique_ptr<ModelData> deserialise_model_data(std::string_view bytes) {
  const unsigned version = stored::parse_version(kModelFormat, bytes);
  const auto [payload, size] = stored::decompress_fields(bytes);
  stored::FieldReader reader{{payload.get(), size}};
  auto data = std::make_unique<ModelData>();
  stored::ModelExtras extras;
  read_model_fields(version, reader, *data, extras);
  if (extras.context_image)
    data->context_image = std::make_shared<io::Image>(std::move(*extras.context_image));
  validate_and_derive(*data, extras.grid_geometry, extras.bricks);
  return data;
}

std::shared_ptr<const Model> deserialise_model(std::string_view bytes) {
  return std::make_shared<Model>(deserialise_model_data(bytes));
}

}  // namespace gheart::anatomy
