#include "kernels/core/host_memory.hpp"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace gheart {

std::shared_ptr<std::byte> allocate_host_memory(std::size_t byte_count) {
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  if (byte_count < kHugePageBytes) {
    constexpr std::align_val_t kCacheLineAlignment{64};
    return {
        static_cast<std::byte*>(std::memset(::operator new(byte_count, kCacheLineAlignment), 0, byte_count)),
        [](std::byte* pointer) { ::operator delete(pointer, kCacheLineAlignment); }};
  }
  void* pages = mmap(nullptr, byte_count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, byte_count, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(pages), [byte_count](std::byte* pointer) { munmap(pointer, byte_count); }};
}

}  // namespace gheart
