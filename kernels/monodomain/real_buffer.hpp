#pragma once

#include <algorithm>
#include <vector>

#include "kernels/device/buffer.hpp"
#include "kernels/grid/brick_grid.hpp"

namespace gheart {

/// A zero-initialised device array of floats, or of doubles for `Device::kReference`.
class RealBuffer {
 public:
  RealBuffer() = default;
  RealBuffer(DeviceContext& context, std::size_t size)
      : context_(&context),
        element_bytes_(context.get_device() == Device::kReference ? sizeof(double) : sizeof(float)),
        bytes_(context, size * element_bytes_) {}

  void* data() const { return bytes_.data(); }

  /// Transfers values starting at `first_index`. If `stride` is non-zero, they are rows of 32 values,
  /// `stride` elements apart on the device.
  template <class Number>
  void write(std::span<const Number> values, std::size_t first_index = 0, std::size_t stride = 0) const {
    if (sizeof(Number) != element_bytes_)
      return write<OtherReal<Number>>(std::vector<OtherReal<Number>>(values.begin(), values.end()),
                                      first_index, stride);
    context_->copy(bytes_.data() + first_index * element_bytes_, values.data(),
                   make_copy_shape(values.size(), stride, &CopyShape::destination_pitch));
  }
  template <class Number>
  void read(std::span<Number> values, std::size_t first_index = 0, std::size_t stride = 0) const {
    if (sizeof(Number) == element_bytes_)
      return context_->copy(values.data(), bytes_.data() + first_index * element_bytes_,
                            make_copy_shape(values.size(), stride, &CopyShape::source_pitch));
    std::vector<OtherReal<Number>> stored(values.size());
    read<OtherReal<Number>>(stored, first_index, stride);
    std::copy(stored.begin(), stored.end(), values.begin());
  }

 private:
  template <class Number>
  using OtherReal = std::conditional_t<std::is_same_v<Number, float>, double, float>;

  CopyShape make_copy_shape(std::size_t value_count, std::size_t stride,
                            std::size_t CopyShape::* device_pitch) const {
    if (stride == 0) return {value_count * element_bytes_};
    CopyShape shape{kBrickCells * element_bytes_, value_count / kBrickCells};
    shape.*device_pitch = stride * element_bytes_;
    return shape;
  }

  DeviceContext* context_ = nullptr;
  std::size_t element_bytes_ = 0;
  DeviceBuffer<std::byte> bytes_;
};

}  // namespace gheart
