#include "kernels/distributed/distributed_solver.hpp"

#include <format>

#include "kernels/core/error.hpp"
#include "kernels/core/log.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/distributed/partition.hpp"
#include "kernels/distributed/rank_group.hpp"
#include "kernels/distributed/subdomain_rpc.hpp"
#include "kernels/monodomain/device_state.hpp"

namespace gheart {
namespace {

/// Ranks on CPUs would delay those on GPUs, so all ranks use the same device type.
SolverOptions resolve_common_device(SolverOptions options, RankGroup& rank_group) {
  if (options.device != Device::kAuto) return options;
  const auto cpu_rank_count =
      std::ranges::count(rank_group.query_resources(Device::kAuto), 0, &RankResources::gpu_bytes);
  if (cpu_rank_count > 0 && cpu_rank_count < rank_group.size())
    log_kernel_warning(
        std::format("no GPU is used, because {} of {} ranks have none", cpu_rank_count, rank_group.size()));
  options.device = cpu_rank_count > 0 ? Device::kCpu : Device::kCuda;
  return options;
}

/// Holds no simulation state: it maps between global slots and the local slots of each subdomain.
class DistributedSolver final : public Solver {
 public:
  DistributedSolver(const Tissue& tissue, const SolverOptions& options, RankGroup& rank_group)
      : rank_group_(rank_group),
        options_(resolve_common_device(options, rank_group)),
        grid_(tissue.grid),
        sizes_(options.dt_ms, grid_->get_spacing_mm(), options.correct_velocity),
        rank_count_(static_cast<int>(std::min<std::int64_t>(rank_group.size(), grid_->get_brick_count()))),
        owned_bricks_(rank_count_) {
    if (grid_->get_cell_count() == 0) throw InputError("there is no tissue to simulate");
    owners_ = partition_grid(*grid_, estimate_work(tissue, options), rank_count_).owners;
    bricks_with_ghosts_ = list_bricks_with_ghosts(*grid_, owners_, rank_count_, options.thread_count);
    for (std::int32_t brick = 0; brick < grid_->get_brick_count(); ++brick) {
      local_indices_.push_back(static_cast<std::int32_t>(owned_bricks_[owners_[brick]].size()));
      owned_bricks_[owners_[brick]].push_back(brick);
    }
  }
  ~DistributedSolver() override { rank_group_.release_solver(solver_id_); }

  void distribute_grid() {
    call_subdomains<&SubdomainSolver::set_grid>([&](int rank) {
      const BrickGrid grid = grid_->select_bricks(bricks_with_ghosts_[rank]);
      std::vector<std::int32_t> owners;
      for (const std::int32_t brick : bricks_with_ghosts_[rank]) owners.push_back(owners_[brick]);
      return std::tuple(options_, grid.get_dims(), grid.get_spacing_mm(), grid.get_origin_mm(),
                        grid.get_bricks(), grid.get_tissue_lanes(), owners);
    });
  }

  std::string get_device_name() const override { return device_name_; }
  int get_rank_count() const override { return rank_count_; }
  int get_steps_per_ms() const override { return sizes_.steps_per_ms; }
  int get_steps_per_macro_step() const override { return sizes_.steps_per_macro_step; }
  std::int64_t get_step_index() const override { return macro_step_ * get_steps_per_macro_step(); }

  /// A subdomain that diverges stops at its next check, so one call advances by at most one check interval.
  void advance_to(double time_ms) override {
    for (const std::int64_t last_macro_step = sizes_.ceil_to_macro_step(time_ms);
         macro_step_ < last_macro_step;) {
      macro_step_ = std::min(last_macro_step, macro_step_ + kMacroStepsBetweenChecks);
      call_subdomains<&SubdomainSolver::advance_to>(make_uniform_arguments(this->get_time_ms()));
    }
  }

  void add_stimulus(const Stimulus& stimulus) override {
    const std::vector<Slots> slots = split_slots_by_rank(stimulus.slots);
    Stimulus local_stimulus = stimulus;
    call_subdomains<&SubdomainSolver::add_stimulus>([&](int rank) {
      local_stimulus.slots = slots[rank];
      return std::tuple(local_stimulus);
    });
  }

  /// Every rank is called, even with no currents, because a change triggers a collective halo exchange.
  void set_coupling_currents(std::span<const CouplingCurrent> currents) override {
    validate_coupling_currents(currents, *grid_);
    std::vector<std::vector<CouplingCurrent>> local_currents(rank_count_);
    for (const auto& [slot, current_a_per_f] : currents)
      local_currents[owners_[slot / kBrickCells]].push_back({get_local_slot(slot), current_a_per_f});
    call_subdomains<&SubdomainSolver::set_coupling_currents>(
        [&](int rank) { return std::tuple(local_currents[rank]); });
  }

  void update_tissue(const Tissue& tissue) override {
    send_in_batches<&SubdomainSolver::set_cells>(
        bricks_with_ghosts_, [&](std::span<const std::int32_t> bricks) {
          std::vector<TissueCell> cells(bricks.size() * kBrickCells);
          parallel_for(std::ssize(bricks), options_.thread_count, [&](std::int64_t i) {
            tissue.fill_brick_cells(bricks[i],
                                    std::span(cells).subspan(i * kBrickCells).first<kBrickCells>());
          });
          return cells;
        });
    SubdomainSolver::GlobalConstraints reduced;
    call_subdomains<&SubdomainSolver::assemble_tissue>(
        make_uniform_arguments(tissue.membranes, tissue.prioritise_axial_velocities),
        [&](int, SubdomainSolver::GlobalConstraints constraints) {
          reduced = {std::min(reduced.min_stable_dt_ms, constraints.min_stable_dt_ms),
                     reduced.model_mask | constraints.model_mask};
        });
    call_subdomains<&SubdomainSolver::apply_constraints>(
        make_uniform_arguments(reduced),
        [&](int, std::string device_name) { device_name_ = std::move(device_name); });
  }

  std::vector<CellSample> sample_cells(std::span<const std::int64_t> slots) const override {
    const std::vector<Slots> local_slots = split_slots_by_rank(slots);
    std::vector<std::vector<CellSample>> rank_samples(rank_count_);
    call_subdomains<&SubdomainSolver::sample_cells>(
        [&](int rank) {
          return local_slots[rank].empty() ? std::nullopt : std::optional(std::tuple(local_slots[rank]));
        },
        [&](int rank, std::vector<CellSample> samples) { rank_samples[rank] = std::move(samples); });
    std::vector<CellSample> samples;
    std::vector<std::size_t> next_indices(rank_count_);
    for (const std::int64_t slot : slots) {
      const int rank = owners_[slot / kBrickCells];
      samples.push_back(rank_samples[rank][next_indices[rank]++]);
    }
    return samples;
  }

  void read_field(Field field, std::span<float> values) const override {
    gather_array<&SubdomainSolver::read_field>(field, values);
  }
  void read_state(const std::string& name, std::span<float> values) const override {
    gather_array<&SubdomainSolver::read_state>(name, values);
  }
  std::shared_ptr<const float> copy_device_voltage() const override { return nullptr; }

  void set_linear_functionals(int functional_count,
                              const LinearFunctionals::WeightFunction& weights) override {
    call_subdomains<&SubdomainSolver::replace_functionals>(
        make_uniform_arguments(functional_count_ = functional_count));
    if (functional_count == 0) return;
    send_in_batches<&SubdomainSolver::write_functionals>(
        owned_bricks_, [&](std::span<const std::int32_t> bricks) {
          return LinearFunctionals::pack_blocks(*grid_, bricks, functional_count, weights,
                                                options_.thread_count);
        });
  }

  std::vector<double> evaluate_linear_functionals() const override {
    std::vector<double> totals(functional_count_);
    call_subdomains<&SubdomainSolver::evaluate_functionals>(
        make_uniform_arguments(), [&](int, const std::vector<double>& sums) {
          std::ranges::transform(totals, sums, totals.begin(), std::plus());
        });
    return totals;
  }

  SolverState save_state() const override { return get_lazy_state().fetch_all(); }
  void restore_state(const SolverState& state) override {
    restore_lazy_state(LazySolverState::from_shared_state(std::make_shared<SolverState>(state)));
  }

  LazySolverState get_lazy_state() const override {
    LazySolverState state{get_step_index(), get_steps_per_ms()};
    call_subdomains<&SubdomainSolver::list_arrays>(make_uniform_arguments(), [&](int, const auto& arrays) {
      for (const auto& [name, size] : arrays) state.arrays[name].size += size;
    });
    for (auto& [name, array] : state.arrays) {
      array.fetch = [this, name = name, size = array.size] {
        std::vector<float> values(size);
        gather_array<&SubdomainSolver::read_array>(name, values);
        return values;
      };
    }
    return state;
  }

  void restore_lazy_state(const LazySolverState& state) override {
    const LazySolverState expected = get_lazy_state();
    validate_checkpoint_layout(state, expected);
    call_subdomains<&SubdomainSolver::seek>(
        make_uniform_arguments(state.step, state.steps_per_ms),
        [&](int, std::int64_t step_index) { macro_step_ = step_index / get_steps_per_macro_step(); });
    for (const auto& entry : expected.arrays) {
      const std::vector<float> values = state.arrays.at(entry.first).fetch();
      const std::size_t values_per_brick = values.size() / owners_.size();
      call_subdomains<&SubdomainSolver::write_array>([&](int rank) {
        std::vector<float> local_values(owned_bricks_[rank].size() * values_per_brick);
        for (std::size_t i = 0; i < owned_bricks_[rank].size(); ++i)
          std::copy_n(&values[owned_bricks_[rank][i] * values_per_brick], values_per_brick,
                      &local_values[i * values_per_brick]);
        return std::tuple(entry.first, std::move(local_values));
      });
    }
  }

 private:
  using Slots = std::vector<std::int64_t>;
  using BrickLists = std::vector<std::vector<std::int32_t>>;

  /// Returns a getter that gives every rank the same arguments.
  template <class... Values>
  static std::function<std::tuple<Values...>(int)> make_uniform_arguments(Values... values) {
    return [... values = std::move(values)](int) { return std::tuple<Values...>(values...); };
  }

  /// Calls `kMethod` on every subdomain with `get_arguments(rank)`, a tuple or nullopt, and calls
  /// `handle_result(rank, result)` in rank order.
  template <auto kMethod, class ArgumentGetter, class ResultHandler>
  void call_subdomains(const ArgumentGetter& get_arguments, const ResultHandler& handle_result) const {
    using Rpc = SubdomainRpc<kMethod>;
    rank_group_.call_ranks(
        solver_id_, SubdomainRpcTable::get_method_index<kMethod>(), rank_count_,
        [&](int rank) {
          std::optional<typename Rpc::Arguments> arguments = get_arguments(rank);
          return arguments ? std::optional(serialise(std::move(*arguments))) : std::nullopt;
        },
        [&](int rank, std::string_view result) {
          handle_result(rank, deserialise_next<typename Rpc::Result>(result));
        });
  }
  template <auto kMethod, class ArgumentGetter>
  void call_subdomains(const ArgumentGetter& get_arguments) const {
    call_subdomains<kMethod>(get_arguments, [](int, std::monostate) {});
  }

  /// Sends each subdomain the result of `make_batch` for its bricks in `lists`, a few thousand bricks per
  /// call.
  template <auto kMethod, class BatchMaker>
  void send_in_batches(const BrickLists& lists, const BatchMaker& make_batch) const {
    const std::int64_t max_brick_count = std::ssize(std::ranges::max(lists, {}, std::ranges::size));
    for (std::int64_t first_brick = 0; first_brick < max_brick_count;
         first_brick += LinearFunctionals::kBatchSize) {
      call_subdomains<kMethod>([&](int rank) -> std::optional<typename SubdomainRpc<kMethod>::Arguments> {
        const std::int64_t size =
            std::min(LinearFunctionals::kBatchSize, std::ssize(lists[rank]) - first_brick);
        if (size <= 0) return std::nullopt;
        return std::tuple(first_brick, make_batch(std::span(lists[rank]).subspan(first_brick, size)));
      });
    }
  }

  /// `values` has one entry per slot or one per brick.
  template <auto kMethod, class Key>
  void gather_array(const Key& key, std::span<float> values) const {
    const std::size_t values_per_brick = values.size() / owners_.size();
    call_subdomains<kMethod>(make_uniform_arguments(key),
                             [&](int rank, const std::vector<float>& local_values) {
                               for (std::size_t i = 0; i < owned_bricks_[rank].size(); ++i)
                                 std::copy_n(&local_values[i * values_per_brick], values_per_brick,
                                             &values[owned_bricks_[rank][i] * values_per_brick]);
                             });
  }

  std::int64_t get_local_slot(std::int64_t slot) const {
    return std::int64_t{local_indices_[slot / kBrickCells]} * kBrickCells + slot % kBrickCells;
  }

  std::vector<Slots> split_slots_by_rank(std::span<const std::int64_t> slots) const {
    std::vector<Slots> lists(rank_count_);
    for (const std::int64_t slot : slots) lists[owners_[slot / kBrickCells]].push_back(get_local_slot(slot));
    return lists;
  }

  RankGroup& rank_group_;
  int solver_id_ = rank_group_.allocate_solver_id();
  SolverOptions options_;
  std::shared_ptr<const BrickGrid> grid_;
  StepSizes sizes_;
  /// Less than the group size if the tissue has fewer bricks than there are ranks.
  int rank_count_;
  /// Owning rank of each brick, and its local index on that rank.
  std::vector<std::int32_t> owners_, local_indices_;
  BrickLists owned_bricks_, bricks_with_ghosts_;
  std::string device_name_;
  int functional_count_ = 0;
  std::int64_t macro_step_ = 0;
};

}  // namespace

std::unique_ptr<Solver> make_distributed_solver(const Tissue& tissue, const SolverOptions& options,
                                                RankGroup& rank_group) {
  auto solver = std::make_unique<DistributedSolver>(tissue, options, rank_group);
  solver->distribute_grid();
  solver->update_tissue(tissue);
  return solver;
}

}  // namespace gheart
