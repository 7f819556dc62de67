#include "server/anatomy/file_info.hpp"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/stubs/common.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <numeric>

#include "kernels/core/thread_budget.hpp"
#include "server/anatomy/mesh/mesh_anatomy.hpp"
#include "server/anatomy/segmentation/segmentation.hpp"
#include "server/base/errors.hpp"
#include "server/base/join.hpp"
#include "server/io/file_format.hpp"

namespace gheart::anatomy {
namespace {

using google::protobuf::Struct;

/// Replaces control characters and invalid UTF-8 in `name`, making it safe for a terminal, a TOML comment and
/// JSON.
std::string sanitise_name(std::string name) {
  const bool is_valid_utf8 = google::protobuf::internal::IsStructurallyValidUTF8(name);
  for (char& character : name)
    if (std::iscntrl(static_cast<unsigned char>(character)) || (!is_valid_utf8 && (character & 0x80) != 0))
      character = '?';
  return name;
}

/// Emits each property both as a line of text and as a JSON member.
class FileInfoBuilder {
 public:
  void add_property(const std::string& key, const std::string& text) {
    get_json_member(key).set_string_value(text);
    append_text_line(key, text);
  }
  void add_property(const std::string& key, double number) {
    std::isfinite(number) ? get_json_member(key).set_number_value(number)
                          : get_json_member(key).set_null_value({});
    append_text_line(key, std::format("{:.12g}", number));
  }
  void add_property(const std::string& key, const std::vector<double>& numbers) {
    for (const double number : numbers)
      get_json_member(key).mutable_list_value()->add_values()->set_number_value(number + 0.0);
    std::vector<double> displayed_numbers;
    displayed_numbers.reserve(numbers.size());
    for (const double number : numbers) displayed_numbers.push_back(std::abs(number) < 1e-12 ? 0 : number);
    append_text_line(key, std::format("{:.7g}", join(displayed_numbers, " ")));
  }
  void add_warnings(const std::vector<std::string>& warnings) {
    auto& list = *get_json_member("warnings").mutable_list_value();
    for (const std::string& warning : warnings) {
      list.add_values()->set_string_value(warning);
      append_text_line("warning", warning);
    }
  }

  /// `get_voxel_volume_ml` is 0 for a mesh.
  void add_labels(const std::vector<Structure>& structures, double voxel_ml) {
    std::vector<Role> roles = infer_roles_from_names(structures);
    if (roles == std::vector{Role::kUnmapped}) roles[0] = Role::kVentricles;
    info_.is_unambiguous = std::ranges::any_of(roles, is_wall);
    info_.text += "\nlabel   volume_ml  name\n";
    std::map<Role, std::vector<int>, std::greater<>> labels_by_role;
    auto& list = *get_json_member("labels").mutable_list_value();
    for (std::size_t k = 0; k < structures.size(); ++k) {
      const Structure& structure = structures[k];
      auto& fields = *list.add_values()->mutable_struct_value()->mutable_fields();
      fields["value"].set_number_value(structure.number);
      fields["volume_ml"].set_number_value(structure.volume_ml);
      if (voxel_ml > 0) fields["voxels"].set_number_value(std::round(structure.volume_ml / voxel_ml));
      if (!structure.name.empty()) fields["name"].set_string_value(sanitise_name(structure.name));
      if (roles[k] != Role::kUnmapped) fields["role"].set_string_value(std::string(get_role_key(roles[k])));
      info_.text += std::format("{:>5}  {:>10.5g}{}\n", structure.number, structure.volume_ml,
                                structure.name.empty() ? "" : "  " + sanitise_name(structure.name));
      labels_by_role[roles[k]].push_back(structure.number);
    }
    info_.text += "\n[anatomy.labels]\n";
    if (!info_.is_unambiguous) {
      info_.text +=
          "# Numbers do not say what they are. Move each to its line, and keep the lines that you fill.\n";
      for (const Role role :
           {Role::kLvWall, Role::kRvWall, Role::kVentricles, Role::kLvBlood, Role::kRvBlood, Role::kLaWall,
            Role::kRaWall, Role::kScar, Role::kBorderZone, Role::kTissue, Role::kContext})
        if (!labels_by_role.contains(role)) info_.text += std::format("# {} = []\n", get_role_key(role));
    }
    for (const auto& [role, labels] : labels_by_role)
      info_.text += role == Role::kUnmapped
                        ? std::format("# Left out: {}\n", join(labels, ", "))
                        : std::format("{} = [{}]\n", get_role_key(role), join(labels, ", "));
  }

  FileInfo finish(FileKind kind) {
    constexpr std::array kKindNames{"image", "labels", "labels", "surface", "volume_mesh"};
    get_json_member("kind").set_string_value(kKindNames.at(static_cast<std::size_t>(kind)));
    info_.kind = kind;
    google::protobuf::util::JsonPrintOptions options;
    options.add_whitespace = true;
    if (!google::protobuf::util::MessageToJsonString(json_, &info_.json, options).ok())
      throw std::runtime_error("cannot serialise the file information as JSON");
    return info_;
  }

 private:
  google::protobuf::Value& get_json_member(const std::string& key) { return (*json_.mutable_fields())[key]; }
  void append_text_line(const std::string& key, const std::string& text) {
    info_.text += std::format("{:<14}{}\n", key, text);
  }

  Struct json_;
  FileInfo info_;
};

std::vector<double> get_leading_components(glm::dvec3 vector, int count = 3) {
  return {&vector.x, &vector.x + count};
}

void add_grid(const io::Image& image, FileInfoBuilder& builder) {
  const io::ImageGeometry& geometry = image.geometry;
  const int dimension_count = image.spatial_dimension_count;
  std::vector<double> dims = get_leading_components(geometry.dims, dimension_count);
  std::vector<double> spacing = get_leading_components(geometry.get_spacing_mm(), dimension_count);
  if (image.frame_count > 1) {
    dims.push_back(image.frame_count);
    spacing.push_back(std::isfinite(image.frame_step) ? image.frame_step : 1);
  }
  std::vector<double> direction;
  for (int row = 0; row < dimension_count; ++row)
    for (int axis = 0; axis < dimension_count; ++axis)
      direction.push_back(geometry.steps_mm[axis][row] / spacing[axis]);
  builder.add_property("dims", dims);
  builder.add_property("spacing_mm", spacing);
  builder.add_property("origin_mm", get_leading_components(geometry.origin_mm, dimension_count));
  builder.add_property("direction", direction);
  builder.add_property("frame", "LPS");
}

/// Statistics of the finite values in a range of rows.
struct ValueStatistics {
  double min_value = std::numeric_limits<double>::infinity();
  double max_value = -min_value;
  double sum = 0;
  double weighted_sum = 0;
  /// The number of non-zero values, and of those that differ from a non-zero predecessor in their row.
  double nonzero_count = 0;
  double transition_count = 0;

  void add_row(std::span<const double> row, std::int64_t first_index, std::size_t component_count) {
    constexpr int kPeriod = 251;
    int weight = static_cast<int>(first_index % kPeriod);
    for (std::size_t k = 0; k < row.size(); ++k, weight = weight + 1 == kPeriod ? 0 : weight + 1) {
      const double value = row[k];
      if (!std::isfinite(value)) continue;
      min_value = std::min(min_value, value);
      max_value = std::max(max_value, value);
      if (value == 0) continue;
      sum += value;
      weighted_sum += value * weight;
      ++nonzero_count;
      transition_count +=
          k >= component_count && row[k - component_count] != 0 && row[k - component_count] != value ? 1 : 0;
    }
  }
  ValueStatistics operator+(const ValueStatistics& other) const {
    return {std::min(min_value, other.min_value),
            std::max(max_value, other.max_value),
            sum + other.sum,
            weighted_sum + other.weighted_sum,
            nonzero_count + other.nonzero_count,
            transition_count + other.transition_count};
  }
};

ValueStatistics compute_value_statistics(const io::Image& image) {
  const std::int64_t row_length = std::int64_t{image.geometry.dims.x} * image.component_count,
                     row_count = image.get_sample_count() / row_length;
  constexpr int kChunkCount = 64;
  std::array<ValueStatistics, kChunkCount> chunk_statistics;
#pragma omp parallel for num_threads(get_thread_budget()) \
    schedule(dynamic) if (image.get_sample_count() > 1'000'000)
  for (int chunk_index = 0; chunk_index < kChunkCount; ++chunk_index) {
    ValueStatistics statistics;
    std::vector<double> values(row_length);
    for (std::int64_t row = row_count * chunk_index / kChunkCount;
         row < row_count * (chunk_index + 1) / kChunkCount; ++row) {
      const auto [begin_index, end_index] = image.trim_zero_samples(row * row_length, row_length);
      if (end_index - begin_index < row_length) statistics = statistics + ValueStatistics{0, 0};
      image.read_values(begin_index, 1, {values.data(), values.data() + (end_index - begin_index)});
      statistics.add_row({values.data(), values.data() + (end_index - begin_index)}, begin_index,
                         image.component_count);
    }
    chunk_statistics[chunk_index] = statistics;
  }
  return std::accumulate(chunk_statistics.begin(), chunk_statistics.end(), ValueStatistics());
}

/// Adds the statistics of the finite values. Returns the fraction of non-zero values that differ from their
/// predecessor.
double add_statistics(const io::Image& image, FileInfoBuilder& builder) {
  const auto [min_value, max_value, sum, weighted_sum, nonzero_count, transition_count] =
      compute_value_statistics(image);
  constexpr std::array kTypeNames{"uint8", "int8",   "uint16", "int16",   "uint32",
                                  "int32", "uint64", "int64",  "float32", "float64"};
  builder.add_property("type", kTypeNames.at(static_cast<std::size_t>(image.type)));
  if (image.component_count > 1) builder.add_property("components", image.component_count);
  builder.add_property("min", min_value);
  builder.add_property("max", max_value);
  builder.add_property("sum", sum);
  builder.add_property("weighted_sum", weighted_sum);
  return transition_count / (nonzero_count + 1);
}

FileInfo describe_image(io::Image image) {
  FileInfoBuilder builder;
  builder.add_property("format", image.format);
  add_grid(image, builder);
  const bool is_piecewise_constant = add_statistics(image, builder) < 0.25;
  if (!image.has_spacing)
    image.warnings.emplace_back(
        "The header gives no voxel size. To simulate the image, set anatomy.voxel_mm.");
  builder.add_warnings(image.warnings);
  // A label image is piecewise constant with few distinct values; an intensity image varies between voxels.
  const std::optional<Segmentation> labels =
      is_piecewise_constant ? extract_segmentation(image) : std::nullopt;
  if (!labels || labels->structures.empty() || (labels->structures.size() > 150 && image.segments.empty()))
    return builder.finish(FileKind::kGreyImage);
  builder.add_labels(labels->structures, image.geometry.get_voxel_volume_ml());
  return builder.finish(FileKind::kLabels);
}

FileInfo describe_masks(const std::vector<std::filesystem::path>& files, const io::ReadOptions& options) {
  Segmentation masks = list_masks(files);
  for (std::size_t k = 0; k < files.size(); ++k) {
    with_error_context(std::format("mask {}", k + 1),
                       [&] { add_mask(masks, k, io::read_image(files[k], options)); });
    masks.layers.clear();
  }
  FileInfoBuilder builder;
  builder.add_property("format", masks.header.format + " masks");
  add_grid(masks.header, builder);
  builder.add_warnings(masks.header.warnings);
  builder.add_labels(masks.structures, 0);
  return builder.finish(FileKind::kMasks);
}

FileInfo describe_mesh(io::Mesh mesh) {
  io::transform_mesh(mesh, mesh.to_lps.value_or(glm::dmat3(1)) * mesh.unit_mm);
  FileInfoBuilder builder;
  builder.add_property("format", mesh.format);
  builder.add_property("points", double(mesh.points.size()));
  const bool is_volume_mesh = !mesh.tetrahedra.empty();
  if (!mesh.triangles.empty()) builder.add_property("triangles", double(mesh.triangles.size()));
  if (is_volume_mesh) builder.add_property("tetrahedra", double(mesh.tetrahedra.size()));
  if (is_volume_mesh) builder.add_property("fibres", mesh.directions.empty() ? "no" : "yes");
  const Box box = io::compute_mesh_bounds(mesh);
  builder.add_property("units", mesh.unit_mm == 1 ? "mm" : mesh.unit_mm < 1 ? "um" : "m");
  builder.add_property("origin_mm", get_leading_components(box.low));
  builder.add_property("size_mm", get_leading_components(box.size()));
  builder.add_property("frame", "LPS");
  std::vector<Structure> parts = list_structures(mesh);
  std::vector<std::string> warnings;
  const std::vector<double> volumes = compute_part_volumes_ml(mesh, warnings);
  for (std::size_t k = 0; k < parts.size(); ++k) parts[k].volume_ml = volumes[k];
  std::ranges::sort(parts, [](const Structure& a, const Structure& b) { return a.number < b.number; });
  builder.add_property("volume_ml", std::accumulate(volumes.begin(), volumes.end(), 0.0));
  builder.add_warnings(warnings);
  builder.add_labels(parts, 0);
  return builder.finish(is_volume_mesh ? FileKind::kVolumeMesh : FileKind::kSurface);
}

}  // namespace

FileInfo describe_file(const std::filesystem::path& path, const io::ReadOptions& options) {
  const io::Format format = io::detect_format(path, options);
  const bool is_collection = format == io::Format::kMaskDirectory || format == io::Format::kMeshDirectory;
  const std::vector<std::filesystem::path> files =
      is_collection ? io::list_directory_files(path, options) : std::vector{path};
  if (io::is_mesh(format)) return describe_mesh(io::read_meshes(files, "", options));
  return files.size() > 1 ? describe_masks(files, options)
                          : describe_image(io::read_image(files[0], options));
}

}  // namespace gheart::anatomy
