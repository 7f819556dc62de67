#include "server/settings/schema.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace gheart::settings::schema {
namespace {

std::size_t compute_edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const unsigned char character : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const bool is_match = std::tolower(character) == std::tolower(static_cast<unsigned char>(to[j - 1]));
      const std::size_t min_cost = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (is_match ? 0 : 1)});
      diagonal = std::exchange(row[j], min_cost);
    }
  }
  return row.back();
}

}  // namespace

const v1::Setting& get_setting(const Field& field) { return field.options().GetExtension(v1::setting); }

std::vector<const Field*> list_fields(const Descriptor& message) {
  std::vector<const Field*> result(message.field_count());
  for (int i = 0; i < message.field_count(); ++i) result[i] = message.field(i);
  return result;
}

bool is_vec3(const Field& field) { return field.message_type() == v1::Vec3::descriptor(); }

bool is_table(const Field& field) { return field.message_type() != nullptr && !is_vec3(field); }

int count_values(const Message& message, const Field& field) {
  const auto& reflection = *message.GetReflection();
  return field.is_repeated() ? reflection.FieldSize(message, &field) : reflection.HasField(message, &field);
}

std::vector<const Field*> list_key_fields(const Descriptor& message) {
  std::vector<const Field*> result;
  for (const Field* field : list_fields(message)) {
    const auto expanded =
        get_setting(*field).flatten() ? list_key_fields(*field->message_type()) : std::vector{field};
    result.insert(result.end(), expanded.begin(), expanded.end());
  }
  return result;
}

std::string make_child_key(const std::string& prefix, const Field& field, int index) {
  if (get_setting(field).flatten()) return prefix;
  const std::string key = prefix.empty() ? field.name() : prefix + "." + field.name();
  return field.is_repeated() && is_table(field) && index >= 0 ? key + "[" + std::to_string(index) + "]" : key;
}

void for_each_child(Message& message, const std::function<void(const Field&, Message&)>& visit) {
  const auto& reflection = *message.GetReflection();
  for (const Field* field : list_fields(*message.GetDescriptor())) {
    if (field->message_type() == nullptr) continue;
    for (int i = 0; i < count_values(message, *field); ++i)
      visit(*field, field->is_repeated() ? *reflection.MutableRepeatedMessage(&message, field, i)
                                         : *reflection.MutableMessage(&message, field));
  }
}

double get_number(const Message& message, const Field& field, int index) {
  const auto& r = *message.GetReflection();
  const auto get_value = [&](auto single, auto repeated) {
    return static_cast<double>(field.is_repeated() ? (r.*repeated)(message, &field, index)
                                                   : (r.*single)(message, &field));
  };
  using R = google::protobuf::Reflection;
  switch (field.cpp_type()) {
    case Field::CPPTYPE_DOUBLE:
      return get_value(&R::GetDouble, &R::GetRepeatedDouble);
    case Field::CPPTYPE_FLOAT:
      return get_value(&R::GetFloat, &R::GetRepeatedFloat);
    case Field::CPPTYPE_INT32:
      return get_value(&R::GetInt32, &R::GetRepeatedInt32);
    case Field::CPPTYPE_UINT32:
      return get_value(&R::GetUInt32, &R::GetRepeatedUInt32);
    case Field::CPPTYPE_INT64:
      return get_value(&R::GetInt64, &R::GetRepeatedInt64);
    case Field::CPPTYPE_UINT64:
      return get_value(&R::GetUInt64, &R::GetRepeatedUInt64);
    case Field::CPPTYPE_BOOL:
      return get_value(&R::GetBool, &R::GetRepeatedBool);
    default:
      throw std::logic_error(field.full_name() + " has a type that settings do not use");
  }
}

std::string get_string(const Message& message, const Field& field, int index) {
  const auto& reflection = *message.GetReflection();
  return field.is_repeated() ? reflection.GetRepeatedString(message, &field, index)
                             : reflection.GetString(message, &field);
}

const Message& get_child(const Message& message, const Field& field, int index) {
  const auto& reflection = *message.GetReflection();
  return field.is_repeated() ? reflection.GetRepeatedMessage(message, &field, index)
                             : reflection.GetMessage(message, &field);
}

std::string find_closest_match(const std::string& word, const std::vector<std::string>& candidates) {
  constexpr std::size_t kMaxComparedLength = 64;
  const std::string truncated_word = word.substr(0, kMaxComparedLength);
  // The most common mistake is a key with a missing or wrong unit suffix.
  const std::string stem = truncated_word.substr(0, truncated_word.rfind('_')) + "_";
  const auto compute_cost = [&](const std::string& candidate) {
    const auto edit_count = static_cast<double>(compute_edit_distance(truncated_word, candidate));
    if (candidate.starts_with(truncated_word + "_")) return 0.5 + edit_count / 100;
    return std::min(edit_count, candidate.starts_with(stem) ? 2.5 + edit_count / 100 : edit_count);
  };
  return candidates.empty() ? "" : *std::ranges::min_element(candidates, {}, compute_cost);
}

}  // namespace gheart::settings::schema
