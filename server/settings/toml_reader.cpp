#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <format>
#include <fstream>
#include <limits>

#include "server/base/decimal.hpp"
#include "server/base/input_registry.hpp"
#include "server/base/join.hpp"
#include "server/settings/schema.hpp"
#include "server/settings/settings.hpp"

namespace gheart::settings {
namespace schema {
namespace {

constexpr std::size_t kMaxFileBytes = 4 << 20;
constexpr int kMaxKeyDepth = 32;

/// toml++ limits the nesting depth of values, but recurses without limit over the parts of a dotted key.
void validate_key_depth(std::string_view text, const std::string& source_name) {
  int line = 1;
  int dot_count = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    if (character == '#') {
      i = std::min(text.find('\n', i), text.size()) - 1;
    } else if (character == '"' || character == '\'') {
      const std::string quote(text.substr(i, 3) == std::string(3, character) ? 3 : 1, character);
      for (i += quote.size(); i < text.size() && text.substr(i, quote.size()) != quote; ++i) {
        line += text[i] == '\n';
        i += character == '"' && text[i] == '\\';
      }
      while (quote.size() == 3 && i + 1 < text.size() && text[i + 1] == character) ++i;
    } else if (character == '\n' || character == ',' || character == '=') {
      line += character == '\n';
      dot_count = 0;
    } else if (character == '.' && ++dot_count > kMaxKeyDepth) {
      throw InputError(std::format("{}:{}: a key has more than {} parts", source_name, line, kMaxKeyDepth));
    }
  }
}

std::string_view get_source_line(std::string_view text, unsigned line) {
  constexpr std::size_t kMaxExcerptLength = 100;
  for (; line > 1 && text.find('\n') != std::string_view::npos; --line)
    text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, std::min(text.find_first_of("\r\n"), kMaxExcerptLength));
}

toml::table parse_toml(std::string_view text, const std::string& source_name) {
  validate_key_depth(text, source_name);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const unsigned line = error.source().begin.line;
    if (error.description().find("utf-8") != std::string_view::npos ||
        text.find('\0') != std::string_view::npos)
      throw InputError(
          std::format("{}:{}: this is not UTF-8 text; save the file as UTF-8", source_name, line));
    throw InputError(std::format("{}:{}: not valid TOML: {}\n  {}", source_name, line, error.description(),
                                 get_source_line(text, line)));
  }
}

/// Parses one TOML value, and returns a table that holds it under the key "v".
std::optional<toml::table> parse_value(const std::string& value) {
  try {
    toml::table table = parse_toml("v = " + value, "");
    return table.size() == 1 ? std::optional(std::move(table)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

[[noreturn]] void throw_type_error(const toml::node& node, const std::string& key,
                                   std::string_view expected) {
  const std::string_view actual = node.is_string()    ? "text in quotes"
                                  : node.is_number()  ? "this number"
                                  : node.is_boolean() ? "true or false"
                                  : node.is_array()   ? "this list"
                                  : node.is_table()   ? "a table"
                                                      : "a date or time";
  throw SettingError(key, std::format("needs {}, not {}", expected, actual));
}

double to_number(const toml::node& node, const std::string& key) {
  if (const auto* integer = node.as_integer()) return static_cast<double>(integer->get());
  if (!node.is_floating_point()) throw_type_error(node, key, "a number");
  return node.as_floating_point()->get();
}

template <class Integer>
Integer to_integer(const toml::node& node, const std::string& key) {
  const double value = to_number(node, key);
  const double low = std::max(-0x1p53, static_cast<double>(std::numeric_limits<Integer>::min()));
  const double high = std::min(0x1p53, static_cast<double>(std::numeric_limits<Integer>::max()));
  if (value != std::floor(value) || value < low || value > high)
    throw SettingError(key, std::format("needs a whole number from {} to {}, not {}", format_decimal(low),
                                        format_decimal(high), format_decimal(value)));
  return static_cast<Integer>(value);
}

/// A field and its containing message, which differs from the table's message for flattened fields.
struct FieldLocation {
  Message* message = nullptr;
  const Field* field = nullptr;
};

bool has_key(const Descriptor& message, const std::string& name) {
  return std::ranges::any_of(list_key_fields(message),
                             [&](const Field* field) { return field->name() == name; });
}

/// Returns a hint that lists the tables of `root` with the key `name`, for a setting under the wrong heading.
std::string format_table_hint(const Descriptor& root, const std::string& name) {
  std::vector<std::string> table_names;
  if (has_key(root, name)) table_names.emplace_back("the top of the file, before any [table]");
  for (const Field* field : list_key_fields(root))
    if (is_table(*field) && has_key(*field->message_type(), name))
      table_names.push_back(field->is_repeated() ? "[[" + field->name() + "]]" : "[" + field->name() + "]");
  return table_names.empty() ? "" : std::format(". This key belongs in {}", join(table_names, " or "));
}

class TomlMessageReader {
 public:
  explicit TomlMessageReader(const Descriptor& root) : root_(root) {}

  FieldLocation find_field(Message& message, const std::string& name, const std::string& prefix) const {
    for (const Field* field : list_fields(*message.GetDescriptor())) {
      if (!get_setting(*field).flatten()) {
        if (field->name() == name) return {&message, field};
      } else if (has_key(*field->message_type(), name)) {
        return find_field(*message.GetReflection()->MutableMessage(&message, field), name, prefix);
      }
    }
    std::vector<std::string> known_keys;
    for (const Field* field : list_key_fields(*message.GetDescriptor())) known_keys.push_back(field->name());
    throw SettingError(prefix.empty() ? name : prefix + "." + name,
                       std::format("unknown key; the nearest known key is '{}'{}",
                                   find_closest_match(name, known_keys), format_table_hint(root_, name)));
  }

  void read_table(const toml::table& table, Message& message, const std::string& prefix) const {
    for (const auto& [name, node] : table) {
      const FieldLocation location = find_field(message, std::string(name.str()), prefix);
      read_field(node, *location.message, *location.field, prefix);
    }
  }

  void read_field(const toml::node& node, Message& message, const Field& field,
                  const std::string& prefix) const {
    const toml::array* list = node.as_array();
    const bool is_single_vector =
        is_vec3(field) && list != nullptr && !list->empty() && !list->front().is_array();
    if (field.is_repeated()) message.GetReflection()->ClearField(&message, &field);
    if (!field.is_repeated() || list == nullptr || is_single_vector) {
      read_value(node, message, field, make_child_key(prefix, field));
      return;
    }
    int index = 0;
    for (const toml::node& item : *list)
      read_value(item, message, field, make_child_key(prefix, field, index++));
  }

  void read_message(const toml::node& node, Message& message, const std::string& key) const {
    if (message.GetDescriptor() != v1::Vec3::descriptor()) {
      if (!node.is_table()) throw_type_error(node, key, "a table");
      read_table(*node.as_table(), message, key);
      return;
    }
    const toml::array* list = node.as_array();
    if (list == nullptr || list->size() != 3) throw_type_error(node, key, "three numbers, as [x, y, z]");
    for (int axis = 0; axis < 3; ++axis)
      message.GetReflection()->SetDouble(&message, message.GetDescriptor()->field(axis),
                                         to_number((*list)[axis], key));
  }

 private:
  /// Sets a singular field, or appends to a repeated one.
  void read_value(const toml::node& node, Message& message, const Field& field,
                  const std::string& key) const {
    using R = google::protobuf::Reflection;
    const R& r = *message.GetReflection();
    const auto store_value = [&](auto set, auto add, auto value) {
      (r.*(field.is_repeated() ? add : set))(&message, &field, value);
    };
    switch (field.cpp_type()) {
      case Field::CPPTYPE_DOUBLE:
        return store_value(&R::SetDouble, &R::AddDouble, to_number(node, key));
      case Field::CPPTYPE_FLOAT:
        return store_value(&R::SetFloat, &R::AddFloat, static_cast<float>(to_number(node, key)));
      case Field::CPPTYPE_INT32:
        return store_value(&R::SetInt32, &R::AddInt32, to_integer<std::int32_t>(node, key));
      case Field::CPPTYPE_UINT32:
        return store_value(&R::SetUInt32, &R::AddUInt32, to_integer<std::uint32_t>(node, key));
      case Field::CPPTYPE_INT64:
        return store_value(&R::SetInt64, &R::AddInt64, to_integer<std::int64_t>(node, key));
      case Field::CPPTYPE_UINT64:
        return store_value(&R::SetUInt64, &R::AddUInt64, to_integer<std::uint64_t>(node, key));
      case Field::CPPTYPE_BOOL:
        if (!node.is_boolean()) throw_type_error(node, key, "true or false");
        return store_value(&R::SetBool, &R::AddBool, node.as_boolean()->get());
      case Field::CPPTYPE_STRING:
        // Labels may be numbers or names.
        if (field.is_repeated() && node.is_number())
          return r.AddString(&message, &field, format_decimal(to_number(node, key)));
        if (!node.is_string()) throw_type_error(node, key, "text in quotes");
        return field.is_repeated() ? r.AddString(&message, &field, node.as_string()->get())
                                   : r.SetString(&message, &field, node.as_string()->get());
      case Field::CPPTYPE_MESSAGE:
        return read_message(
            node, field.is_repeated() ? *r.AddMessage(&message, &field) : *r.MutableMessage(&message, &field),
            key);
      default:
        throw std::logic_error(field.full_name() + " has a type that settings do not use");
    }
  }

  const Descriptor& root_;
};

std::string_view trim_whitespace(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::vector<std::string> split_text(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (const auto part = trim_whitespace(text.substr(0, end)); !part.empty()) parts.emplace_back(part);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

/// Parses the value of an override leniently: quotes may have been removed by the shell, and brackets
/// omitted.
toml::table parse_override_value(const std::string& value, bool is_text, bool is_list,
                                 const std::string& key) {
  std::optional<toml::table> parsed = parse_value(value);
  if (is_text && !(parsed && ((*parsed)["v"].is_string() || (*parsed)["v"].is_array()))) {
    if (!is_list) return toml::table{{"v", value}};
    toml::array words;
    for (const std::string& word : split_text(value, "[],")) words.push_back(word);
    return toml::table{{"v", words}};
  }
  if (!parsed && !value.empty()) parsed = parse_value("[" + value + "]");
  if (!parsed) throw SettingError(key, std::format("'{}' is not a TOML value", value));
  return *parsed;
}

/// Returns the entry of a list of tables whose index is `part`, and extends `key` accordingly.
Message& get_list_entry(const FieldLocation& location, const std::string& part, std::string& key) {
  const int size = count_values(*location.message, *location.field);
  int index = -1;
  const char* const end = part.data() + part.size();
  if (std::from_chars(part.data(), end, index).ptr != end || index < 0 || index > size)
    throw SettingError(make_child_key(key, *location.field),
                       std::format("needs an index from 0 to {}, as in {}[0]", size, location.field->name()));
  key = make_child_key(key, *location.field, index);
  const auto& reflection = *location.message->GetReflection();
  return index == size ? *reflection.AddMessage(location.message, location.field)
                       : *reflection.MutableRepeatedMessage(location.message, location.field, index);
}

void clear_field_and_group(const FieldLocation& location) {
  const std::string& group = get_setting(*location.field).group();
  for (const Field* field : list_fields(*location.message->GetDescriptor()))
    if (field == location.field || (!group.empty() && get_setting(*field).group() == group))
      location.message->GetReflection()->ClearField(location.message, field);
}

}  // namespace

void assign_toml_value(Message& message, const Field& field, const std::string& toml_value) {
  const toml::table table = parse_toml("v = " + toml_value, field.full_name());
  TomlMessageReader(*message.GetDescriptor()).read_field(*table.get("v"), message, field, "");
}

}  // namespace schema

std::string read_settings_file(const std::filesystem::path& file) {
  register_input(file);
  std::ifstream stream(file, std::ios::binary);
  if (!stream || std::filesystem::is_directory(file))
    throw InputError(std::format("{}: {}", file.string(), stream ? "is a directory" : std::strerror(errno)));
  std::string text(schema::kMaxFileBytes + 1, '\0');
  text.resize(stream.read(text.data(), std::ssize(text)).gcount());
  if (text.size() > schema::kMaxFileBytes)
    throw InputError(file.string() + ": a settings file may have at most 4 MiB");
  return text;
}

void read_toml(std::string_view text, const std::string& source_name, google::protobuf::Message& message) {
  if (text.size() > schema::kMaxFileBytes)
    throw InputError(source_name + ": settings may have at most 4 MiB");
  try {
    schema::TomlMessageReader(*message.GetDescriptor())
        .read_table(schema::parse_toml(text, source_name), message, "");
  } catch (const SettingError& error) {
    throw add_source_location(error, text, source_name);
  }
}

std::string apply_override(google::protobuf::Message& message, std::string_view assignment) {
  const std::size_t equals_position = assignment.find('=');
  const std::vector<std::string> parts = schema::split_text(assignment.substr(0, equals_position), ".[]");
  if (equals_position == std::string_view::npos || parts.empty())
    throw InputError(std::format("'{}' is not of the form KEY=VALUE", assignment));
  const std::string value(schema::trim_whitespace(assignment.substr(equals_position + 1)));
  const schema::TomlMessageReader reader(*message.GetDescriptor());
  schema::Message* table = &message;
  std::string key;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    const schema::FieldLocation location = reader.find_field(*table, *part, key);
    const schema::Field& field = *location.field;
    if (part + 1 == parts.end()) {
      const bool is_text = field.cpp_type() == schema::Field::CPPTYPE_STRING;
      const auto parsed = schema::parse_override_value(value, is_text, field.is_repeated(),
                                                       schema::make_child_key(key, field));
      schema::clear_field_and_group(location);
      reader.read_field(*parsed.get("v"), *location.message, field, key);
      return schema::make_child_key(key, field);
    }
    if (!schema::is_table(field))
      throw SettingError(schema::make_child_key(key, field), "has no keys inside it; set it as a whole");
    if (field.is_repeated()) {
      table = &schema::get_list_entry(location, *++part, key);
    } else {
      if (schema::count_values(*location.message, field) == 0) schema::clear_field_and_group(location);
      table = location.message->GetReflection()->MutableMessage(location.message, &field);
      key = schema::make_child_key(key, field);
    }
  }
  table->Clear();
  reader.read_message(*schema::parse_override_value(value, false, false, key).get("v"), *table, key);
  return key;
}

InputError add_source_location(const SettingError& error, std::string_view text,
                               const std::string& source_name) {
  const toml::table table = schema::parse_toml(text, source_name);
  const toml::node* located_node = &table;
  for (const std::string& part : schema::split_text(error.get_key(), ".[]")) {
    const toml::node* next = nullptr;
    if (located_node->is_array())
      next = located_node->as_array()->get(std::strtoul(part.c_str(), nullptr, 10));
    // A single-element list may be written as an ordinary table.
    if (located_node->is_table()) next = part == "0" ? located_node : located_node->as_table()->get(part);
    if (next == nullptr) break;
    located_node = next;
  }
  if (located_node == &table) return InputError(std::format("{}: {}", source_name, error.what()));
  return InputError(std::format("{}:{}: {}", source_name, located_node->source().begin.line, error.what()));
}

}  // namespace gheart::settings
