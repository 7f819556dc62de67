#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gheart/v1/scenario.pb.h"
#include "server/settings/settings.hpp"

namespace gheart::simulation {

/// Reads a scenario file, applies `overrides` ("key=value") and resolves the result. Relative paths become
/// absolute: those in the file against its directory, those in overrides against the working directory.
/// Errors name the file, line and key.
v1::Scenario load_scenario(const std::filesystem::path& file, const std::vector<std::string>& overrides = {});

/// As `load_scenario`, for in-memory text. Paths are left unchanged, and no file is opened.
v1::Scenario parse_scenario(std::string_view text, const std::string& source_name = "scenario",
                            const std::vector<std::string>& overrides = {});

/// Applies defaults, converts RAS to LPS and validates the scenario. Idempotent.
void resolve_settings(v1::Scenario& scenario);

/// Applies defaults to one event, whose positions are in LPS, and validates it. `key` names it in errors.
void resolve_settings(v1::Event& event, const std::string& key);

/// Prefixes an error raised while building the scenario of `file` with the file name and line.
InputError add_source_location(const settings::SettingError& error, const std::filesystem::path& file);

}  // namespace gheart::simulation
