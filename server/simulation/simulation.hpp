#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gheart/v1/results.pb.h"
#include "gheart/v1/scenario.pb.h"
#include "kernels/solver/solver.hpp"
#include "server/simulation/region_code.hpp"

namespace gheart {
class RankGroup;
}

namespace gheart::anatomy {
class Model;
}

namespace gheart::simulation {

/// State of the tissue at one instant. Arrays have one value per slot of the grid.
struct Snapshot {
  double time_ms = 0;
  std::int64_t step = 0;
  std::vector<float> voltage_mv;
  /// The state variables listed in `record.states`.
  std::map<std::string, std::vector<float>> states;
  /// Copy of the voltage in GPU memory, if `SimulationOptions::keep_device_snapshot` is set and the solver
  /// runs on a GPU.
  std::shared_ptr<const float> device_voltage;
};

enum class MapKind {
  kActivation,      ///< ms from the start of the run.
  kRepolarisation,  ///< ms from the start of the run.
  kApd90,           ///< ms.
  kVelocity,        ///< m/s: the inverse of the activation time's gradient.
  kRegions,         ///< A `RegionCode`.
};

/// The complete mutable state. Independent of the back end and of the thread and rank counts.
struct Checkpoint {
  LazySolverState solver;
  /// A serialised `v1::Progress`.
  std::string progress;
};

class Simulation;

struct SimulationOptions {
  Device device = Device::kAuto;
  /// 0 uses all cores.
  int thread_count = 0;
  /// The scenario's anatomy, if the caller has already built it.
  std::shared_ptr<const anatomy::Model> anatomy;
  /// Memory limit of the run; 0 uses the machine's available memory.
  std::int64_t memory_bytes = 0;
  /// Called from `advance_to` when a beat ends and the next begins, while `compute_map` still returns the
  /// ending beat. `beat_index` starts at 0. Not called for the last beat.
  std::function<void(const Simulation&, int beat_index)> on_beat;
  /// Snapshots retain the voltage in GPU memory, for live rendering.
  bool keep_device_snapshot = false;
  /// If set, a method that supports it is distributed over these ranks, with `thread_count` threads on each.
  RankGroup* ranks = nullptr;
};

/// Builds the anatomy of a resolved scenario. Rejects one that is too large to simulate, stating the required
/// bytes and a spacing that would fit.
std::shared_ptr<const anatomy::Model> build_anatomy(const v1::Scenario& scenario,
                                                    const SimulationOptions& options = {});

/// Returns the memory required to simulate `brick_count` bricks.
std::int64_t estimate_required_bytes(const v1::Scenario& scenario, std::int64_t brick_count);

/// Resolves the regions, stimuli and probes of a resolved scenario without creating a solver. Throws the same
/// errors as the Simulation constructor, and returns its warnings.
std::vector<std::string> validate_scenario(const v1::Scenario& scenario,
                                           const std::shared_ptr<const anatomy::Model>& anatomy);

/// A running scenario and its measurements. Not thread-safe.
///
/// Results do not depend on how time is divided among calls, or on saving and restoring between them.
class Simulation {
 public:
  /// Resolves `input_scenario`. Throws InputError; `add_source_location` can add the line to a SettingError.
  /// The caller handles `scenario.start` by reading that checkpoint and calling `restore_checkpoint`.
  explicit Simulation(v1::Scenario input_scenario, SimulationOptions options = {});
  ~Simulation();

  const v1::Scenario& get_scenario() const;
  const std::shared_ptr<const anatomy::Model>& get_anatomy() const;
  const BrickGrid& get_grid() const;
  /// Gives access to the device name, the step sizes and the voltage in GPU memory.
  const Solver& get_solver() const;
  double get_time_ms() const;

  /// Advances to the first macro-step boundary at or after `end_time_ms`, which may exceed `duration_ms`.
  /// Every whole millisecond is a boundary. Throws DivergenceError.
  void advance_to(double end_time_ms);

  /// Applies `change` at the current time, and returns the logged event. A rejected change (InputError) has
  /// no effect. Regions and drugs rebuild the tissue, which takes about as long as construction.
  v1::Event apply_steering(v1::Event change);
  /// The changes made by `apply_steering`. Appended to the scenario's `events`, they reproduce the same
  /// result.
  std::vector<v1::Event> get_steering_log() const;

  std::shared_ptr<const Snapshot> take_snapshot() const;
  /// Returns one value per slot for the latest beat; NaN where undefined.
  std::vector<float> compute_map(MapKind kind) const;
  /// Probe, ECG and electrogram traces up to the current time. Append-only.
  const v1::Traces& get_traces() const;
  /// One set for each sampling time at which filaments existed.
  const google::protobuf::RepeatedPtrField<v1::FilamentSet>& get_filaments() const;
  /// Reads the maps, and so costs about as much as a few snapshots.
  v1::Summary compute_summary() const;
  /// True if every cell has repolarised, and no pulse or event is due before `duration_ms`.
  bool is_quiescent() const;

  /// The checkpoint reads its arrays lazily from the solver, so consume it before advancing the simulation.
  Checkpoint save_checkpoint() const;
  /// Resumes from `checkpoint`; call on a new simulation, before advancing or steering. With the same
  /// scenario and back end the result is bit-identical. The scenario may also have different stimuli,
  /// regions, drugs and probes: pulses due before the checkpoint are then skipped, and the recorded history
  /// is retained.
  void restore_checkpoint(const Checkpoint& checkpoint);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gheart::simulation
