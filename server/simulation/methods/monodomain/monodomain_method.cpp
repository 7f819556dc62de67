#include <algorithm>

#include "kernels/distributed/distributed_solver.hpp"
#include "kernels/monodomain/monodomain.hpp"
#include "server/simulation/methods/method.hpp"

namespace gheart::simulation {
namespace {

constexpr std::array kMonodomainFields{Field::kVoltage, Field::kActivation, Field::kRepolarisation};

/// Every slot has as many states as the scenario's largest cell model.
std::int64_t estimate_monodomain_bytes(const v1::Scenario& scenario, std::int64_t brick_count) {
  const auto estimate_model_bytes = [&](const std::string& model) {
    return MonodomainSolver::estimate_memory_bytes(brick_count, get_cell_model(model));
  };
  std::int64_t bytes = estimate_model_bytes(scenario.tissue().model());
  for (const v1::Region& region : scenario.regions())
    if (region.has_model()) bytes = std::max(bytes, estimate_model_bytes(region.model()));
  return bytes;
}

double compute_corrected_layer_diffusivity(const v1::SolverSettings& settings, const Membrane& membrane,
                                           const FastLayer& layer, double spacing_mm) {
  if (!settings.correct_velocity()) return layer.diffusivity;
  return layer.diffusivity * compute_fast_layer_correction(membrane, layer, spacing_mm);
}

std::unique_ptr<Solver> make_monodomain_solver(const Tissue& tissue, const SolverOptions& options,
                                               RankGroup* ranks) {
  if (ranks != nullptr) return make_distributed_solver(tissue, options, *ranks);
  return std::make_unique<MonodomainSolver>(tissue, options);
}

}  // namespace

constinit const Method kMonodomainMethod{
    .name = "monodomain",
    .fields = kMonodomainFields,
    .estimate_solver_bytes = estimate_monodomain_bytes,
    .bytes_per_functional_weight = 2,
    .supports_ranks = true,
    .benefits_from_shared_prefixes = true,
    .has_significant_setup_time = false,
    .adapt_stimulus = [](v1::Stimulus stimulus, const std::string&) { return stimulus; },
    .compute_fast_layer_diffusivity = compute_corrected_layer_diffusivity,
    .make_solver = make_monodomain_solver,
};

}  // namespace gheart::simulation
