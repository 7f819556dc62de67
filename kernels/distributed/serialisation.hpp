#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kernels/solver/solver.hpp"

// Binary serialisation. All ranks run the same executable, so values use their in-memory representation.
namespace gheart {

/// Returns references to the members of a type that is not trivially copyable.
inline auto tie_members(Membrane& value) {
  return std::tie(value.model_index, value.parameters, value.voltage_mv, value.states);
}
inline auto tie_members(Stimulus& value) {
  return std::tie(value.slots, value.start_ms, value.duration_ms, value.amplitude_a_per_f, value.period_ms,
                  value.pulse_count);
}
template <class... Members>
std::tuple<Members...>& tie_members(std::tuple<Members...>& value) {
  return value;
}

/// Decomposes `value` into byte ranges, and calls `copy(data, size)` to read or write each. A container's
/// size precedes its elements.
template <class Value, class Copy>
void for_each_byte_range(Value& value, const Copy& copy) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    copy(&value, sizeof value);
  } else if constexpr (requires { value.resize(0); }) {
    std::size_t size = value.size();
    copy(&size, sizeof size);
    value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
      if (size > 0) copy(value.data(), size * sizeof value[0]);
    } else {
      for (auto& item : value) for_each_byte_range(item, copy);
    }
  } else {
    std::apply([&](auto&... members) { (for_each_byte_range(members, copy), ...); }, tie_members(value));
  }
}

template <class... Values>
std::string serialise(Values... values) {
  std::string message;
  const auto append_bytes = [&](const void* data, std::size_t size) {
    message.append(static_cast<const char*>(data), size);
  };
  (for_each_byte_range(values, append_bytes), ...);
  return message;
}

/// Deserialises the next value and removes it from the front of `message`.
template <class Value>
Value deserialise_next(std::string_view& message) {
  Value value{};
  for_each_byte_range(value, [&](void* data, std::size_t size) {
    std::memcpy(data, message.data(), size);
    message.remove_prefix(size);
  });
  return value;
}

}  // namespace gheart
