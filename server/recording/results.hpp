#pragma once

#include <string>
#include <vector>

#include "server/recording/format/run_paths.hpp"
#include "server/simulation/simulation.hpp"

/// The user-facing result files of a run.
namespace gheart::recording {

/// Returns CSV text with the time column and `columns`, such as `traces.ecg()`.
std::string format_trace_csv(const v1::Traces& traces,
                             const google::protobuf::RepeatedPtrField<v1::Traces::Series>& columns);

/// Writes probes.csv and, if those traces exist, ecg.csv and electrograms.csv.
void write_trace_tables(const RunPaths& paths, const v1::Traces& traces);

/// Writes the current tables, maps and summary.json, which also lists `warnings`.
void write_results(const RunPaths& paths, const simulation::Simulation& simulation,
                   const std::vector<std::string>& warnings);

/// Writes the maps of beat `beat_index` (from 0) under beats/.
void write_beat_maps(const RunPaths& paths, const simulation::Simulation& simulation, int beat_index);

}  // namespace gheart::recording
