#include "kernels/monodomain/cuda/cuda_stepper.hpp"

#include <optional>

#include "kernels/device/buffer.hpp"
#include "kernels/device/cuda/cuda_context.hpp"
#include "kernels/monodomain/cuda/launch.hpp"
#include "kernels/monodomain/step/halo_exchange.hpp"

namespace gheart {
namespace {

/// All state is GPU-resident. A macro step is one CUDA graph, launched asynchronously; the host synchronises
/// only to read results. With a halo, the host also waits for the boundary bricks of each tick, and sends
/// them while the GPU steps the interior.
class CudaStepper final : public Stepper {
 public:
  explicit CudaStepper(CudaContext& context)
      : context_(context), macro_step_counter_(context, 1), list_counts_(context, kWorkListCount) {
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    pack_event_.reset(event, cudaEventDestroy);
  }

  void prepare(const StepView& view, std::span<const BrickLayout> /*layouts*/, HaloExchange* halo,
               std::int64_t macro_step) override {
    view_ = view;
    halo_ = halo;
    work_list_storage_ = DeviceBuffer<std::int32_t>(context_, view.level_count * view.brick_count);
    interior_ = {nullptr, view.brick_count, work_list_storage_.data(), list_counts_.data()};
    if (halo == nullptr) return build_macro_step_graph();

    std::vector<std::int32_t> members = halo->get_boundary_bricks();
    const std::int64_t boundary_count = std::ssize(members);
    members.insert(members.end(), halo->get_interior_bricks().begin(), halo->get_interior_bricks().end());
    members_ = {context_, members};
    boundary_ = {members_.data(), boundary_count, interior_.bricks, interior_.counts};
    interior_ = {boundary_.members + boundary_count, view.brick_count - boundary_count,
                 boundary_.bricks + view.level_count * boundary_count, boundary_.counts + kMaxLevels};
    host_record_counts_ = {context_, halo->get_neighbours().size(), Allocation::kPinned};
    step_with_halo({macro_step, kBeforeTicks});
  }

  void advance(std::int64_t first_macro_step, std::int64_t macro_step_count) override {
    if (first_macro_step != device_macro_step_) macro_step_counter_.write(std::span(&first_macro_step, 1));
    for (device_macro_step_ = first_macro_step; device_macro_step_ < first_macro_step + macro_step_count;
         ++device_macro_step_) {
      if (halo_ == nullptr) {
        macro_step_graph_->launch(context_);
        continue;
      }
      for (int tick = 0; tick < view_.tick_count; ++tick) step_with_halo({device_macro_step_, tick});
      enqueue_macro_step_end(context_);
    }
  }

  void sum_functional_groups(const LinearFunctionalView& view) override {
    launch_functionals(context_, view);
  }

  void gather(const void* array, std::span<const std::int64_t> slots, float* values) override {
    if (slots.size() > gathered_values_.size()) {
      gathered_slots_ = {context_, slots.size(), Allocation::kUninitialised};
      gathered_values_ = {context_, slots.size(), Allocation::kUninitialised};
    }
    gathered_slots_.write(slots);
    launch_gather(context_, static_cast<const float*>(array), gathered_slots_.data(), std::ssize(slots),
                  gathered_values_.data());
    gathered_values_.read({values, slots.size()});
  }

 private:
  /// One work list per level, for both the boundary and the interior.
  static constexpr int kWorkListCount = 2 * kMaxLevels;

  void enqueue_tick(KernelQueue& queue, const WorkLists& lists, int tick) {
    launch_tick(queue, view_, lists, macro_step_counter_.data(), tick, context_.get_multiprocessor_count());
  }
  void enqueue_macro_step_end(KernelQueue& queue) {
    launch_macro_step_end(queue, list_counts_.data(), kWorkListCount, macro_step_counter_.data());
  }

  void build_macro_step_graph() {
    CudaGraph& graph = macro_step_graph_.emplace("the monodomain macro step");
    for (int tick = 0; tick < view_.tick_count; ++tick) enqueue_tick(graph, interior_, tick);
    enqueue_macro_step_end(graph);
  }

  /// A single stream prevents races on the halo buffers: the pack event is ordered after the previous tick's
  /// unpack.
  void step_with_halo(SubstepIndex substep) {
    const HaloView& halo = halo_->get_view();
    const std::size_t count_bytes = halo_->get_neighbours().size() * sizeof(std::int32_t);
    CUstream_st* const stream = context_.get_stream();
    if (substep.tick != kBeforeTicks) enqueue_tick(context_, boundary_, substep.tick);
    check_cuda(cudaMemsetAsync(halo.record_counts, 0, count_bytes, stream), "cudaMemsetAsync");
    launch_pack(context_, view_, halo, substep);
    check_cuda(cudaMemcpyAsync(host_record_counts_.data(), halo.record_counts, count_bytes, cudaMemcpyDefault,
                               stream),
               "cudaMemcpyAsync");
    check_cuda(cudaEventRecord(pack_event_.get(), stream), "cudaEventRecord");
    if (substep.tick != kBeforeTicks) enqueue_tick(context_, interior_, substep.tick);
    check_cuda(cudaEventSynchronize(pack_event_.get()), "pack_halo or a preceding kernel");
    halo_->start_transfers(host_record_counts_.data());
    halo_->wait_for_transfers();
    launch_unpack(context_, view_, halo, substep);
  }

  CudaContext& context_;
  std::optional<CudaGraph> macro_step_graph_;
  std::shared_ptr<CUevent_st> pack_event_;
  DeviceBuffer<std::int64_t> macro_step_counter_, gathered_slots_;
  DeviceBuffer<std::int32_t> list_counts_, work_list_storage_, members_, host_record_counts_;
  DeviceBuffer<float> gathered_values_;
  StepView view_{};
  HaloExchange* halo_ = nullptr;
  WorkLists boundary_{}, interior_{};
  /// The value of `macro_step_counter_` after all enqueued work.
  std::int64_t device_macro_step_ = 0;
};

}  // namespace

std::unique_ptr<Stepper> make_cuda_stepper(DeviceContext& context) {
  return std::make_unique<CudaStepper>(dynamic_cast<CudaContext&>(context));
}

}  // namespace gheart
