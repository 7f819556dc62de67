#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "kernels/device/context.hpp"

namespace gheart {

/// An array in a device's memory. Copies of a buffer share that memory. `read` and `write` are synchronous,
/// and require the context to exist.
template <class Value>
class DeviceBuffer {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  DeviceBuffer() = default;
  DeviceBuffer(DeviceContext& context, std::size_t size, Allocation allocation = Allocation::kZeroed)
      : context_(&context),
        size_(size),
        memory_(context.allocate(std::max<std::size_t>(size, 1) * sizeof(Value), allocation)) {}
  DeviceBuffer(DeviceContext& context, const std::vector<Value>& values)
      : DeviceBuffer(context, values.size()) {
    write(values);
  }

  Value* data() const { return reinterpret_cast<Value*>(memory_.get()); }
  std::size_t size() const { return size_; }

  void write(std::span<const Value> values, std::size_t first_index = 0) const {
    if (!values.empty()) context_->copy(data() + first_index, values.data(), {values.size_bytes()});
  }
  void read(std::span<Value> values, std::size_t first_index = 0) const {
    if (!values.empty()) context_->copy(values.data(), data() + first_index, {values.size_bytes()});
  }
  std::vector<Value> read() const {
    std::vector<Value> values(size_);
    read(values);
    return values;
  }

 private:
  DeviceContext* context_ = nullptr;
  std::size_t size_ = 0;
  std::shared_ptr<std::byte> memory_;
};

}  // namespace gheart
