#include "kernels/device/cuda/cuda_context.hpp"

#include <cstring>
#include <stdexcept>

#include "kernels/device/cuda/factory.hpp"

namespace gheart {

CudaContext::CudaContext(int thread_count) : DeviceContext(Device::kCuda, thread_count) {
  int gpu_index = 0;
  check_cuda(cudaGetDevice(&gpu_index), "cudaGetDevice");
  check_cuda(cudaDeviceGetAttribute(&multiprocessor_count_, cudaDevAttrMultiProcessorCount, gpu_index),
             "cudaDeviceGetAttribute");
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  stream_.reset(stream, cudaStreamDestroy);
}

std::shared_ptr<std::byte> CudaContext::allocate(std::size_t byte_count, Allocation allocation) {
  void* pointer = nullptr;
  if (allocation == Allocation::kPinned) {
    check_cuda(cudaMallocHost(&pointer, byte_count), "cudaMallocHost");
    return {static_cast<std::byte*>(std::memset(pointer, 0, byte_count)), cudaFreeHost};
  }
  check_cuda(cudaMalloc(&pointer, byte_count), "cudaMalloc");
  std::shared_ptr<std::byte> memory(static_cast<std::byte*>(pointer), cudaFree);
  if (allocation == Allocation::kZeroed)
    check_cuda(cudaMemsetAsync(pointer, 0, byte_count, get_stream()), "cudaMemsetAsync");
  return memory;
}

void CudaContext::copy(void* destination, const void* source, CopyShape shape) {
  // The pitch of a 2D copy is limited to 2 GiB, which a single long row could exceed.
  if (shape.row_count == 1) {
    check_cuda(cudaMemcpyAsync(destination, source, shape.row_bytes, cudaMemcpyDefault, get_stream()),
               "cudaMemcpyAsync");
  } else {
    check_cuda(cudaMemcpy2DAsync(destination, shape.destination_pitch, source, shape.source_pitch,
                                 shape.row_bytes, shape.row_count, cudaMemcpyDefault, get_stream()),
               "cudaMemcpy2DAsync");
  }
  check_cuda(cudaStreamSynchronize(get_stream()), "a copy or a preceding kernel");
}

void CudaContext::enqueue(const LaunchConfig& config, const void* kernel, void** arguments) {
  const dim3 block(config.threads_per_block);
  if (config.block_count != kCooperativeGrid) {
    const dim3 grid(static_cast<unsigned>(config.block_count));
    return check_cuda(cudaLaunchKernel(kernel, grid, block, arguments, 0, get_stream()), config.kernel_name);
  }
  int blocks_per_multiprocessor = 0;
  check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_multiprocessor, kernel,
                                                           config.threads_per_block, 0),
             config.kernel_name);
  const dim3 grid(blocks_per_multiprocessor * multiprocessor_count_);
  check_cuda(cudaLaunchCooperativeKernel(kernel, grid, block, arguments, 0, get_stream()),
             config.kernel_name);
}

CudaGraph::CudaGraph(const char* name) : name_(name) {
  cudaGraph_t graph = nullptr;
  check_cuda(cudaGraphCreate(&graph, 0), "cudaGraphCreate");
  graph_.reset(graph, cudaGraphDestroy);
}

void CudaGraph::enqueue(const LaunchConfig& config, const void* kernel, void** arguments) {
  if (config.block_count == kCooperativeGrid)
    throw std::logic_error(std::string("a graph cannot contain the cooperative kernel ") +
                           config.kernel_name);
  const cudaKernelNodeParams parameters{.func = const_cast<void*>(kernel),
                                        .gridDim = dim3(static_cast<unsigned>(config.block_count)),
                                        .blockDim = dim3(config.threads_per_block),
                                        .sharedMemBytes = 0,
                                        .kernelParams = arguments,
                                        .extra = nullptr};
  const bool has_predecessor = last_node_ != nullptr;
  cudaGraphNode_t node = nullptr;
  check_cuda(cudaGraphAddKernelNode(&node, graph_.get(), has_predecessor ? &last_node_ : nullptr,
                                    has_predecessor ? 1 : 0, &parameters),
             config.kernel_name);
  last_node_ = node;
  executable_.reset();
}

void CudaGraph::launch(CudaContext& context) {
  if (!executable_) {
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaGraphInstantiateWithFlags(&executable, graph_.get(), 0), name_);
    executable_.reset(executable, cudaGraphExecDestroy);
  }
  check_cuda(cudaGraphLaunch(executable_.get(), context.get_stream()), name_);
}

std::unique_ptr<DeviceContext> make_cuda_context(int thread_count) {
  return std::make_unique<CudaContext>(thread_count);
}

}  // namespace gheart
