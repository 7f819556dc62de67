#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace gheart::io {

/// The type of a sample. The numeric values are stored in files, and index kValueTypes.
enum class ValueType { kUint8, kInt8, kUint16, kInt16, kUint32, kInt32, kUint64, kInt64, kFloat32, kFloat64 };

enum class NumberKind { kUnsigned, kSigned, kFloat };

/// Converts `count` samples, `stride` samples apart, to `slope * sample + intercept`.
using SampleConverter = void (*)(const void* samples, std::int64_t stride, double slope, double intercept,
                                 double* values, std::size_t count);

struct ValueTypeInfo {
  NumberKind kind;
  int size_bytes;
  /// The `datatype` field of a NIfTI header.
  int nifti_code;
  /// A PLY header may use either name.
  std::string_view sized_name, c_name;
  SampleConverter convert_samples;
};

extern const std::array<ValueTypeInfo, 10> kValueTypes;

inline const ValueTypeInfo& get_value_type_info(ValueType type) {
  return kValueTypes.at(std::to_underlying(type));
}

inline int get_sample_size(ValueType type) { return get_value_type_info(type).size_bytes; }

/// Returns the type whose ValueTypeInfo satisfies `predicate`.
template <class Predicate>
std::optional<ValueType> find_value_type(Predicate predicate) {
  const auto match = std::ranges::find_if(kValueTypes, predicate);
  if (match == kValueTypes.end()) return std::nullopt;
  return static_cast<ValueType>(match - kValueTypes.begin());
}

/// Throws InputError if no type has this kind and size.
ValueType get_value_type(NumberKind kind, int size_bytes);

}  // namespace gheart::io
