#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/error.hpp"
#include "kernels/device/device.hpp"
#include "kernels/tissue/tissue.hpp"

namespace gheart {

struct SolverOptions {
  /// The base step; 0 selects the default. It is reduced if necessary so that it divides 1 ms.
  double dt_ms = 0;
  bool multirate = true;
  bool correct_velocity = true;
  Device device = Device::kAuto;
  /// 0 uses the caller's thread budget; see `resolve_thread_count`.
  int thread_count = 0;
};

/// A train of rectangular pulses. Pulse edges need not align with steps: each step receives the charge within
/// its interval.
struct Stimulus {
  std::vector<std::int64_t> slots;
  double start_ms = 0;
  double duration_ms = 0;
  /// Positive values depolarise.
  double amplitude_a_per_f = 0;
  double period_ms = 0;
  std::int64_t pulse_count = 1;
};

/// A constant current into one tissue cell from outside the tissue, such as from a Purkinje junction.
struct CouplingCurrent {
  std::int64_t slot = 0;
  /// Positive values depolarise.
  double current_a_per_f = 0;
};

/// Throws InputError unless each slot is a tissue cell of `grid` and each current is finite.
void validate_coupling_currents(std::span<const CouplingCurrent> currents, const BrickGrid& grid);

/// A cell activates when its voltage rises through `kActivationMv`, and repolarises when the voltage has
/// fallen 90% of the way from that beat's peak to the preceding resting voltage. Times are those of the
/// latest event, or NaN. A cell is in its action potential until it has a repolarisation time later than its
/// activation time.
struct CellSample {
  float voltage_mv;
  float activation_ms;
  float repolarisation_ms;
};

enum class Field { kVoltage, kActivation, kRepolarisation };

/// The complete mutable state of a solver, independent of the back end. Each array has one value per slot or
/// per brick. Stimuli, coupling currents, linear functionals and the tissue are inputs, which the caller must
/// set again when restoring.
struct SolverState {
  std::int64_t step = 0;
  int steps_per_ms = 0;
  std::map<std::string, std::vector<float>> arrays;
};

/// A state whose arrays are fetched on demand, so that no process has to hold all of them.
struct LazySolverState {
  struct Array {
    std::size_t size;
    std::function<std::vector<float>()> fetch;
  };
  std::int64_t step = 0;
  int steps_per_ms = 0;
  std::map<std::string, Array> arrays;

  /// The returned arrays share ownership of `state`.
  static LazySolverState from_shared_state(const std::shared_ptr<const SolverState>& state);
  SolverState fetch_all() const;
};

/// Throws InputError if a checkpoint's `step` is negative or its `steps_per_ms` is not positive.
void validate_checkpoint_time(std::int64_t step, int steps_per_ms);

/// Interface of the methods that advance the tissue voltage in time.
///
/// Time is counted in base steps and advances in macro steps; both divide 1 ms. All calls take place at
/// macro-step boundaries, from one thread at a time. Results are independent of the thread count, and of how
/// an interval is split across calls.
class Solver {
 public:
  virtual ~Solver() = default;

  /// Returns "cpu", "cuda" or "reference".
  virtual std::string get_device_name() const = 0;
  /// Returns the number of processes over which the cells are distributed.
  virtual int get_rank_count() const { return 1; }
  virtual int get_steps_per_ms() const = 0;
  virtual int get_steps_per_macro_step() const = 0;
  virtual std::int64_t get_step_index() const = 0;
  double get_time_ms() const { return static_cast<double>(get_step_index()) / get_steps_per_ms(); }

  /// Advances to the first macro-step boundary at or after `time_ms`. Throws DivergenceError.
  virtual void advance_to(double time_ms) = 0;

  virtual void add_stimulus(const Stimulus& stimulus) = 0;
  /// Replaces the coupling currents, which flow until the next call. They add to the stimuli, and entries for
  /// one slot add to each other. Bricks with a non-zero current take base steps. Throws InputError for an
  /// invalid entry, or if the method does not integrate currents.
  virtual void set_coupling_currents(std::span<const CouplingCurrent> currents) = 0;

  /// Applies changed membranes, diffusivities and cuts on the same grid. Each cell retains its state, and its
  /// model must not change. Costs about as much as construction.
  virtual void update_tissue(const Tissue& tissue) = 0;

  /// Fast enough to call for thousands of cells every simulated millisecond.
  virtual std::vector<CellSample> sample_cells(std::span<const std::int64_t> slots) const = 0;
  /// Writes one value per slot. Padding slots hold a resting voltage, or NaN in the time maps.
  virtual void read_field(Field field, std::span<float> values) const = 0;
  /// Reads the state `name` (see `CellModel::state_names`); NaN for cells whose model has no such state.
  virtual void read_state(const std::string& name, std::span<float> values) const = 0;
  /// Returns a GPU-memory copy of the voltage of every slot; null for CPU back ends.
  virtual std::shared_ptr<const float> copy_device_voltage() const = 0;

  /// Defines linear functionals (sums of weight * voltage over all cells), such as ECG leads. The `weights`
  /// callback fills [functional * 32 + lane] for one brick, and is called from several threads. Each
  /// functional takes 2 bytes per cell.
  virtual void set_linear_functionals(
      int functional_count,
      const std::function<void(std::int64_t brick, std::span<float> weights)>& weights) = 0;
  /// Evaluates the functionals on the solver's device, in a deterministic summation order.
  virtual std::vector<double> evaluate_linear_functionals() const = 0;

  virtual SolverState save_state() const = 0;
  /// `state` must come from the same grid and models. If the base step differs, the time is preserved.
  virtual void restore_state(const SolverState& state) = 0;
  /// Like `save_state` and `restore_state`, but one array at a time. A lazy state is valid until the solver
  /// is modified.
  virtual LazySolverState get_lazy_state() const {
    return LazySolverState::from_shared_state(std::make_shared<SolverState>(save_state()));
  }
  virtual void restore_lazy_state(const LazySolverState& state) { restore_state(state.fetch_all()); }
};

}  // namespace gheart
