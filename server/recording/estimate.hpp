#pragma once

#include <map>
#include <memory>
#include <string>

#include "server/recording/run.hpp"

namespace gheart::recording {

struct ResourceEstimate {
  double memory_bytes = 0;
  double disk_bytes = 0;
  /// The contributions to `disk_bytes` of the anatomy and of one checkpoint.
  double anatomy_bytes = 0;
  double checkpoint_bytes = 0;
  /// Stepping time for the whole duration, accurate to about a factor of two.
  double seconds = 0;
  std::string device;
};

/// Estimates the resources of runs on this machine. It briefly times the scenario's tissue at rest and fully
/// excited, and interpolates with a weight measured over one beat of a small block. The measurement takes a
/// few seconds and is cached per cell model, spacing and method.
class ResourceEstimator {
 public:
  explicit ResourceEstimator(RunOptions options) : options_(std::move(options)) {}

  /// Estimates a resolved `scenario` from `from_ms` to its end.
  ResourceEstimate estimate_resources(const v1::Scenario& scenario,
                                      const std::shared_ptr<const anatomy::Model>& model, double from_ms = 0);

 private:
  /// Costs in seconds per slot per simulated millisecond.
  struct SteppingCosts {
    double resting;
    double beating;
    std::string device;
    double state_bytes_per_slot;
    /// Per slot. Significant only for eikonal runs, which are short.
    double setup_seconds = 0;
  };
  SteppingCosts measure_stepping_costs(const v1::Scenario& scenario,
                                       const std::shared_ptr<const anatomy::Model>& model) const;

  RunOptions options_;
  std::map<std::string, SteppingCosts> costs_by_method_;
  /// Keyed by anatomy fingerprint.
  std::map<std::string, double> anatomy_bytes_;
};

}  // namespace gheart::recording
