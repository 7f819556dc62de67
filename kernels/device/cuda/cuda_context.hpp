#pragma once

#include "kernels/device/context.hpp"
#include "kernels/device/cuda/check.hpp"
#include "kernels/device/kernel_queue.hpp"

namespace gheart {

/// Orders all its work on one non-blocking stream.
class CudaContext final : public DeviceContext, public KernelQueue {
 public:
  explicit CudaContext(int thread_count);

  cudaStream_t get_stream() const { return stream_.get(); }
  int get_multiprocessor_count() const { return multiprocessor_count_; }

  std::shared_ptr<std::byte> allocate(std::size_t byte_count, Allocation allocation) override;
  void copy(void* destination, const void* source, CopyShape shape) override;
  KernelQueue* get_gpu_queue() override { return this; }
  void enqueue(const LaunchConfig& config, const void* kernel, void** arguments) override;

 private:
  int multiprocessor_count_ = 0;
  std::shared_ptr<CUstream_st> stream_;
};

/// A sequence of launches that is replayed with one call. It is built from explicit nodes, because a CUDA
/// call on another thread can invalidate a stream capture. Cooperative launches are not supported.
class CudaGraph final : public KernelQueue {
 public:
  /// `name` identifies the graph in error messages.
  explicit CudaGraph(const char* name);

  /// Appends a node that depends on the previous one.
  void enqueue(const LaunchConfig& config, const void* kernel, void** arguments) override;
  /// Enqueues all nodes on the context's stream. The graph may be destroyed before they complete.
  void launch(CudaContext& context);

 private:
  const char* name_;
  std::shared_ptr<CUgraph_st> graph_;
  cudaGraphNode_t last_node_ = nullptr;
  /// Instantiated by the first launch after a change.
  std::shared_ptr<CUgraphExec_st> executable_;
};

}  // namespace gheart
