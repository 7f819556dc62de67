#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gheart/v1/store.pb.h"
#include "server/service/options.hpp"

namespace gheart::service {

/// The session specified on the command line.
struct DefaultSessionConfig {
  v1::SessionRecord record;
  /// A hash of the inputs, by which a restarted server finds and resumes the session.
  std::string input_hash;
  bool is_from_scenario = false;
};

/// `input` is a scenario, a run directory, a heart, a plain image, or empty for the built-in heart.
/// `overrides` are "key=value" strings. With `as_image`, a label image is displayed and not simulated. Throws
/// InputError.
DefaultSessionConfig make_default_session_config(const std::filesystem::path& input,
                                                 const std::vector<std::string>& overrides, bool as_image,
                                                 const ServiceOptions& options);

}  // namespace gheart::service
