#include "server/recording/format/records.hpp"

#include <algorithm>
#include <format>
#include <limits>

#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"
#include "server/anatomy/model.hpp"
#include "server/base/grid_position.hpp"
#include "server/recording/format/field_codec.hpp"
#include "server/settings/vec3.hpp"

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;

constexpr float kPaddingMv = -85;
const std::string kVoltageField = "V_mV";

bool are_bricks_valid(const Index3& dims, const std::vector<Index3>& bricks) {
  constexpr int kMaxDimension = 1 << 20;
  if (std::ranges::any_of(dims, [](int side) { return side < 1 || side > kMaxDimension; })) return false;
  for (const Index3& brick : bricks)
    for (int axis = 0; axis < 3; ++axis)
      if (brick[axis] < 0 || brick[axis] > (dims[axis] - 1) / kBrickShape[axis]) return false;
  return true;
}

}  // namespace

void write_grid(const fs::path& path, const BrickGrid& grid) {
  v1::GridHeader header;
  header.mutable_dims()->Add(grid.get_dims().begin(), grid.get_dims().end());
  header.set_spacing_mm(grid.get_spacing_mm());
  *header.mutable_origin_mm() = to_vec3(get_grid_origin(grid));
  BlockWriter file(path);
  file.add_block("header", header.SerializeAsString());
  file.add_array("bricks", grid.get_bricks());
  file.add_array("lanes", grid.get_tissue_lanes());
  file.commit(AtomicFile::Flush::kImmediate);
}

std::shared_ptr<const BrickGrid> read_grid(const fs::path& path) {
  const BlockReader file(path);
  const auto header = file.read_message<v1::GridHeader>("header");
  auto bricks = file.read_array<Index3>("bricks");
  auto lanes = file.read_array<std::uint32_t>("lanes");
  if (header.dims_size() != 3 || bricks.size() != lanes.size())
    file.throw_corruption_error(std::format(
        "grid has {} dimensions (expected 3), {} bricks and {} lane masks (expected equal counts)",
        header.dims_size(), bricks.size(), lanes.size()));
  const Index3 dims{header.dims(0), header.dims(1), header.dims(2)};
  if (!are_bricks_valid(dims, bricks)) file.throw_corruption_error("a brick lies outside the grid");
  const v1::Vec3& origin = header.origin_mm();
  return std::make_shared<BrickGrid>(dims, header.spacing_mm(),
                                     std::array{origin.x(), origin.y(), origin.z()}, std::move(bricks),
                                     std::move(lanes));
}

void write_anatomy(const fs::path& path, const anatomy::Model& model) {
  BlockWriter file(path);
  file.add_block("model", anatomy::serialise(model, true));
  file.commit(AtomicFile::Flush::kImmediate);
}

std::shared_ptr<const anatomy::Model> read_anatomy(const fs::path& path) {
  return anatomy::deserialise_model(BlockReader(path).read_bytes("model"));
}

std::int64_t write_frame(const fs::path& path, const BrickGrid& grid, const simulation::Snapshot& snapshot) {
  BlockWriter file(path);
  v1::RecordHeader header;
  header.set_time_ms(snapshot.time_ms);
  header.set_step(snapshot.step);
  const auto add_field = [&](const std::string& name, const std::vector<float>& values, float quantum) {
    const EncodedField field = encode_field(grid, values, quantum);
    file.add_block("small/" + name, field.byte_codes);
    file.add_array("large/" + name, field.overflow_codes);
    header.add_quanta(quantum);
    header.add_fields(name);
  };
  add_field(kVoltageField, snapshot.voltage_mv, kVoltageQuantumMv);
  for (const auto& [name, values] : snapshot.states)
    if (name != kVoltageField) add_field(name, values, compute_relative_quantum(grid, values));
  file.add_block("header", header.SerializeAsString());
  return file.commit(AtomicFile::Flush::kDeferred);
}

std::shared_ptr<const simulation::Snapshot> read_frame(const fs::path& path, const BrickGrid& grid) {
  const BlockReader file(path);
  const auto header = file.read_message<v1::RecordHeader>("header");
  if (header.fields_size() != header.quanta_size())
    file.throw_corruption_error(std::format("frame header has {} fields but {} quantisation steps",
                                            header.fields_size(), header.quanta_size()));
  auto snapshot = std::make_shared<simulation::Snapshot>();
  snapshot->time_ms = header.time_ms();
  snapshot->step = header.step();
  for (int i = 0; i < header.fields_size(); ++i) {
    const std::string& name = header.fields(i);
    const bool is_voltage = name == kVoltageField;
    std::vector<float>& values = is_voltage ? snapshot->voltage_mv : snapshot->states[name];
    values = decode_field(
        grid,
        {header.quanta(i), file.read_bytes("small/" + name), file.read_array<std::uint32_t>("large/" + name)},
        is_voltage ? kPaddingMv : std::numeric_limits<float>::quiet_NaN());
    if (values.empty()) file.throw_corruption_error("field " + name + " does not match the run's grid");
  }
  if (snapshot->voltage_mv.empty()) file.throw_corruption_error("the frame has no voltage field");
  return snapshot;
}

std::shared_ptr<BlockWriter> write_checkpoint(const fs::path& path, const simulation::Checkpoint& checkpoint,
                                              int requested_thread_count) {
  v1::RecordHeader header;
  header.set_time_ms(get_checkpoint_time_ms(checkpoint));
  header.set_step(checkpoint.solver.step);
  header.set_steps_per_ms(checkpoint.solver.steps_per_ms);
  auto file = std::make_shared<BlockWriter>(path, resolve_thread_count(requested_thread_count));
  file->add_block("header", header.SerializeAsString());
  file->add_block("progress", checkpoint.progress);
  for (const auto& [name, array] : checkpoint.solver.arrays) file->add_array("state/" + name, array.fetch());
  return file;
}

simulation::Checkpoint read_checkpoint(const fs::path& path) {
  const auto file = std::make_shared<const BlockReader>(path);
  const auto header = file->read_message<v1::RecordHeader>("header");
  if (header.steps_per_ms() <= 0)
    file->throw_corruption_error(
        std::format("checkpoint steps_per_ms must be > 0, got {}", header.steps_per_ms()));
  simulation::Checkpoint checkpoint{{header.step(), header.steps_per_ms(), {}}, file->read_bytes("progress")};
  for (const std::string& name : file->list_block_names("state/")) {
    const std::string block = "state/" + name;
    checkpoint.solver.arrays[name] = {file->size(block) / sizeof(float),
                                      [file, block] { return file->read_array<float>(block); }};
  }
  return checkpoint;
}

double get_checkpoint_time_ms(const simulation::Checkpoint& checkpoint) {
  return static_cast<double>(checkpoint.solver.step) / checkpoint.solver.steps_per_ms;
}

void write_maps(const fs::path& path, const simulation::Simulation& simulation) {
  BlockWriter file(path);
  for (const MapName& entry : kMapNames) file.add_array(entry.name, simulation.compute_map(entry.map));
  file.commit(AtomicFile::Flush::kImmediate);
}

std::vector<float> read_map(const fs::path& path, const BrickGrid& grid, simulation::MapKind map) {
  const BlockReader file(path);
  auto values = file.read_array<float>(std::string(get_map_name(map)));
  if (std::ssize(values) != grid.get_slot_count())
    file.throw_corruption_error(std::format("map has {} values but the run's grid has {} slots",
                                            values.size(), grid.get_slot_count()));
  return values;
}

void write_message(const fs::path& path, std::string_view message) {
  BlockWriter file(path);
  file.add_block("message", message);
  file.commit(AtomicFile::Flush::kImmediate);
}

}  // namespace gheart::recording
