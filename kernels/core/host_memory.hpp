#pragma once

#include <cstddef>
#include <memory>

namespace gheart {

/// Allocates zeroed, cache-line-aligned memory. Large allocations use huge pages.
std::shared_ptr<std::byte> allocate_host_memory(std::size_t byte_count);

}  // namespace gheart
