// Defaults, validation and path resolution, driven by the `(setting)` options.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "server/base/decimal.hpp"
#include "server/base/input_registry.hpp"
#include "server/base/join.hpp"
#include "server/settings/schema.hpp"
#include "server/settings/settings.hpp"

namespace gheart::settings {
namespace schema {
namespace {

constexpr std::size_t kMaxTextBytes = 4096;

bool is_group_set(const Message& message, const Field& field) {
  const std::string& group = get_setting(field).group();
  return !group.empty() &&
         std::ranges::any_of(list_fields(*message.GetDescriptor()), [&](const Field* other) {
           return get_setting(*other).group() == group && count_values(message, *other) > 0;
         });
}

void validate_bounds(double value, const v1::Setting& rule, const std::string& key) {
  if (!std::isfinite(value)) throw SettingError(key, std::format("must be a finite number, not {}", value));
  if ((!rule.has_min() || value >= rule.min()) && (!rule.has_max() || value <= rule.max())) return;
  const std::string range = !rule.has_max()   ? std::format("at least {}", format_decimal(rule.min()))
                            : !rule.has_min() ? std::format("at most {}", format_decimal(rule.max()))
                                              : std::format("from {} to {}", format_decimal(rule.min()),
                                                            format_decimal(rule.max()));
  throw SettingError(key, std::format("must be {}, not {}", range, format_decimal(value)));
}

void validate_text(const std::string& value, const v1::Setting& rule, const std::string& key) {
  if (value.size() > kMaxTextBytes)
    throw SettingError(key, std::format("may have at most {} bytes", kMaxTextBytes));
  const std::vector<std::string> choices(rule.choices().begin(), rule.choices().end());
  if (!choices.empty() && std::ranges::find(choices, value) == choices.end())
    throw SettingError(key, std::format("'{}' is unknown; the nearest is '{}'. Choose from: {}", value,
                                        find_closest_match(value, choices), join(choices, ", ")));
}

void validate_length(std::uint32_t value_count, const v1::Setting& rule, const std::string& key) {
  if (value_count == 0 && rule.required()) throw SettingError(key, "must be given");
  if (value_count == 0 ||
      (value_count >= rule.min_items() && (rule.max_items() == 0 || value_count <= rule.max_items())))
    return;
  const std::string expected = rule.min_items() == rule.max_items() ? std::to_string(rule.min_items())
                               : value_count < rule.min_items() ? std::format("at least {}", rule.min_items())
                                                                : std::format("at most {}", rule.max_items());
  throw SettingError(key, std::format("needs {} entries, not {}", expected, value_count));
}

/// The bounds of `outer_rule` apply to the numeric fields directly in `message`.
void validate_message(const Message& message, const std::string& prefix, const v1::Setting& outer_rule) {
  const bool is_vector = message.GetDescriptor() == v1::Vec3::descriptor();
  std::map<std::string, std::string> set_field_by_group;
  for (const Field* field : list_fields(*message.GetDescriptor())) {
    const v1::Setting& rule = get_setting(*field);
    const std::string key = is_vector ? prefix : make_child_key(prefix, *field);
    const int value_count = is_vector ? 1 : count_values(message, *field);
    validate_length(value_count, rule, key);
    if (value_count > 0 && !rule.group().empty()) {
      const auto [first, is_first] = set_field_by_group.emplace(rule.group(), field->name());
      if (!is_first) throw SettingError(key, std::format("cannot be given together with {}", first->second));
    }
    for (int i = 0; i < value_count; ++i) {
      if (field->message_type() != nullptr) {
        validate_message(get_child(message, *field, i), make_child_key(prefix, *field, i), rule);
      } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
        validate_text(get_string(message, *field, i), rule, key);
      } else {
        validate_bounds(get_number(message, *field, i), outer_rule, key);
        validate_bounds(get_number(message, *field, i), rule, key);
      }
    }
  }
}

}  // namespace
}  // namespace schema

void apply_defaults(google::protobuf::Message& message) {
  const auto& reflection = *message.GetReflection();
  for (const schema::Field* field : schema::list_fields(*message.GetDescriptor())) {
    const v1::Setting& rule = schema::get_setting(*field);
    if (!rule.default_().empty() && schema::count_values(message, *field) == 0 &&
        !schema::is_group_set(message, *field))
      schema::assign_toml_value(message, *field, rule.default_());
    // Protobuf represents an `optional` field as a synthetic oneof.
    const bool is_implicit =
        !field->is_repeated() && field->containing_oneof() == nullptr && rule.group().empty();
    if (!schema::is_table(*field)) continue;
    if (is_implicit) reflection.MutableMessage(&message, field);
    for (int i = 0; i < schema::count_values(message, *field); ++i)
      apply_defaults(field->is_repeated() ? *reflection.MutableRepeatedMessage(&message, field, i)
                                          : *reflection.MutableMessage(&message, field));
    if (is_implicit && schema::get_child(message, *field, 0).ByteSizeLong() == 0)
      reflection.ClearField(&message, field);
  }
}

void validate_settings(const google::protobuf::Message& message, const std::string& prefix) {
  schema::validate_message(message, prefix, v1::Setting::default_instance());
}

void resolve_paths(google::protobuf::Message& message, const std::filesystem::path& directory) {
  const auto& reflection = *message.GetReflection();
  for (const schema::Field* field : schema::list_fields(*message.GetDescriptor())) {
    for (int i = 0; schema::get_setting(*field).path() && i < schema::count_values(message, *field); ++i) {
      const std::string path = std::filesystem::absolute(directory / schema::get_string(message, *field, i));
      register_input(path);
      if (field->is_repeated())
        reflection.SetRepeatedString(&message, field, i, path);
      else
        reflection.SetString(&message, field, path);
    }
  }
  schema::for_each_child(
      message, [&](const schema::Field&, schema::Message& child) { resolve_paths(child, directory); });
}

}  // namespace gheart::settings
