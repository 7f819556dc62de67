#include <omp.h>

#include <atomic>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

#include "kernels/core/flush_denormals.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/monodomain/cpu/host_halo.hpp"
#include "kernels/monodomain/cpu/host_stepper.hpp"
#include "kernels/monodomain/cpu/vector_kernels.hpp"
#include "kernels/simd/instruction_set.hpp"

namespace gheart {
namespace {

/// Work-stealing SIMD stepper. A task is one tick of one chunk of bricks, and is ready when the adjacent
/// chunks have completed the previous tick. Each thread has a queue for its own chunks, which keeps their
/// states in its core's cache, and steals only when none of its tasks is ready. There are no barriers, so a
/// descheduled thread causes little delay. Halo send and receive are two additional chunks.
class VectorStepper final : public HostStepper<float> {
 public:
  explicit VectorStepper(int thread_count) : thread_count_(thread_count) {}

  void prepare(const StepView& view, std::span<const BrickLayout> layouts, HaloExchange* halo,
               std::int64_t macro_step) override {
    view_ = view;
    halo_ = halo;
    if (halo != nullptr) {
      send_halo<float, kBrickCells>(view, *halo, {macro_step, kBeforeTicks});
      receive_halo<float, kBrickCells>(view, *halo, {macro_step, kBeforeTicks});
    }
    if (layouts.empty()) return;
    make_chunks(layouts);
    queues_ = std::vector<TaskQueue>(std::clamp<std::size_t>(chunks_.size() / 3, 1, thread_count_));
    for (const Task task : halo != nullptr ? order_tasks_with_halo() : order_tasks())
      queues_[get_queue_index(task.chunk)].round_tasks.push_back(task);
  }

  void advance(std::int64_t first_macro_step, std::int64_t count) override {
    for (Chunk& chunk : chunks_) chunk.completed_tick_count = 0;
    for (TaskQueue& queue : queues_) queue.next_task_index = 0;
    const std::int64_t round_count = count * view_.tick_count / ticks_per_round_;
#pragma omp parallel num_threads(queues_.size())
    run_worker(omp_get_thread_num(), first_macro_step, round_count);
  }

  void sum_functional_groups(const LinearFunctionalView& view) override {
    parallel_for(view.get_group_count(), thread_count_,
                 [&](std::int64_t group) { kernels_.sum_functional_group(view, group); });
  }

 private:
  struct alignas(64) Chunk {
    std::span<const std::int32_t> bricks;
    /// Includes this chunk.
    std::vector<std::int32_t> adjacent_chunks;
    int max_level = 0;
    std::atomic<std::int64_t> completed_tick_count;
  };

  struct Task {
    std::int32_t tick, chunk;
  };

  struct alignas(64) TaskQueue {
    /// The queue's tasks for one round of ticks, in an order that is consistent across all queues.
    std::vector<Task> round_tasks;
    std::atomic<std::int64_t> next_task_index;
  };

  std::int32_t get_send_chunk_index() const { return interior_end_; }
  std::int32_t get_receive_chunk_index() const { return interior_end_ + 1; }

  /// Boundary and interior chunks are each split into one contiguous range per queue, which minimises voltage
  /// traffic between cores.
  std::int64_t get_queue_index(std::int32_t chunk) const {
    const std::int64_t queue_count = std::ssize(queues_);
    if (chunk >= interior_end_) return chunk == get_send_chunk_index() ? 0 : queue_count - 1;
    return chunk < boundary_end_ ? chunk * queue_count / boundary_end_
                                 : (chunk - boundary_end_) * queue_count / (interior_end_ - boundary_end_);
  }

  void make_chunks(std::span<const BrickLayout> layouts) {
    bricks_.resize(view_.brick_count);
    std::ranges::iota(bricks_, 0);
    if (halo_)
      std::ranges::copy(halo_->get_interior_bricks(),
                        std::ranges::copy(halo_->get_boundary_bricks(), bricks_.begin()).out);
    const std::size_t chunk_size =
        std::clamp<std::int64_t>(view_.brick_count / (16 * thread_count_), 16, kMaxBricksPerCall);
    std::vector<std::span<const std::int32_t>> brick_lists;
    const auto append_chunks = [&](std::span<const std::int32_t> bricks) {
      for (std::size_t first = 0; first < bricks.size(); first += chunk_size)
        brick_lists.push_back(bricks.subspan(first, std::min(chunk_size, bricks.size() - first)));
      return static_cast<std::int32_t>(brick_lists.size());
    };
    const std::size_t boundary_count = halo_ ? halo_->get_boundary_bricks().size() : 0;
    boundary_end_ = append_chunks(std::span(bricks_).first(boundary_count));
    interior_end_ = append_chunks(std::span(bricks_).subspan(boundary_count));

    chunks_ = std::vector<Chunk>(halo_ ? get_receive_chunk_index() + 1 : interior_end_);
    std::vector<std::int32_t> chunk_by_brick(layouts.size(), get_receive_chunk_index());
    for (std::int32_t chunk_index = 0; chunk_index < interior_end_; ++chunk_index)
      for (const std::int32_t brick : chunks_[chunk_index].bricks = brick_lists[chunk_index])
        chunk_by_brick[brick] = chunk_index;
    for (Chunk& chunk : chunks_) {
      for (const std::int32_t brick : chunk.bricks) {
        for (const std::int32_t neighbour : layouts[brick].neighbours) {
          if (std::ranges::find(chunk.adjacent_chunks, chunk_by_brick[neighbour]) ==
              chunk.adjacent_chunks.end())
            chunk.adjacent_chunks.push_back(chunk_by_brick[neighbour]);
        }
      }
    }
  }

  /// Overlaps the halo transfer with the interior chunks. With several threads, the halo is unpacked slightly
  /// before it is needed.
  std::vector<Task> order_tasks_with_halo() {
    ticks_per_round_ = 1;
    std::vector<Task> round_tasks;
    round_tasks.reserve(interior_end_);
    for (std::int32_t chunk = 0; chunk < interior_end_; ++chunk) round_tasks.push_back({0, chunk});
    const std::int32_t slack = std::min(2 * (thread_count_ - 1), (interior_end_ - boundary_end_) / 4);
    round_tasks.insert(round_tasks.end() - slack, {0, get_receive_chunk_index()});
    round_tasks.insert(round_tasks.begin() + boundary_end_ + slack / 2, {0, get_send_chunk_index()});
    return round_tasks;
  }

  /// Temporal blocking: the ticks of a round sweep a range together, each trailing the previous one, so that
  /// its data is still in cache. Alternate ranges are swept backwards, so both sides of a range boundary are
  /// reached at the same time.
  std::vector<Task> order_tasks() {
    ticks_per_round_ = std::min(view_.tick_count, 4);
    while (view_.tick_count % ticks_per_round_ != 0) --ticks_per_round_;
    std::vector<std::int64_t> sweep_positions(chunks_.size());
    for (std::int32_t chunk = 1; chunk < std::ssize(chunks_); ++chunk)
      sweep_positions[chunk] = sweep_positions[chunk - 1] + (get_queue_index(chunk) % 2 == 0 ? 1 : -1);
    std::int64_t max_distance = 0;
    std::vector<Task> round_tasks;
    for (std::int32_t chunk = 0; chunk < std::ssize(chunks_); ++chunk) {
      for (const std::int32_t adjacent_chunk : chunks_[chunk].adjacent_chunks)
        max_distance = std::max(max_distance, sweep_positions[adjacent_chunk] - sweep_positions[chunk]);
      for (std::int32_t tick = 0; tick < ticks_per_round_; ++tick) round_tasks.push_back({tick, chunk});
    }
    std::ranges::stable_sort(round_tasks, {}, [&](Task task) {
      return sweep_positions[task.chunk] + task.tick * (max_distance + 1);
    });
    return round_tasks;
  }

  bool is_ready(std::int32_t chunk_index, std::int64_t preceding_tick_count) const {
    const auto has_completed = [&](std::int32_t chunk, std::int64_t tick_count) {
      return chunks_[chunk].completed_tick_count.load(std::memory_order_acquire) >= tick_count;
    };
    for (std::int32_t boundary_chunk = 0;
         chunk_index == get_send_chunk_index() && boundary_chunk < boundary_end_; ++boundary_chunk)
      if (!has_completed(boundary_chunk, preceding_tick_count + 1)) return false;
    return has_completed(chunk_index, preceding_tick_count) &&
           (chunk_index != get_receive_chunk_index() ||
            has_completed(get_send_chunk_index(), preceding_tick_count + 1)) &&
           std::ranges::all_of(chunks_[chunk_index].adjacent_chunks, [&](std::int32_t adjacent_chunk) {
             return has_completed(adjacent_chunk, preceding_tick_count);
           });
  }

  enum class TaskResult { kRan, kNotReady, kQueueEmpty };

  TaskResult try_run_next_task(TaskQueue& queue, std::int64_t first_macro_step, std::int64_t round_count) {
    std::int64_t task_index = queue.next_task_index.load(std::memory_order_relaxed);
    const std::int64_t task_count = std::ssize(queue.round_tasks);
    if (task_index == round_count * task_count) return TaskResult::kQueueEmpty;
    const Task task = queue.round_tasks[task_index % task_count];
    const std::int64_t preceding_tick_count = task_index / task_count * ticks_per_round_ + task.tick;
    if (!is_ready(task.chunk, preceding_tick_count) ||
        !queue.next_task_index.compare_exchange_strong(task_index, task_index + 1))
      return TaskResult::kNotReady;
    run_task(task.chunk, first_macro_step, preceding_tick_count);
    return TaskResult::kRan;
  }

  /// Deadlock-free: threads take only ready tasks, and the earliest remaining task is at the front of its
  /// queue.
  void run_worker(std::size_t thread_index, std::int64_t first_macro_step, std::int64_t round_count) {
    constexpr std::size_t kMaxPollsBeforeYield = 1000;
    const FlushDenormals flush_denormals;
    for (std::size_t poll_count = 0, empty_queue_count = 0; empty_queue_count < queues_.size();) {
      const TaskResult result = try_run_next_task(queues_[(thread_index + poll_count) % queues_.size()],
                                                  first_macro_step, round_count);
      empty_queue_count = result == TaskResult::kQueueEmpty ? empty_queue_count + 1 : 0;
      poll_count = result == TaskResult::kRan ? 0 : poll_count + 1;
      if (poll_count > kMaxPollsBeforeYield) std::this_thread::yield();
    }
  }

  void run_task(std::int32_t chunk_index, std::int64_t first_macro_step, std::int64_t preceding_tick_count) {
    Chunk& chunk = chunks_[chunk_index];
    const SubstepIndex substep{first_macro_step + preceding_tick_count / view_.tick_count,
                               static_cast<int>(preceding_tick_count % view_.tick_count)};
    if (chunk_index == get_send_chunk_index()) {
      const std::scoped_lock lock(communicator_mutex_);
      send_halo<float, kBrickCells>(view_, *halo_, substep);
    } else if (chunk_index == get_receive_chunk_index()) {
      const std::scoped_lock lock(communicator_mutex_);
      receive_halo<float, kBrickCells>(view_, *halo_, substep);
    } else if (substep.tick == 0 || chunk.max_level >= view_.schedules[substep.tick].lowest_level) {
      const int max_level =
          kernels_.step_bricks(view_, substep, chunk.bricks.data(), static_cast<int>(chunk.bricks.size()));
      if (substep.tick == 0) chunk.max_level = max_level;
      if (halo_ && chunk_index >= boundary_end_) {
        if (const std::unique_lock lock(communicator_mutex_, std::try_to_lock); lock) halo_->poll_transfers();
      }
    }
    chunk.completed_tick_count.store(preceding_tick_count + 1, std::memory_order_release);
  }

  const VectorKernels& kernels_ = select_target_kernels<VectorKernels>();
  int thread_count_;
  StepView view_{};
  HaloExchange* halo_ = nullptr;
  std::mutex communicator_mutex_;
  /// Boundary bricks, then interior bricks.
  std::vector<std::int32_t> bricks_;
  /// Boundary chunks, interior chunks and, if there is a halo, the send and receive chunks.
  std::vector<Chunk> chunks_;
  std::int32_t boundary_end_ = 0, interior_end_ = 0;
  int ticks_per_round_ = 1;
  std::vector<TaskQueue> queues_;
};

}  // namespace

std::unique_ptr<Stepper> make_vector_stepper(int thread_count) {
  return std::make_unique<VectorStepper>(thread_count);
}

}  // namespace gheart
