#pragma once

#include "gheart/v1/results.pb.h"
#include "kernels/solver/solver.hpp"
#include "server/simulation/scenario_setup.hpp"

namespace gheart::simulation {

/// Time series of the probes, ECG and electrograms of a ScenarioSetup, and the beats detected at its probes.
class TraceLog {
 public:
  /// Creates a series for each probe and lead of `setup`, in its order. Existing series are matched by name
  /// and retained.
  void update_series(const ScenarioSetup& setup);
  /// Appends one row. The solver's linear functionals must be those of `set_lead_fields`.
  void record_sample(const Solver& solver);

  const v1::Traces& get_traces() const { return traces_; }
  void fill_probe_summary(const Solver& solver, v1::Summary& summary) const;

  void save(v1::Progress& progress) const;
  /// Call `update_series` afterwards.
  void restore(const v1::Progress& progress);

 private:
  std::vector<ResolvedProbe> probes_;
  Slots probe_cells_;
  v1::Traces traces_;
  google::protobuf::Map<std::string, v1::Progress::ProbeBeats> beats_;
};

}  // namespace gheart::simulation
