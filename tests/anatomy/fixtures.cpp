#include "tests/anatomy/fixtures.hpp"

#include <glm/trigonometric.hpp>
#include <google/protobuf/text_format.h>

#include <format>
#include <fstream>
#include <sstream>

#include "gheart/v1/anatomy.pb.h"
#include "server/anatomy/grid/cells.hpp"
#include "server/base/directions.hpp"
#include "server/base/join.hpp"
#include "server/io/image/filters.hpp"
#include "tests/support/shell.hpp"

namespace gheart::anatomy::test {
namespace {

template <class Message>
Message parse_settings(const std::string& text) {
  Message message;
  std::string defaults;
  for (int k = 0; k < Message::descriptor()->field_count(); ++k) {
    const auto* field = Message::descriptor()->field(k);
    const std::string& value = field->options().GetExtension(v1::setting).default_();
    if (!value.empty()) defaults += std::format("{}: {} ", field->name(), value);
  }
  if (!google::protobuf::TextFormat::MergeFromString(defaults + text, &message)) throw std::logic_error(text);
  return message;
}

}  // namespace

ModelPointer build_from_text(const std::string& anatomy, const std::string& fibres,
                             const BuildOptions& options) {
  return build_model(parse_settings<v1::Anatomy>("spacing_mm: 1 " + anatomy),
                     parse_settings<v1::Fibres>(fibres), options);
}

ModelPointer build_from_file(const fs::path& file, const std::string& anatomy, const std::string& fibres) {
  return build_from_text(std::format("file: '{}' {}", file.string(), anatomy), fibres);
}

std::string capture_input_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string join_warnings(const anatomy::Model& model) {
  return std::format("{}", join(model.get_warnings(), "\n"));
}

io::ImageGeometry make_box_grid(glm::dvec3 low, glm::dvec3 high, glm::dvec3 voxel_mm) {
  return {glm::ceil((high - low) / voxel_mm), low + 0.5 * voxel_mm,
          glm::dmat3(voxel_mm.x, 0, 0, 0, voxel_mm.y, 0, 0, 0, voxel_mm.z)};
}

fs::path write_label_image(const fs::path& path, const io::ImageGeometry& grid, const Shape& shape) {
  io::Mask labels(grid);
  io::for_each_voxel(grid, [&](glm::ivec3 voxel, std::int64_t i) {
    labels[i] = static_cast<std::uint8_t>(shape(grid.get_position_mm(voxel)));
  });
  io::write_image(path, grid, labels.values);
  return path;
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string read_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

int get_phantom_label(glm::dvec3 position_mm) {
  const auto is_inside_ellipsoid = [&](glm::dvec3 radii, double y = 0) {
    return glm::length((position_mm - glm::dvec3(0, y, 0)) / radii) < 1;
  };
  if (position_mm.z > 0) return 0;
  if (is_inside_ellipsoid({22, 22, 62})) return kLeftBlood;
  if (is_inside_ellipsoid({32, 32, 70})) return kLeftWall;
  if (position_mm.x < 0) return 0;
  return is_inside_ellipsoid({56, 26, 54}, 1)   ? kRightBlood
         : is_inside_ellipsoid({60, 30, 58}, 1) ? kRightWall
                                                : 0;
}

io::ImageGeometry make_phantom_grid(glm::dvec3 voxel_mm) {
  return make_box_grid({-42, -42, -80}, {70, 42, 10}, voxel_mm);
}

double measure_label_volume_ml(const Shape& shape, int label) {
  const io::ImageGeometry grid = make_phantom_grid(glm::dvec3(0.5));
  std::int64_t voxel_count = 0;
  io::for_each_voxel(grid, [&](glm::ivec3 voxel, std::int64_t) {
    voxel_count += shape(grid.get_position_mm(voxel)) == label ? 1 : 0;
  });
  return double(voxel_count) * grid.get_voxel_volume_ml();
}

std::vector<PositionedCell> collect_cells(const anatomy::Model& model, int stride) {
  std::vector<PositionedCell> cells;
  for (std::int64_t slot = 0; slot < model.get_grid()->get_slot_count(); slot += stride)
    if (model.get_grid()->is_tissue(slot))
      cells.push_back({to_vector(model.get_grid()->get_position_mm(slot)), model.compute_cell(slot)});
  return cells;
}

Cell get_nearest_cell(const anatomy::Model& model, glm::dvec3 position_mm) {
  return model.compute_cell(model.find_nearest_cell(position_mm).slot);
}

std::vector<PositionedCell> collect_connected_cells(const anatomy::Model& model, glm::dvec3 start,
                                                    bool faces_only) {
  const BrickGrid& grid = *model.get_grid();
  DisjointSets sets(grid.get_slot_count());
  const std::vector<PositionedCell> cells = collect_cells(model);
  std::vector<std::uint32_t> slots;
  for (std::uint32_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    if (!grid.is_tissue(slot)) continue;
    for (int link = 0; link < (faces_only ? 3 : kLinkCount); ++link) {
      const std::int64_t neighbour_slot =
          grid.find_cell(to_index(to_vector(grid.get_point(slot)) + to_vector(kLinkOffsets[link])));
      if (neighbour_slot >= 0 && (cells[slots.size()].cell.cut_links >> link & 1) == 0)
        sets.merge_sets(slot, std::uint32_t(neighbour_slot));
    }
    slots.push_back(slot);
  }
  const std::uint32_t root = sets.find_root(std::uint32_t(model.find_nearest_cell(start, true).slot));
  std::vector<PositionedCell> connected_cells;
  for (std::size_t k = 0; k < slots.size(); ++k)
    if (sets.find_root(slots[k]) == root) connected_cells.push_back(cells[k]);
  return connected_cells;
}

double compute_helix_deg(glm::dvec3 fibre, glm::dvec3 outward, glm::dvec3 up) {
  outward = glm::normalize(outward);
  up = orthonormalise(up, outward);
  return glm::degrees(std::atan(glm::dot(fibre, up) / glm::dot(fibre, glm::cross(up, outward))));
}

double compute_line_angle_deg(glm::dvec3 a, glm::dvec3 b) {
  return glm::degrees(std::atan2(glm::length(glm::cross(a, b)), std::abs(glm::dot(a, b))));
}

double compute_percentile(std::vector<double> values, double fraction) {
  if (values.empty()) throw std::logic_error("compute_percentile: values is empty");
  return io::compute_quantile({values.begin(), values.end()}, fraction);
}

const fs::path& get_samples_directory() {
  static const testing::TemporaryDirectory directory;
  static const int status = testing::run_shell_command(
      std::format("/usr/bin/python3 '{}' '{}'",
                  (testing::get_source_directory() / "tests/anatomy/make_samples.py").string(),
                  directory.get_path().string()));
  if (status != 0) throw std::runtime_error("make_samples.py failed");
  return directory.get_path();
}

}  // namespace gheart::anatomy::test
