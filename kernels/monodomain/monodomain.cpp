#include "kernels/monodomain/monodomain.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <sstream>

#include "kernels/core/error.hpp"
#include "kernels/monodomain/cpu/host_stepper.hpp"
#include "kernels/monodomain/cuda/cuda_stepper.hpp"
#include "kernels/monodomain/device_state.hpp"
#include "kernels/monodomain/linear_functionals.hpp"
#include "kernels/monodomain/self_check.hpp"
#include "kernels/monodomain/step/halo_exchange.hpp"
#include "kernels/monodomain/stimuli.hpp"

namespace gheart {
namespace {

std::unique_ptr<Stepper> make_stepper(DeviceContext& context) {
  if constexpr (kHasCuda) {
    if (context.get_device() == Device::kCuda) return make_cuda_stepper(context);
  }
  if (context.get_device() == Device::kReference) return make_reference_stepper(context.get_thread_count());
  if (context.get_device() == Device::kCudaOnHost)
    return make_emulated_cuda_stepper(context.get_thread_count());
  return make_vector_stepper(context.get_thread_count());
}

}  // namespace

struct MonodomainSolver::Impl {
  Impl(AssembledTissue& tissue, const SolverOptions& solver_options)
      : options(solver_options),
        grid(tissue.grid),
        sizes(options.dt_ms, grid->get_spacing_mm(), options.correct_velocity),
        context(make_device_context(resolve_monodomain_device(options.device), options.thread_count)),
        stepper(make_stepper(*context)),
        device_tissue(*context, tissue, options, sizes),
        state(*context, device_tissue, tissue.membranes) {}

  const RealBuffer& get_field(Field field) const { return state.get_field(field, macro_step); }

  void prepare_stepper() {
    StepView view = device_tissue.get_view();
    state.bind_to_view(view);
    stimuli.bind_to_view(*context, view, get_macro_step_start_ms(view, macro_step));
    stepper->prepare(view, device_tissue.take_layouts(), halo ? &*halo : nullptr, macro_step);
    is_prepared = true;
  }

  /// Describes the brick that diverged first, using its first cell with a non-finite state.
  std::string describe_divergence() const {
    const std::vector<BrickStatus> statuses = state.read_statuses();
    const auto first_diverged =
        std::ranges::min_element(statuses, [](const BrickStatus& a, const BrickStatus& b) {
          return a.has_diverged != b.has_diverged ? a.has_diverged : a.diverged_ms < b.diverged_ms;
        });
    const std::int64_t first_slot = (first_diverged - statuses.begin()) * kBrickCells;
    const std::vector<std::uint8_t> models = device_tissue.read_model_indices();
    std::vector<std::string> non_finite_names(kBrickCells);
    std::vector<float> row_values(grid->get_slot_count());
    for (std::size_t row = 0; row < static_cast<std::size_t>(device_tissue.get_view().cells.state_row_count);
         ++row) {
      state.read_state_row(static_cast<int>(row), row_values);
      for (int lane = 0; lane < kBrickCells; ++lane) {
        const std::vector<std::string>& states = get_cell_models()[models[first_slot + lane]].state_names;
        if (row < states.size() && grid->is_tissue(first_slot + lane) &&
            !std::isfinite(row_values[first_slot + lane]))
          non_finite_names[lane] += states[row] + ", ";
      }
    }
    const std::int64_t lane =
        (std::ranges::find_if(non_finite_names, [](const std::string& list) { return !list.empty(); }) -
         non_finite_names.begin()) %
        kBrickCells;
    const std::array<double, 3> position = grid->get_position_mm(first_slot + lane);
    std::ostringstream message;
    message << "the simulation diverged at " << first_diverged->diverged_ms << " ms, near (" << position[0]
            << ", " << position[1] << ", " << position[2] << ") mm, in " << non_finite_names[lane]
            << "V; reduce solver.dt_ms or the stimulus amplitude";
    return message.str();
  }

  SolverOptions options;
  std::shared_ptr<const BrickGrid> grid;
  StepSizes sizes;
  std::unique_ptr<DeviceContext> context;
  std::unique_ptr<Stepper> stepper;
  DeviceTissue device_tissue;
  DeviceState state;
  StimulusTable stimuli;
  std::optional<LinearFunctionals> functionals;
  std::optional<HaloExchange> halo;
  std::int64_t macro_step = 0;
  /// The stepper has the current tissue and stimuli.
  bool is_prepared = false;
};

MonodomainSolver::MonodomainSolver(const Tissue& tissue, const SolverOptions& options)
    : MonodomainSolver(AssembledTissue(tissue, options), options, nullptr, {}) {}

MonodomainSolver::MonodomainSolver(AssembledTissue tissue, const SolverOptions& options,
                                   Communicator* communicator, std::vector<HaloNeighbour> halo_neighbours)
    : impl_(std::make_unique<Impl>(tissue, options)) {
  if (!halo_neighbours.empty())
    impl_->halo.emplace(*impl_->context, *communicator, std::move(halo_neighbours),
                        impl_->grid->get_brick_count());
}

MonodomainSolver::~MonodomainSolver() = default;

std::int64_t MonodomainSolver::estimate_memory_bytes(std::int64_t brick_count, const CellModel& model) {
  constexpr std::int64_t kOtherFloatsPerSlot = 8, kStencilRows = 1 + 2 * kLinkCount, kBookkeepingBytes = 48;
  const std::int64_t state_row_count =
      get_state_row_count(static_cast<int>(&model - get_cell_models().data()));
  const std::int64_t bytes_per_slot = (state_row_count + kOtherFloatsPerSlot) * 4 + kStencilRows * 2 + 2;
  return brick_count *
         (bytes_per_slot * kBrickCells + static_cast<std::int64_t>(sizeof(BrickLayout)) + kBookkeepingBytes);
}

std::string MonodomainSolver::get_device_name() const {
  return get_device_label(impl_->context->get_device());
}
int MonodomainSolver::get_steps_per_ms() const { return impl_->sizes.steps_per_ms; }
int MonodomainSolver::get_steps_per_macro_step() const { return impl_->sizes.steps_per_macro_step; }
std::int64_t MonodomainSolver::get_step_index() const {
  return impl_->macro_step * get_steps_per_macro_step();
}

void MonodomainSolver::advance_to(double time_ms) {
  Impl& impl = *impl_;
  const std::int64_t last_macro_step = impl.sizes.ceil_to_macro_step(time_ms);
  while (impl.macro_step < last_macro_step) {
    if (!impl.is_prepared) impl.prepare_stepper();
    const std::int64_t count = std::min(kMacroStepsBetweenChecks, last_macro_step - impl.macro_step);
    impl.stepper->advance(impl.macro_step, count);
    impl.macro_step += count;
    if (impl.state.has_diverged()) throw DivergenceError(impl.describe_divergence());
  }
}

void MonodomainSolver::add_stimulus(const Stimulus& stimulus) {
  impl_->stimuli.add_stimulus(stimulus, *impl_->grid);
  impl_->is_prepared = false;
}

void MonodomainSolver::set_coupling_currents(std::span<const CouplingCurrent> currents) {
  impl_->stimuli.set_coupling_currents(currents, *impl_->grid);
  impl_->is_prepared = false;
}

void MonodomainSolver::update_tissue(const Tissue& tissue) {
  AssembledTissue assembled(tissue, impl_->options);
  validate_update(assembled);
  update_tissue(std::move(assembled));
}

void MonodomainSolver::validate_update(const AssembledTissue& tissue) const {
  if (!std::ranges::equal(impl_->device_tissue.read_model_indices(), tissue.stencils.membrane_indices, {}, {},
                          [&](std::uint16_t membrane) { return tissue.membranes[membrane].model_index; }))
    throw InputError("a cell cannot change its model during a run");
}

void MonodomainSolver::update_tissue(AssembledTissue tissue) {
  impl_->device_tissue = DeviceTissue(*impl_->context, tissue, impl_->options, impl_->sizes);
  impl_->state.request_base_step_for_all(impl_->macro_step);
  impl_->is_prepared = false;
}

std::vector<CellSample> MonodomainSolver::sample_cells(std::span<const std::int64_t> slots) const {
  const std::size_t count = slots.size();
  std::vector<float> values(3 * count);
  for (const Field field : {Field::kVoltage, Field::kActivation, Field::kRepolarisation}) {
    impl_->stepper->gather(impl_->get_field(field).data(), slots,
                           values.data() + static_cast<int>(field) * count);
  }
  std::vector<CellSample> samples(count);
  for (std::size_t i = 0; i < count; ++i) samples[i] = {values[i], values[count + i], values[2 * count + i]};
  return samples;
}

void MonodomainSolver::read_field(Field field, std::span<float> values) const {
  impl_->get_field(field).read(values);
}

void MonodomainSolver::read_state(const std::string& name, std::span<float> values) const {
  const std::vector<std::uint8_t> models = impl_->device_tissue.read_model_indices();
  std::ranges::fill(values, std::numeric_limits<float>::quiet_NaN());
  std::vector<float> row(values.size());
  for (std::size_t model = 0; model < get_cell_models().size(); ++model) {
    const std::vector<std::string>& names = get_cell_models()[model].state_names;
    const auto match = std::ranges::find(names, name);
    if (match == names.end() || (impl_->device_tissue.get_view().model_mask >> model & 1U) == 0) continue;
    impl_->state.read_state_row(static_cast<int>(match - names.begin()), row);
    for (std::size_t slot = 0; slot < values.size(); ++slot) {
      if (models[slot] == model) values[slot] = row[slot];
    }
  }
}

std::shared_ptr<const float> MonodomainSolver::copy_device_voltage() const {
  DeviceContext& context = *impl_->context;
  if (context.get_device() != Device::kCuda) return nullptr;
  const std::size_t byte_count = impl_->grid->get_slot_count() * sizeof(float);
  const std::shared_ptr<std::byte> voltages = context.allocate(byte_count, Allocation::kUninitialised);
  context.copy(voltages.get(), impl_->get_field(Field::kVoltage).data(), {byte_count});
  return std::reinterpret_pointer_cast<const float>(voltages);
}

void MonodomainSolver::set_linear_functionals(
    int functional_count, const std::function<void(std::int64_t, std::span<float>)>& weights) {
  const BrickGrid& grid = *impl_->grid;
  LinearFunctionals* const functionals = replace_functionals(functional_count);
  for (std::int64_t first_brick = 0; functionals != nullptr && first_brick < grid.get_brick_count();
       first_brick += LinearFunctionals::kBatchSize) {
    std::vector<std::int32_t> bricks(
        std::min(LinearFunctionals::kBatchSize, grid.get_brick_count() - first_brick));
    std::ranges::iota(bricks, static_cast<std::int32_t>(first_brick));
    functionals->write_blocks(
        first_brick,
        LinearFunctionals::pack_blocks(grid, bricks, functional_count, weights, impl_->options.thread_count));
  }
}

LinearFunctionals* MonodomainSolver::replace_functionals(int functional_count) {
  impl_->functionals.reset();
  return functional_count > 0 ? &impl_->functionals.emplace(*impl_->context, *impl_->grid, functional_count)
                              : nullptr;
}

std::vector<double> MonodomainSolver::evaluate_linear_functionals() const {
  return impl_->functionals ? impl_->functionals->evaluate(*impl_->stepper, impl_->get_field(Field::kVoltage))
                            : std::vector<double>();
}

SolverState MonodomainSolver::save_state() const { return get_lazy_state().fetch_all(); }

void MonodomainSolver::restore_state(const SolverState& state) {
  restore_lazy_state(LazySolverState::from_shared_state(std::make_shared<SolverState>(state)));
}

LazySolverState MonodomainSolver::get_lazy_state() const {
  return {get_step_index(), get_steps_per_ms(), impl_->state.get_lazy_arrays(impl_->macro_step)};
}

void MonodomainSolver::restore_lazy_state(const LazySolverState& state) {
  validate_checkpoint_layout(state, get_lazy_state());
  seek(state.step, state.steps_per_ms);
  for (const auto& [name, array] : get_lazy_state().arrays) write_array(name, state.arrays.at(name).fetch());
}

void MonodomainSolver::seek(std::int64_t step, int steps_per_ms) {
  impl_->macro_step =
      std::llround(static_cast<double>(step) * impl_->sizes.get_macro_steps_per_ms() / steps_per_ms);
  impl_->state.clear_flags();
  impl_->is_prepared = false;
}

void MonodomainSolver::write_array(const std::string& name, std::span<const float> values) {
  impl_->state.write_array(name, values, impl_->macro_step, impl_->options.multirate);
}

}  // namespace gheart
