#pragma once

#include <string>
#include <vector>

#include "server/recording/reader.hpp"

namespace gheart::exporting {

/// A named array with `component_count` values per slot. Vectors are in LPS.
struct SlotField {
  std::string name;
  int component_count = 1;
  std::vector<float> values;
};

/// False for labels, periodic angles and unsigned directions.
bool can_be_averaged(const SlotField& field);

/// Return the names of the fields available from a model, a run's maps and a run's frames.
std::vector<std::string> list_anatomy_field_names(const anatomy::Model& model);
std::vector<std::string> list_map_field_names(const recording::RunReader& run);
std::vector<std::string> list_frame_field_names(const recording::RunReader& run);

/// Each returns the fields in `names` that its source provides, and ignores the other names.
std::vector<SlotField> extract_anatomy_fields(const anatomy::Model& model,
                                              const std::vector<std::string>& names);
std::vector<SlotField> read_map_fields(const recording::RunReader& run,
                                       const std::vector<std::string>& names);
std::vector<SlotField> extract_frame_fields(const simulation::Snapshot& frame,
                                            const std::vector<std::string>& names);

}  // namespace gheart::exporting
