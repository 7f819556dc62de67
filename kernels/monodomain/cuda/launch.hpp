#pragma once

#include "kernels/device/kernel_queue.hpp"
#include "kernels/monodomain/step/halo.hpp"
#include "kernels/monodomain/step/linear_functional_view.hpp"
#include "kernels/monodomain/step/step_view.hpp"
#include "kernels/monodomain/step/work_lists.hpp"

namespace gheart {

/// Enqueues one tick for the bricks in `lists`. The kernel reads the macro step index from
/// `macro_step_counter`.
void launch_tick(KernelQueue& queue, const StepView& view, const WorkLists& lists,
                 const std::int64_t* macro_step_counter, int tick, int multiprocessor_count);
/// Clears `list_count` work lists and increments `macro_step_counter`.
void launch_macro_step_end(KernelQueue& queue, std::int32_t* counts, int list_count,
                           std::int64_t* macro_step_counter);
/// The halo's record counts must be zero before packing.
void launch_pack(KernelQueue& queue, const StepView& view, const HaloView& halo, SubstepIndex substep);
void launch_unpack(KernelQueue& queue, const StepView& view, const HaloView& halo, SubstepIndex substep);
void launch_functionals(KernelQueue& queue, const LinearFunctionalView& view);
void launch_gather(KernelQueue& queue, const float* array, const std::int64_t* slots, std::int64_t slot_count,
                   float* values);

}  // namespace gheart
