#pragma once

#include "kernels/eikonal/excitation.hpp"

namespace gheart {

/// Computes the activation time of each cell and evaluates its membrane's action potential template from that
/// time. Conduction velocity is that of a converged cable. The method models neither restitution nor
/// re-entry.
class EikonalSolver final : public Solver {
 public:
  /// Uses only `options.device` and `options.thread_count`.
  EikonalSolver(const Tissue& tissue, const SolverOptions& options);

  /// Returns the memory required with two active waves and no linear functionals.
  static std::int64_t estimate_memory_bytes(std::int64_t brick_count);

  /// Resets to time 0 and the resting state, and removes all stimuli. The linear functionals are retained.
  void reset() { excitation_.reset(); }
  /// Returns the latest arrival time of the active waves.
  double get_last_arrival_ms() const;

  std::string get_device_name() const override {
    return get_device_label(excitation_.get_volume().get_context().get_device());
  }
  int get_steps_per_ms() const override { return eikonal::WaveformTemplate::kSamplesPerMs; }
  int get_steps_per_macro_step() const override { return 1; }
  std::int64_t get_step_index() const override;
  /// Throws InputError for a premature pulse; see `Excitation::advance_to`.
  void advance_to(double time_ms) override;
  void add_stimulus(const Stimulus& stimulus) override { excitation_.add_stimulus(stimulus); }
  /// Throws InputError unless `currents` is empty.
  void set_coupling_currents(std::span<const CouplingCurrent> currents) override;
  void update_tissue(const Tissue& tissue) override;
  std::vector<CellSample> sample_cells(std::span<const std::int64_t> slots) const override;
  void read_field(Field field, std::span<float> values) const override;
  void read_state(const std::string& name, std::span<float> values) const override;
  std::shared_ptr<const float> copy_device_voltage() const override { return nullptr; }
  /// Each functional takes 4 bytes per cell.
  void set_linear_functionals(
      int functional_count,
      const std::function<void(std::int64_t brick, std::span<float> weights)>& weights) override;
  std::vector<double> evaluate_linear_functionals() const override;
  SolverState save_state() const override {
    return {get_step_index(), get_steps_per_ms(), excitation_.save_arrays()};
  }
  void restore_state(const SolverState& state) override;

 private:
  std::shared_ptr<const BrickGrid> grid_;
  int thread_count_;
  std::vector<Membrane> membranes_;
  eikonal::Excitation excitation_;
  eikonal::FunctionalWeights weights_;
  /// Lazily computed caches.
  mutable std::vector<double> resting_functionals_;
  /// For each wave, the contributions of the `rise` and `fall` templates.
  mutable std::map<std::shared_ptr<const eikonal::Wave>,
                   std::array<std::optional<eikonal::WaveFunctionals>, 2>>
      wave_functionals_;
  mutable std::map<std::string, std::vector<eikonal::ActionPotential>> state_waveforms_;
};

}  // namespace gheart
