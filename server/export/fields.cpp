#include "server/export/fields.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "server/anatomy/model.hpp"
#include "server/recording/format/records.hpp"

namespace gheart::exporting {
namespace {

using anatomy::Cell;

struct AnatomyField {
  const char* name;
  int component_count;
  bool is_ventricular;
  float (*get_value)(const anatomy::Cell&, int component);
};

constexpr float kUndefined = std::numeric_limits<float>::quiet_NaN();

const std::array<AnatomyField, 11> kAnatomyFields{{
    {"phase", 1, false, [](const anatomy::Cell& cell, int) { return cell.phase; }},
    {"part", 1, false, [](const anatomy::Cell& cell, int) { return static_cast<float>(cell.part); }},
    {"label", 1, false, [](const anatomy::Cell& cell, int) { return static_cast<float>(cell.label); }},
    {"fibre", 3, false,
     [](const anatomy::Cell& cell, int k) { return cell.has_fibres ? cell.fibre[k] : kUndefined; }},
    {"sheet", 3, false,
     [](const anatomy::Cell& cell, int k) { return cell.has_fibres ? cell.sheet[k] : kUndefined; }},
    {"transmural", 1, true, [](const anatomy::Cell& cell, int) { return cell.coordinates.transmural; }},
    {"apicobasal", 1, true, [](const anatomy::Cell& cell, int) { return cell.coordinates.apicobasal; }},
    {"rotational", 1, true, [](const anatomy::Cell& cell, int) { return cell.coordinates.rotational_deg; }},
    {"right", 1, true,
     [](const anatomy::Cell& cell, int) { return cell.coordinates.is_nearer_right_cavity() ? 1.0F : 0.0F; }},
    {"aha", 1, true,
     [](const anatomy::Cell& cell, int) { return static_cast<float>(cell.coordinates.aha_segment); }},
    {"layer", 1, true,
     [](const anatomy::Cell& cell, int) { return static_cast<float>(cell.coordinates.layer); }},
}};

bool is_listed(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

bool can_be_averaged(const SlotField& field) {
  return field.component_count == 1 &&
         !is_listed({"part", "label", "rotational", "right", "aha", "layer", "regions"}, field.name);
}

std::vector<std::string> list_anatomy_field_names(const anatomy::Model& model) {
  std::vector<std::string> names;
  for (const AnatomyField& field : kAnatomyFields)
    if (!field.is_ventricular || model.get_heart_frame() != nullptr) names.emplace_back(field.name);
  return names;
}

std::vector<std::string> list_map_field_names(const recording::RunReader& run) {
  std::vector<std::string> names;
  if (std::filesystem::exists(run.get_paths().get_maps_path()))
    for (const recording::MapName& entry : recording::kMapNames) names.emplace_back(entry.name);
  return names;
}

std::vector<std::string> list_frame_field_names(const recording::RunReader& run) {
  if (run.get_frame_range().empty()) return {};
  std::vector<std::string> names{"voltage"};
  for (const std::string& state : run.get_scenario().record().states()) names.push_back(state);
  return names;
}

std::vector<SlotField> extract_anatomy_fields(const anatomy::Model& model,
                                              const std::vector<std::string>& names) {
  const BrickGrid& grid = *model.get_grid();
  std::vector<const AnatomyField*> selected;
  std::vector<SlotField> fields;
  for (const AnatomyField& field : kAnatomyFields) {
    if (!is_listed(names, field.name)) continue;
    selected.push_back(&field);
    fields.push_back({field.name, field.component_count,
                      std::vector(grid.get_slot_count() * field.component_count, kUndefined)});
  }
  std::array<anatomy::Cell, kBrickCells> cells;
  for (std::int64_t brick = 0; !selected.empty() && brick < grid.get_brick_count(); ++brick) {
    model.fill_brick_cells(brick, cells);
    for (std::size_t i = 0; i < selected.size(); ++i) {
      const AnatomyField& field = *selected[i];
      for (int lane = 0; lane < kBrickCells; ++lane) {
        if (field.is_ventricular && cells[lane].coordinates.wall == anatomy::Wall::kNone) continue;
        for (int k = 0; k < field.component_count; ++k)
          fields[i].values[(brick * kBrickCells + lane) * field.component_count + k] =
              field.get_value(cells[lane], k);
      }
    }
  }
  return fields;
}

std::vector<SlotField> read_map_fields(const recording::RunReader& run,
                                       const std::vector<std::string>& names) {
  std::vector<SlotField> fields;
  for (const recording::MapName& entry : recording::kMapNames)
    if (is_listed(names, entry.name))
      fields.push_back({std::string(entry.name), 1, run.read_map_values(entry.map)});
  return fields;
}

std::vector<SlotField> extract_frame_fields(const simulation::Snapshot& frame,
                                            const std::vector<std::string>& names) {
  std::vector<SlotField> fields;
  if (is_listed(names, "voltage")) fields.push_back({"voltage", 1, frame.voltage_mv});
  for (const auto& [name, values] : frame.states)
    if (is_listed(names, name)) fields.push_back({name, 1, values});
  return fields;
}

}  // namespace gheart::exporting
