#pragma once

#include <cstdint>
#include <type_traits>

// The interface between .cu files and host code. nvcc uses an older host compiler, so only trivially copyable
// types and references appear here.
namespace gheart {

/// A value of `LaunchConfig::block_count`: a cooperative launch of as many blocks as can be resident at once.
inline constexpr std::int64_t kCooperativeGrid = -1;

struct LaunchConfig {
  /// Identifies the kernel in error messages.
  const char* kernel_name;
  std::int64_t block_count;
  int threads_per_block;
};

/// An ordered sequence of CUDA launches: a stream, or a graph under construction.
class KernelQueue {
 public:
  /// `arguments` points to each parameter of the `__global__` function `kernel`. The values are copied.
  virtual void enqueue(const LaunchConfig& config, const void* kernel, void** arguments) = 0;

 protected:
  ~KernelQueue() = default;
};

/// Enqueues the `__global__` function `kernel`, unless the grid is empty. Throws if CUDA rejects the launch.
template <class... Parameters>
void launch_kernel(KernelQueue& queue, const LaunchConfig& config, void (*kernel)(Parameters...),
                   std::type_identity_t<Parameters>... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  void* pointers[] = {&arguments...};
  if (config.block_count != 0) queue.enqueue(config, reinterpret_cast<const void*>(kernel), pointers);
}

/// The CUDA half of `launch_items`. Defined in cuda/launch_items.cuh.
template <class Kernel, class View>
void launch_items_on_gpu(KernelQueue& queue, const View& view, std::int64_t item_count);

}  // namespace gheart
