#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "kernels/core/error.hpp"

namespace google::protobuf {
class Descriptor;
class Message;
}  // namespace google::protobuf

/// Parsing, defaulting and validation of any message whose fields carry `(setting)` options.
namespace gheart::settings {

/// An invalid setting. The message has the format "key: problem".
class SettingError : public InputError {
 public:
  SettingError(const std::string& setting_key, const std::string& problem)
      : InputError(setting_key.empty() ? problem : setting_key + ": " + problem), key_(setting_key) {}
  /// The key in file syntax, such as "stimuli[0].start_ms".
  const std::string& get_key() const { return key_; }

 private:
  std::string key_;
};

/// Returns the contents of a settings file, which is limited to 4 MiB.
std::string read_settings_file(const std::filesystem::path& file);

/// Parses TOML and merges it into `message`. Errors name `source_name`, the line and the key.
void read_toml(std::string_view text, const std::string& source_name, google::protobuf::Message& message);

/// Serialises `message` to TOML that round-trips through `read_toml`.
std::string to_toml(const google::protobuf::Message& message);

/// Applies "a.b=value", "list[0].b=value" or "list.0.b=value". The value is TOML, but strings may omit quotes
/// and lists may omit brackets. An index one past the end appends an entry. Returns the key in the format of
/// SettingError.
std::string apply_override(google::protobuf::Message& message, std::string_view assignment);

/// Sets absent settings to their defaults. Absent sub-messages are created as needed, unless they are a Vec3,
/// are in a oneof or are declared `optional`.
void apply_defaults(google::protobuf::Message& message);

/// Checks ranges, choices, lengths and groups; throws SettingError. `prefix` is the key of the message
/// itself.
void validate_settings(const google::protobuf::Message& message, const std::string& prefix = "");

/// Makes the relative path settings absolute, against `directory`.
void resolve_paths(google::protobuf::Message& message, const std::filesystem::path& directory);

/// Prefixes `error` with "source_name:line: ", using the line of `text` that holds its key or the enclosing
/// table.
InputError add_source_location(const SettingError& error, std::string_view text,
                               const std::string& source_name);

/// Returns Markdown tables of every setting under `message`.
std::string format_settings_reference(const google::protobuf::Descriptor& message);

}  // namespace gheart::settings
