#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "gheart/v1/scenario.pb.h"
#include "kernels/monodomain/fast_layer.hpp"
#include "kernels/solver/solver.hpp"

namespace gheart {
class RankGroup;
}

namespace gheart::simulation {

/// Descriptor of a numerical method. Code outside a method's own directory reads these members, and never
/// compares the name.
struct Method {
  /// The value of `solver.method`, which must also be among that setting's choices in scenario.proto.
  std::string_view name;
  /// The fields that `Solver::read_field` provides.
  std::span<const Field> fields;

  /// Returns the solver's memory for `brick_count` bricks, without linear functionals.
  std::int64_t (*estimate_solver_bytes)(const v1::Scenario& scenario, std::int64_t brick_count);
  /// Memory per slot for each ECG lead or electrogram.
  int bytes_per_functional_weight;

  /// Whether the solver can be distributed over MPI ranks. Otherwise it runs on the root rank.
  bool supports_ranks;
  /// Whether restoring a checkpoint costs less than simulating up to it, so that sweep cases share prefixes.
  bool benefits_from_shared_prefixes;
  /// Whether run time estimates must include the construction of the solver.
  bool has_significant_setup_time;

  /// Returns `stimulus` with the method's defaults. Throws SettingError under `key` if the stimulus is
  /// outside the method's limits.
  v1::Stimulus (*adapt_stimulus)(v1::Stimulus stimulus, const std::string& key);
  /// Returns the diffusivity, in mm^2/ms, that gives `layer` its specified velocity on a grid of
  /// `spacing_mm`.
  double (*compute_fast_layer_diffusivity)(const v1::SolverSettings& settings, const Membrane& membrane,
                                           const FastLayer& layer, double spacing_mm);
  /// `ranks` is null for a single process, and is ignored unless `supports_ranks`.
  std::unique_ptr<Solver> (*make_solver)(const Tissue& tissue, const SolverOptions& options,
                                         RankGroup* ranks);
};

extern const Method kMonodomainMethod, kEikonalMethod;
/// All methods, the default first.
inline constexpr std::array kMethods{&kMonodomainMethod, &kEikonalMethod};

/// Returns the method that `solver.method` selects, or the default if it is unset. Throws SettingError for an
/// unknown name.
const Method& get_method(const v1::Scenario& scenario);

}  // namespace gheart::simulation
