#pragma once

#include <cstdint>

namespace gheart::render::gl {

/// The number of fields that this process has copied from CUDA memory directly into a GL buffer.
std::int64_t get_interop_copy_count();

}  // namespace gheart::render::gl
