#include <algorithm>

#include "kernels/eikonal/eikonal_solver.hpp"
#include "server/settings/settings.hpp"
#include "server/simulation/methods/method.hpp"
#include "server/simulation/stimuli/pulse_train.hpp"

namespace gheart::simulation {
namespace {

constexpr std::array kEikonalFields{Field::kVoltage, Field::kActivation, Field::kRepolarisation};

std::int64_t estimate_eikonal_bytes(const v1::Scenario&, std::int64_t brick_count) {
  return EikonalSolver::estimate_memory_bytes(brick_count);
}

/// Any site captures in this method, and an explicit default amplitude prevents the site from being enlarged.
v1::Stimulus adapt_stimulus_to_eikonal(v1::Stimulus stimulus, const std::string& key) {
  if (is_premature(stimulus))
    throw settings::SettingError(
        key + (stimulus.has_trigger() ? ".trigger" : ".extra_ms"),
        "a premature beat probes for re-entry, which needs solver.method = \"monodomain\": the "
        "eikonal method activates each cell once per beat, and does not model refractory tails");
  constexpr double kMinAmplitudeAPerF = 40, kMinChargeMv = 80;
  if (!stimulus.has_amplitude_a_per_f())
    stimulus.set_amplitude_a_per_f(std::max(kMinAmplitudeAPerF, kMinChargeMv / stimulus.duration_ms()));
  return stimulus;
}

double compute_eikonal_layer_diffusivity(const v1::SolverSettings&, const Membrane& membrane,
                                         const FastLayer& layer, double) {
  return compute_loaded_layer_diffusivity(membrane, layer);
}

std::unique_ptr<Solver> make_eikonal_solver(const Tissue& tissue, const SolverOptions& options, RankGroup*) {
  return std::make_unique<EikonalSolver>(tissue, options);
}

}  // namespace

constinit const Method kEikonalMethod{
    .name = "eikonal",
    .fields = kEikonalFields,
    .estimate_solver_bytes = estimate_eikonal_bytes,
    .bytes_per_functional_weight = 4,
    .supports_ranks = false,
    .benefits_from_shared_prefixes = false,
    .has_significant_setup_time = true,
    .adapt_stimulus = adapt_stimulus_to_eikonal,
    .compute_fast_layer_diffusivity = compute_eikonal_layer_diffusivity,
    .make_solver = make_eikonal_solver,
};

}  // namespace gheart::simulation
