#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gheart/v1/run.pb.h"
#include "kernels/core/error.hpp"
#include "server/simulation/simulation.hpp"

/// The inputs of a run, in the form stored in its directory.
namespace gheart::recording {

/// A run cannot be resumed because its settings or input files have changed.
class ChangedInputsError : public InputError {
 public:
  using InputError::InputError;
};

/// Replaces every path setting in `message` with the result of `replace`.
void replace_paths(google::protobuf::Message& message,
                   const std::function<std::string(const std::string&)>& replace);
std::vector<std::string> list_setting_paths(google::protobuf::Message& message);

/// A scenario whose paths are relative to the run directory. It is self-contained and has no original file
/// names, which may identify a patient.
struct PortableScenario {
  v1::Scenario scenario;
  /// Contents of the small referenced files, keyed by their content-addressed path in the run.
  std::map<std::string, std::string> files;
};
PortableScenario make_portable(v1::Scenario scenario);

/// Throws ChangedInputsError, naming a setting, unless the two portable scenarios give the same result. They
/// may differ in name, duration, view and checkpoint intervals.
void require_same_inputs(const v1::Scenario& stored, const v1::Scenario& requested);

/// The checkpoint that a scenario starts from.
struct StartPoint {
  std::filesystem::path checkpoint;
  double time_ms = 0;
  /// Digests of the source run's inputs and of its anatomy alone.
  std::string digest;
  std::string anatomy_digest;
};
/// Throws SettingError if the run or checkpoint does not exist.
StartPoint find_start_point(const v1::Start& start);
/// Throws SettingError unless `scenario` with `model` can continue from `start`.
void validate_start_point(const v1::Scenario& scenario, const StartPoint& start, const anatomy::Model& model);

/// Returns a digest of all inputs that determine the run's result.
std::string compute_inputs_digest(const v1::RunManifest& manifest);

}  // namespace gheart::recording
