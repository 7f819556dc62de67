// Serialises settings to TOML, and the schema to a reference page.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "server/base/decimal.hpp"
#include "server/base/join.hpp"
#include "server/settings/schema.hpp"
#include "server/settings/settings.hpp"

namespace gheart::settings {
namespace schema {
namespace {

std::string format_toml_string(const std::string& text) {
  std::string output = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (character == '"' || character == '\\') output += '\\';
    output += code < 0x20 || code == 0x7f ? std::format("\\u{:04x}", code) : std::string(1, character);
  }
  return output + '"';
}

std::string format_toml_item(const Message& message, const Field& field, int index) {
  if (is_vec3(field)) {
    const Message& vector = get_child(message, field, index);
    const auto get_component = [&](int i) {
      return format_decimal(get_number(vector, *field.message_type()->field(i), 0) + 0.0);
    };
    return std::format("[{}, {}, {}]", get_component(0), get_component(1), get_component(2));
  }
  if (field.cpp_type() == Field::CPPTYPE_STRING) return format_toml_string(get_string(message, field, index));
  const double value = get_number(message, field, index);
  if (field.cpp_type() == Field::CPPTYPE_BOOL) return value != 0 ? "true" : "false";
  if (field.cpp_type() == Field::CPPTYPE_FLOAT) return format_decimal(static_cast<float>(value));
  return format_decimal(value);
}

/// TOML requires a table's values to precede its nested tables.
void write_table(const Message& message, const std::string& heading, std::string& values,
                 std::string& tables) {
  for (const Field* field : list_fields(*message.GetDescriptor())) {
    const int value_count = count_values(message, *field);
    if (value_count == 0) continue;
    if (get_setting(*field).flatten()) {
      write_table(get_child(message, *field, 0), heading, values, tables);
    } else if (is_table(*field)) {
      const std::string name = make_child_key(heading, *field);
      for (int i = 0; i < value_count; ++i) {
        std::string table_values = field->is_repeated() ? "\n[[" + name + "]]\n" : "\n[" + name + "]\n";
        std::string nested_tables;
        write_table(get_child(message, *field, i), name, table_values, nested_tables);
        tables += table_values + nested_tables;
      }
    } else {
      std::vector<std::string> items(value_count);
      for (int i = 0; i < value_count; ++i) items[i] = format_toml_item(message, *field, i);
      values += field->is_repeated() ? std::format("{} = [{}]\n", field->name(), join(items, ", "))
                                     : std::format("{} = {}\n", field->name(), items[0]);
    }
  }
}

std::string format_allowed_values(const Field& field) {
  const v1::Setting& rule = get_setting(field);
  std::string kind = "whole number";
  if (field.cpp_type() == Field::CPPTYPE_DOUBLE || field.cpp_type() == Field::CPPTYPE_FLOAT) kind = "number";
  if (field.cpp_type() == Field::CPPTYPE_BOOL) kind = "true or false";
  if (field.cpp_type() == Field::CPPTYPE_STRING) kind = rule.path() ? "path" : "text";
  if (!rule.choices().empty()) kind = std::format("`{}`", join(rule.choices(), "`, `"));
  if (field.message_type() != nullptr) kind = is_vec3(field) ? "`[x, y, z]`" : "table";
  if (rule.has_min()) kind += std::format(" from {}", format_decimal(rule.min()));
  if (rule.has_max())
    kind += std::format(" {} {}", rule.has_min() ? "to" : "up to", format_decimal(rule.max()));
  if (!field.is_repeated()) return kind;
  if (rule.max_items() == 0) return "list: " + kind;
  if (rule.min_items() == rule.max_items()) return std::format("list of {}: {}", rule.max_items(), kind);
  return std::format("list of up to {}: {}", rule.max_items(), kind);
}

std::string format_reference_row(const Field& field) {
  const v1::Setting& rule = get_setting(field);
  std::string description = rule.help().empty() ? rule.label() : rule.help();
  std::vector<std::string> exclusive_keys;
  for (const Field* other : list_fields(*field.containing_type()))
    if (other != &field && !rule.group().empty() && get_setting(*other).group() == rule.group())
      exclusive_keys.push_back(other->name());
  if (!exclusive_keys.empty()) description += std::format(" Not with `{}`.", join(exclusive_keys, "`, `"));
  std::string default_text = rule.default_().empty() ? "" : "`" + rule.default_() + "`";
  std::ranges::replace(default_text, '\'', '"');
  return std::format("| `{}` | {} | {} | {} |\n", field.name(), format_allowed_values(field),
                     rule.required() ? "required" : default_text, description);
}

using HeadingMap = std::map<const Descriptor*, std::string>;

void write_reference(const Descriptor& message, const std::string& path, HeadingMap& written_headings,
                     std::string& output) {
  output += "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
  for (const Field* field : list_key_fields(message)) output += format_reference_row(*field);
  // Register this level's tables first, so that deeper uses of the same message refer to them.
  const auto format_heading = [&](const Field& field) {
    const std::string name = make_child_key(path, field);
    return field.is_repeated() ? "`[[" + name + "]]`" : "`[" + name + "]`";
  };
  for (const Field* field : list_key_fields(message))
    if (is_table(*field)) written_headings.emplace(field->message_type(), format_heading(*field));
  for (const Field* field : list_key_fields(message)) {
    if (!is_table(*field)) continue;
    output += std::format("\n{} {}\n", path.empty() ? "##" : "###", format_heading(*field));
    if (const std::string& first_heading = written_headings.at(field->message_type());
        first_heading != format_heading(*field))
      output += std::format("\nThe keys are those of {}.\n", first_heading);
    else
      write_reference(*field->message_type(), make_child_key(path, *field), written_headings, output);
  }
}

}  // namespace
}  // namespace schema

std::string to_toml(const google::protobuf::Message& message) {
  std::string values;
  std::string tables;
  schema::write_table(message, "", values, tables);
  return values + tables;
}

std::string format_settings_reference(const google::protobuf::Descriptor& message) {
  schema::HeadingMap written_headings;
  std::string output;
  schema::write_reference(message, "", written_headings, output);
  return output;
}

}  // namespace gheart::settings
