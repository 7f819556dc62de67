#pragma once

#include <string>
#include <vector>

#include "gheart/v1/scenario.pb.h"
#include "gheart/v1/service.pb.h"
#include "server/service/options.hpp"

namespace gheart::service {

/// The maximum scenario duration, which denotes a run with no end time.
inline constexpr double kUnlimitedDurationMs = 1e7;

struct PathSetting {
  std::string key;
  std::filesystem::path path;
};

/// Lists the settings of `message` that name a file. `prefix` is prepended to their keys.
std::vector<PathSetting> list_path_settings(const google::protobuf::Message& message,
                                            const std::string& prefix = "");

/// Throws SettingError if any setting of `message` names a file, which remote users may not do.
void reject_path_settings(const google::protobuf::Message& message, const std::string& prefix = "");

/// Returns a spacing at which a wave crosses a human heart in about 10 s of wall time on this machine.
double choose_default_spacing_mm(const ServiceOptions& options);

/// Returns overrides for the settings that `toml` omits: an unlimited duration and, for a heart, a default
/// spacing.
std::vector<std::string> make_serving_overrides(const std::string& toml, const std::string& source,
                                                const ServiceOptions& options);

/// Parses and resolves a remote user's scenario. A non-empty `upload` becomes `anatomy.file`.
v1::Scenario parse_remote_scenario(const std::string& toml, const std::filesystem::path& upload,
                                   bool open_ended, const ServiceOptions& options);

/// Returns the scenario's name, or a generic name for its anatomy.
std::string make_session_name(const v1::Scenario& scenario);

/// The scenarios in examples/ that reference no file.
const std::vector<v1::Description::Example>& get_examples();

}  // namespace gheart::service
