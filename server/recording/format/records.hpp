#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <string_view>

#include "gheart/v1/run.pb.h"
#include "server/recording/format/block_file.hpp"
#include "server/simulation/simulation.hpp"

/// The binary files of a run. Writes are atomic, and failed reads throw CorruptFileError.
namespace gheart::recording {

struct MapName {
  simulation::MapKind map;
  /// The name used in files and on the command line.
  std::string_view name;
};

inline constexpr std::array<MapName, 5> kMapNames{{{simulation::MapKind::kActivation, "activation"},
                                                   {simulation::MapKind::kRepolarisation, "repolarisation"},
                                                   {simulation::MapKind::kApd90, "apd90"},
                                                   {simulation::MapKind::kVelocity, "velocity"},
                                                   {simulation::MapKind::kRegions, "regions"}}};

constexpr std::string_view get_map_name(simulation::MapKind map) {
  return std::ranges::find(kMapNames, map, &MapName::map)->name;
}

void write_grid(const std::filesystem::path& path, const BrickGrid& grid);
std::shared_ptr<const BrickGrid> read_grid(const std::filesystem::path& path);

void write_anatomy(const std::filesystem::path& path, const anatomy::Model& model);
std::shared_ptr<const anatomy::Model> read_anatomy(const std::filesystem::path& path);

/// Returns the file size in bytes.
std::int64_t write_frame(const std::filesystem::path& path, const BrickGrid& grid,
                         const simulation::Snapshot& snapshot);
std::shared_ptr<const simulation::Snapshot> read_frame(const std::filesystem::path& path,
                                                       const BrickGrid& grid);

/// Both keep one array in memory at a time. The caller commits the returned writer.
std::shared_ptr<BlockWriter> write_checkpoint(const std::filesystem::path& path,
                                              const simulation::Checkpoint& checkpoint,
                                              int requested_thread_count);
simulation::Checkpoint read_checkpoint(const std::filesystem::path& path);
double get_checkpoint_time_ms(const simulation::Checkpoint& checkpoint);

void write_maps(const std::filesystem::path& path, const simulation::Simulation& simulation);
std::vector<float> read_map(const std::filesystem::path& path, const BrickGrid& grid,
                            simulation::MapKind map);

/// Writes a file with one serialised message in the block "message".
void write_message(const std::filesystem::path& path, std::string_view message);

}  // namespace gheart::recording
