#include "server/io/image/value_type.hpp"

#include <format>
#include <type_traits>

#include "server/base/errors.hpp"

namespace gheart::io {
namespace {

template <class Sample>
void convert_samples(const void* samples, std::int64_t stride, double slope, double intercept, double* values,
                     std::size_t count) {
  const auto* typed_samples = static_cast<const Sample*>(samples);
  for (std::size_t k = 0; k < count; ++k) values[k] = slope * double(typed_samples[k * stride]) + intercept;
}

template <class Sample>
constexpr ValueTypeInfo describe_type(int nifti_code, std::string_view sized_name, std::string_view c_name) {
  constexpr NumberKind kKind = std::is_floating_point_v<Sample> ? NumberKind::kFloat
                               : std::is_signed_v<Sample>       ? NumberKind::kSigned
                                                                : NumberKind::kUnsigned;
  return {kKind, sizeof(Sample), nifti_code, sized_name, c_name, &convert_samples<Sample>};
}

}  // namespace

constinit const std::array<ValueTypeInfo, 10> kValueTypes{
    describe_type<std::uint8_t>(2, "uint8", "uchar"),
    describe_type<std::int8_t>(256, "int8", "char"),
    describe_type<std::uint16_t>(512, "uint16", "ushort"),
    describe_type<std::int16_t>(4, "int16", "short"),
    describe_type<std::uint32_t>(768, "uint32", "uint"),
    describe_type<std::int32_t>(8, "int32", "int"),
    describe_type<std::uint64_t>(1280, "uint64", "uint64"),
    describe_type<std::int64_t>(1024, "int64", "int64"),
    describe_type<float>(16, "float32", "float"),
    describe_type<double>(64, "float64", "double"),
};

ValueType get_value_type(NumberKind kind, int size_bytes) {
  const std::optional<ValueType> type = find_value_type(
      [&](const ValueTypeInfo& info) { return info.kind == kind && info.size_bytes == size_bytes; });
  if (!type)
    throw InputError(
        std::format("the header declares an unsupported voxel data type of {} bytes", size_bytes));
  return *type;
}

}  // namespace gheart::io
