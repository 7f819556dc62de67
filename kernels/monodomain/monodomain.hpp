#pragma once

#include "kernels/solver/solver.hpp"

namespace gheart {

struct AssembledTissue;
struct HaloNeighbour;
class Communicator;
class LinearFunctionals;

/// Integrates the monodomain equation  phi dV/dt = div(phi D grad V) - phi (I_ion - I_stim).
class MonodomainSolver final : public Solver {
 public:
  MonodomainSolver(const Tissue& tissue, const SolverOptions& options);
  ~MonodomainSolver() override;

  /// Returns the host or GPU memory required for brick_count bricks of `model`.
  static std::int64_t estimate_memory_bytes(std::int64_t brick_count, const CellModel& model);

  std::string get_device_name() const override;
  int get_steps_per_ms() const override;
  int get_steps_per_macro_step() const override;
  std::int64_t get_step_index() const override;
  void advance_to(double time_ms) override;
  void add_stimulus(const Stimulus& stimulus) override;
  void set_coupling_currents(std::span<const CouplingCurrent> currents) override;
  void update_tissue(const Tissue& tissue) override;
  std::vector<CellSample> sample_cells(std::span<const std::int64_t> slots) const override;
  void read_field(Field field, std::span<float> values) const override;
  void read_state(const std::string& name, std::span<float> values) const override;
  std::shared_ptr<const float> copy_device_voltage() const override;
  void set_linear_functionals(
      int functional_count,
      const std::function<void(std::int64_t brick, std::span<float> weights)>& weights) override;
  std::vector<double> evaluate_linear_functionals() const override;
  SolverState save_state() const override;
  void restore_state(const SolverState& state) override;
  LazySolverState get_lazy_state() const override;
  void restore_lazy_state(const LazySolverState& state) override;

  /// Creates the solver of one subdomain; see SubdomainSolver. All subdomains must be advanced, stimulated,
  /// updated and restored collectively. The methods below are the stages of the calls above, between which
  /// the ranks communicate.
  MonodomainSolver(AssembledTissue tissue, const SolverOptions& options, Communicator* communicator,
                   std::vector<HaloNeighbour> halo_neighbours);
  void validate_update(const AssembledTissue& tissue) const;
  void update_tissue(AssembledTissue tissue);
  /// Returns null if `functional_count` is 0.
  LinearFunctionals* replace_functionals(int functional_count);
  /// Sets the time. The caller must then write every state array.
  void seek(std::int64_t step, int steps_per_ms);
  void write_array(const std::string& name, std::span<const float> values);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gheart
