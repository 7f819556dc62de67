#pragma once

#include <optional>

#include "kernels/distributed/subdomain.hpp"
#include "kernels/monodomain/linear_functionals.hpp"
#include "kernels/monodomain/monodomain.hpp"

namespace gheart {

/// Memory available to one rank.
struct RankResources {
  /// Number of ranks that share the node's memory, including this one.
  int node_local_rank_count;
  std::int64_t host_bytes;
  /// Free GPU memory, or 0 if the rank will not use a GPU.
  std::int64_t gpu_bytes;
};

/// One rank's subdomain of a distributed solver. Rank 0 calls these methods in declaration order. Slot and
/// brick indices are local to the subdomain.
class SubdomainSolver {
 public:
  using GlobalConstraints = AssembledTissue::GlobalConstraints;

  explicit SubdomainSolver(Communicator& communicator) : communicator_(communicator) {}

  RankResources query_resources(Device device);

  /// The grid contains the subdomain's bricks and their ghosts.
  void set_grid(SolverOptions options, Index3 dims, double spacing_mm, std::array<double, 3> origin_mm,
                std::vector<Index3> bricks, std::vector<std::uint32_t> tissue_lanes,
                std::vector<std::int32_t> owners);
  /// Sets the cells of the bricks starting at `first_brick`.
  void set_cells(std::int64_t first_brick, std::vector<TissueCell> cells);
  GlobalConstraints assemble_tissue(std::vector<Membrane> membranes, bool prioritise_axial_velocities);
  /// Creates or updates the solver with the constraints reduced over all ranks. Returns the device name.
  std::string apply_constraints(GlobalConstraints constraints);

  void advance_to(double time_ms);
  void add_stimulus(const Stimulus& stimulus) { solver_->add_stimulus(stimulus); }
  void set_coupling_currents(std::vector<CouplingCurrent> currents) {
    solver_->set_coupling_currents(currents);
  }
  std::vector<CellSample> sample_cells(std::vector<std::int64_t> slots) {
    return solver_->sample_cells(slots);
  }
  std::vector<float> read_field(Field field);
  std::vector<float> read_state(const std::string& name);

  void replace_functionals(int functional_count) {
    functionals_ = solver_->replace_functionals(functional_count);
  }
  void write_functionals(std::int64_t first_brick, std::vector<LinearFunctionalBlock> blocks) {
    functionals_->write_blocks(first_brick, blocks);
  }
  std::vector<double> evaluate_functionals() { return solver_->evaluate_linear_functionals(); }

  /// Returns the name and size of each state array.
  std::vector<std::tuple<std::string, std::size_t>> list_arrays();
  std::vector<float> read_array(const std::string& name) {
    return solver_->get_lazy_state().arrays.at(name).fetch();
  }
  std::int64_t seek(std::int64_t step, int steps_per_ms);
  void write_array(const std::string& name, std::vector<float> values) { solver_->write_array(name, values); }

 private:
  Communicator& communicator_;
  SolverOptions options_;
  std::optional<Subdomain> subdomain_;
  std::int64_t slot_count_ = 0;
  std::vector<TissueCell> cells_;
  std::optional<AssembledTissue> assembled_;
  std::optional<MonodomainSolver> solver_;
  LinearFunctionals* functionals_ = nullptr;
};

}  // namespace gheart
