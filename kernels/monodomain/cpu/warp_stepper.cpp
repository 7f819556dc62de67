#include <vector>

#include "kernels/cells/reaction_step.hpp"
#include "kernels/core/flush_denormals.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/monodomain/cpu/host_halo.hpp"
#include "kernels/monodomain/cpu/host_stepper.hpp"
#include "kernels/monodomain/step/lane_step.hpp"
#include "kernels/monodomain/step/warp_tile.hpp"
#include "kernels/monodomain/step/work_lists.hpp"
#include "kernels/simd/scalar_lane.hpp"

namespace gheart {
namespace {

template <class Lane>
class WarpStepper final : public HostStepper<typename Lane::Real> {
 public:
  explicit WarpStepper(int thread_count) : thread_count_(thread_count) {}

  void prepare(const StepView& view, std::span<const BrickLayout> /*layouts*/, HaloExchange* halo,
               std::int64_t macro_step) override {
    view_ = view;
    halo_ = halo;
    work_list_storage_.resize((view.level_count - 1) * view.brick_count);
    if (halo == nullptr) return;
    send_halo<Real, 1>(view, *halo, {macro_step, kBeforeTicks});
    receive_halo<Real, 1>(view, *halo, {macro_step, kBeforeTicks});
  }

  void advance(std::int64_t first_macro_step, std::int64_t count) override {
    const std::int64_t boundary_count = halo_ ? std::ssize(halo_->get_boundary_bricks()) : 0;
    for (SubstepIndex substep{first_macro_step, 0}; substep.macro_step < first_macro_step + count;
         ++substep.macro_step) {
      std::int32_t counts[2][kMaxLevels] = {};
      const WorkLists boundary{halo_ ? halo_->get_boundary_bricks().data() : nullptr, boundary_count,
                               work_list_storage_.data(), counts[0]};
      const WorkLists interior{
          halo_ ? halo_->get_interior_bricks().data() : nullptr, view_.brick_count - boundary_count,
          work_list_storage_.data() + (view_.level_count - 1) * boundary_count, counts[1]};
      for (substep.tick = 0; substep.tick < view_.tick_count; ++substep.tick) {
        step_tick(substep, boundary);
        if (halo_) send_halo<Real, 1>(view_, *halo_, substep);
        step_tick(substep, interior);
        if (halo_) receive_halo<Real, 1>(view_, *halo_, substep);
      }
    }
  }

  void sum_functional_groups(const LinearFunctionalView& view) override {
    for (std::int64_t group = 0; group < view.get_group_count(); ++group)
      sum_functional_group<Lane>(view, group);
  }

 private:
  using Real = typename Lane::Real;

  void step_tick(SubstepIndex substep, const WorkLists& lists) const {
    parallel_for(
        lists.member_count, lists.member_count > 256 ? thread_count_ : 1, [&](std::int64_t item_index) {
          if (const std::int64_t brick = lists.get_brick(view_, substep.tick, item_index); brick >= 0)
            step_brick(substep, lists, brick);
        });
  }

  void step_brick(SubstepIndex substep, const WorkLists& lists, std::int64_t brick) const {
    const FlushDenormals flush_denormals;
    BrickPlan plan = plan_brick(view_, substep, get_macro_step_start_ms(view_, substep.macro_step), brick);
    WarpTile<Lane> tile;
    for (int lane = 0; lane < kBrickCells; ++lane) tile.fill(view_, substep, brick, lane);
    unsigned activity = 0;
    for (int lane = 0; lane < kBrickCells; ++lane)
      activity |= step_lanes<Lane>(view_, substep, plan, tile, lane, BuiltinReaction());
    finish_brick(view_, substep, plan, activity);
    lists.append_brick(substep, plan);
  }

  int thread_count_;
  StepView view_{};
  HaloExchange* halo_ = nullptr;
  std::vector<std::int32_t> work_list_storage_;
};

}  // namespace

std::unique_ptr<Stepper> make_reference_stepper(int thread_count) {
  return std::make_unique<WarpStepper<DoubleLane>>(thread_count);
}

std::unique_ptr<Stepper> make_emulated_cuda_stepper(int thread_count) {
  return std::make_unique<WarpStepper<FloatLane>>(thread_count);
}

}  // namespace gheart
