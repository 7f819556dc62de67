#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <functional>
#include <string>
#include <vector>

#include "gheart/v1/options.pb.h"

/// Mapping between protobuf messages and the keys of a settings file.
namespace gheart::settings::schema {

using Descriptor = google::protobuf::Descriptor;
using Field = google::protobuf::FieldDescriptor;
using Message = google::protobuf::Message;

const v1::Setting& get_setting(const Field& field);
std::vector<const Field*> list_fields(const Descriptor& message);
bool is_vec3(const Field& field);
/// True for a message field that is written as a TOML table; false for Vec3.
bool is_table(const Field& field);
/// Returns the number of values that `field` holds.
int count_values(const Message& message, const Field& field);

/// Returns the fields that a table of `message` may contain, with flattened messages expanded.
std::vector<const Field*> list_key_fields(const Descriptor& message);

/// Returns the key of `field` inside the table `prefix`. `index` is ignored unless the field is a list of
/// tables.
std::string make_child_key(const std::string& prefix, const Field& field, int index = -1);

/// Calls `visit` for each sub-message that is present, Vec3s included.
void for_each_child(Message& message, const std::function<void(const Field&, Message&)>& visit);

/// Accessors for one value of `field`; `index` selects the element of a repeated field.
double get_number(const Message& message, const Field& field, int index);
std::string get_string(const Message& message, const Field& field, int index);
const Message& get_child(const Message& message, const Field& field, int index);

/// Returns the candidate with the smallest edit distance to `word`; a candidate with `word` as its prefix
/// counts as close.
std::string find_closest_match(const std::string& word, const std::vector<std::string>& candidates);

/// Sets `field` from a value in TOML syntax.
void assign_toml_value(Message& message, const Field& field, const std::string& toml_value);

}  // namespace gheart::settings::schema
