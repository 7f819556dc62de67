#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "server/base/errors.hpp"

// Writes and reads the little-endian fields of a stored model or image. One field list serves both
// directions, and names the stored type of every field.
namespace gheart::io::stored {

static_assert(std::endian::native == std::endian::little);

inline void require_intact(bool condition) {
  if (!condition) throw CorruptFileError("the stored model or image is corrupt");
}

/// Whether the enumerators have the values 0, 1, 2 and so on.
template <auto... kEnumerators>
consteval bool are_numbered_in_order() {
  int expected = 0;
  return ((std::to_underlying(kEnumerators) == expected++) && ...);
}

struct FieldWriter {
  static constexpr bool kIsReader = false;
  std::string bytes;

  void transfer_bytes(const void* data, std::size_t size) {
    bytes.append(static_cast<const char*>(data), size);
  }
  template <class List>
  void transfer_size(const List& list) {
    const std::uint64_t size = list.size();
    transfer_bytes(&size, sizeof size);
  }
  template <class T>
  bool transfer_presence(const std::optional<T>& value) {
    bytes.push_back(value ? 1 : 0);
    return value.has_value();
  }
};

struct FieldReader {
  static constexpr bool kIsReader = true;
  std::string_view bytes;

  void transfer_bytes(void* data, std::size_t size) {
    require_intact(size <= bytes.size());
    if (size > 0) std::memcpy(data, bytes.data(), size);
    bytes.remove_prefix(size);
  }
  template <class List>
  void transfer_size(List& list) {
    std::uint64_t size = 0;
    transfer_bytes(&size, sizeof size);
    require_intact(size <= bytes.size());
    list.resize(size);
  }
  template <class T>
  bool transfer_presence(std::optional<T>& value) {
    char is_present = 0;
    transfer_bytes(&is_present, 1);
    if (is_present != 0) value.emplace();
    return value.has_value();
  }
};

/// `Value` is `Stored`, or an enumeration of that underlying type. A member whose type changes therefore
/// fails to compile, and cannot change the format.
template <class Value, class Stored>
concept StoredAs =
    std::same_as<std::remove_const_t<Value>, Stored> ||
    (std::is_enum_v<Value> && std::same_as<std::underlying_type_t<std::remove_const_t<Value>>, Stored>);

/// `Stored` is a number, or a vector or matrix of numbers; never one of the model's structs.
template <class Stored, class Archive, StoredAs<Stored>... Values>
void transfer_values(Archive& archive, Values&... values) {
  (archive.transfer_bytes(&values, sizeof(Stored)), ...);
}

/// A `uint64` element count, then the elements.
template <class Stored, class Archive, class List>
  requires StoredAs<typename List::value_type, Stored>
void transfer_list(Archive& archive, List& list) {
  archive.transfer_size(list);
  archive.transfer_bytes(list.data(), list.size() * sizeof(Stored));
}

}  // namespace gheart::io::stored
