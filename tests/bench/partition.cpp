// Load balance and halo traffic of the built-in heart on up to 64 subdomains, and a projection to GPUs at 0.1
// mm. Work is counted, not timed: per brick, a diffusion sub-step costs 1 and a reaction step 1.5.

#include "kernels/distributed/partition.hpp"

#include <numeric>
#include <print>

#include "kernels/monodomain/device_tissue.hpp"
#include "kernels/monodomain/step/halo.hpp"
#include "server/anatomy/model.hpp"
#include "server/simulation/scenario.hpp"
#include "server/simulation/scenario_setup.hpp"
#include "server/simulation/simulation.hpp"
#include "server/simulation/tissue/physiology.hpp"

namespace gheart {
namespace {

constexpr double kCellStepWork = 1.5;

/// The multirate schedule of every brick in one macro step.
struct BrickSchedule {
  std::vector<std::uint8_t> levels;
  /// The fraction of macro steps that include a reaction step, or 0 for a brick that uses base steps.
  std::vector<float> reaction_fractions;
};

/// A scenario's tissue, and the multirate schedule sampled at uniform time intervals.
struct BeatProfile {
  BeatProfile(const v1::Scenario& scenario, double sample_interval_ms)
      : step_sizes(0, scenario.anatomy().spacing_mm(), true) {
    simulation::Simulation simulation_run(scenario);
    const simulation::ScenarioSetup plan(scenario, *simulation_run.get_anatomy());
    tissue = simulation::Physiology(scenario, simulation_run.get_anatomy(), plan.get_tissue()).make_tissue();
    work = estimate_work(tissue, {});
    const AssembledTissue assembled(tissue, {});
    const Schedule schedule(step_sizes, true, assembled.constraints.min_stable_dt_ms);
    substeps = schedule.make_substep_schedules();
    for (double time_ms = sample_interval_ms / 2; time_ms < scenario.duration_ms();
         time_ms += sample_interval_ms) {
      simulation_run.advance_to(time_ms);
      const LazySolverState state = simulation_run.get_solver().get_lazy_state();
      const std::vector<float> steps_since_reaction = state.arrays.at("brick_idle").fetch(),
                               activity = state.arrays.at("brick_activity").fetch();
      BrickSchedule& sample = samples.emplace_back();
      for (std::size_t brick = 0; brick < steps_since_reaction.size(); ++brick) {
        const int stable_level = schedule.find_level(assembled.stencils.max_stable_dt_ms[brick]),
                  activity_flags = int(activity[brick]);
        sample.levels.push_back(steps_since_reaction[brick] == 0
                                    ? std::max(stable_level, schedule.get_base_level())
                                    : stable_level);
        sample.reaction_fractions.push_back(steps_since_reaction[brick] == 0   ? 0
                                            : activity_flags & kNeedsMacroStep ? 1
                                            : activity_flags & kNonResting     ? 0.5F
                                                                               : 0.25F);
      }
    }
  }

  StepSizes step_sizes;
  Tissue tissue;
  WorkEstimate work;
  std::vector<SubstepSchedule> substeps;
  std::vector<BrickSchedule> samples;
};

/// Each rank's work and bytes sent in one sub-step.
struct SubstepLoad {
  std::vector<double> work, bytes;
};

struct PartitionProfile {
  PartitionProfile(const BeatProfile& beat, int part_count) {
    const BrickGrid& grid = *beat.tissue.grid;
    const auto [owners, tile_count] = partition_grid(grid, beat.work, part_count);
    tiles_per_part = tile_count;
    std::vector<int> ghost_counts(owners.size(), -1);
    std::vector<double> brick_counts(part_count);
    for (const auto& part_bricks : list_bricks_with_ghosts(grid, owners, part_count, 0))
      for (const std::int32_t brick : part_bricks) ++ghost_counts[brick];
    for (const std::int32_t owner : owners) ++brick_counts[owner];
    ghost_fraction = std::accumulate(ghost_counts.begin(), ghost_counts.end(), 0.0) / double(owners.size());
    max_relative_brick_count = std::ranges::max(brick_counts) * part_count / double(owners.size());
    for (const BrickSchedule& sample : beat.samples) {
      std::map<std::tuple<int, bool>, SubstepLoad> load_cache;
      for (const SubstepSchedule& substep : beat.substeps) {
        const bool is_first = &substep == beat.substeps.data();
        SubstepLoad& load = load_cache[{is_first ? -1 : substep.lowest_level, substep.starts_base_step}];
        if (load.work.empty()) {
          load = {std::vector<double>(part_count), std::vector<double>(part_count)};
          for (std::size_t brick = 0; brick < owners.size(); ++brick) {
            if (sample.levels[brick] < substep.lowest_level) continue;
            const double reaction_fraction = sample.reaction_fractions[brick];
            load.work[owners[brick]] +=
                1 + kCellStepWork *
                        (reaction_fraction == 0 ? substep.starts_base_step : is_first * reaction_fraction);
            load.bytes[owners[brick]] += ghost_counts[brick] * double(sizeof(HaloRecord));
          }
        }
        loads.push_back(load);
      }
    }
    substeps_per_ms = double(beat.substeps.size()) * beat.step_sizes.get_macro_steps_per_ms();
  }

  /// The mean of `cost(load)` over all sub-steps, times the number of sub-steps per simulated millisecond.
  template <class Cost>
  double compute_cost_per_ms(const Cost& cost) const {
    double sum = 0;
    for (const SubstepLoad& load : loads) sum += cost(load);
    return sum / double(loads.size()) * substeps_per_ms;
  }
  double compute_max_rank_load_per_ms(std::vector<double> SubstepLoad::* member) const {
    double max_load = 0;
    for (std::size_t rank = 0; rank < loads[0].work.size(); ++rank)
      max_load = std::max(max_load,
                          compute_cost_per_ms([&](const SubstepLoad& load) { return (load.*member)[rank]; }));
    return max_load;
  }
  double compute_total_work_per_ms() const {
    return compute_cost_per_ms(
        [](const SubstepLoad& load) { return std::accumulate(load.work.begin(), load.work.end(), 0.0); });
  }

  int tiles_per_part;
  double ghost_fraction, max_relative_brick_count, substeps_per_ms;
  std::vector<SubstepLoad> loads;
};

void print_balance(const v1::Scenario& scenario) {
  const BeatProfile beat(scenario, 4);
  std::print("{} cells, {} ms\n\n", beat.tissue.grid->get_cell_count(), scenario.duration_ms());
  std::print(
      "| Parts | Tiles each | Balance over the beat | Balance tick by tick | Largest part's bricks | Ghosts "
      "| "
      "Most MB sent a simulated ms |\n|---|---|---|---|---|---|---|\n");
  for (int part_count = 2; part_count <= 64; part_count *= 2) {
    const PartitionProfile profile(beat, part_count);
    const double mean_work = profile.compute_total_work_per_ms() / part_count;
    std::print(
        "| {} | {} | {:.0f}% | {:.0f}% | {:.2f} of the mean | {:.0f}% | {:.2f} |\n", part_count,
        profile.tiles_per_part, 100 * mean_work / profile.compute_max_rank_load_per_ms(&SubstepLoad::work),
        100 * mean_work /
            profile.compute_cost_per_ms([](const SubstepLoad& load) { return std::ranges::max(load.work); }),
        profile.max_relative_brick_count, 100 * profile.ghost_fraction,
        profile.compute_max_rank_load_per_ms(&SubstepLoad::bytes) / 1e6);
  }
}

/// A heart at 1/5 scale has the same sub-steps as a full-size heart at 0.1 mm, with 1/125 of the bricks and
/// 1/25 of the halo.
void print_projection() {
  constexpr double kScale = 5, kSecondsPerWork = kBrickCells / 1e10 / (1 + kCellStepWork);
  constexpr double kBytesPerSecond = 25e9, kSecondsPerSubstep = 30e-6;
  const BeatProfile beat(
      simulation::parse_scenario("duration_ms = 0.75\n[anatomy]\nbuiltin = 'heart'\nscale = 0.2\n"
                                 "spacing_mm = 0.1\n[rhythm]\nfast_layer_mm = 0.3\nsinus = false\n"),
      1);
  std::print("\n{:.0f} million cells, {} ticks a ms\n",
             std::pow(kScale, 3) * double(beat.tissue.grid->get_cell_count()) / 1e6,
             std::ssize(beat.substeps) * beat.step_sizes.get_macro_steps_per_ms());
  std::print(
      "\n| GPUs | Minutes a simulated second | Efficiency | Most MB sent a simulated ms "
      "|\n|---|---|---|---|\n");
  for (const int part_count : {1, 8, 64}) {
    const PartitionProfile profile(beat, part_count);
    const double work_seconds = std::pow(kScale, 3) * kSecondsPerWork;
    const double seconds = profile.compute_cost_per_ms([&](const SubstepLoad& load) {
      return std::max(std::ranges::max(load.work) * work_seconds,
                      std::ranges::max(load.bytes) * kScale * kScale / kBytesPerSecond) +
             (part_count > 1 ? kSecondsPerSubstep : 0);
    });
    std::print("| {} | {:.3g} | {:.0f}% | {:.0f} |\n", part_count, 1000 * seconds / 60,
               100 * profile.compute_total_work_per_ms() * work_seconds / part_count / seconds,
               profile.compute_max_rank_load_per_ms(&SubstepLoad::bytes) * kScale * kScale / 1e6);
  }
}

}  // namespace
}  // namespace gheart

/// The arguments are KEY=VALUE overrides, as for `--set`, of the scenario of the load balance table.
int main(int argc, char** argv) {
  gheart::print_balance(gheart::simulation::parse_scenario(
      "duration_ms = 200\n[anatomy]\nbuiltin = 'heart'\nspacing_mm = 0.5\n[[stimuli]]\nsite = 'rv_apex'\n",
      "bench", {argv + 1, argv + argc}));
  gheart::print_projection();
}
