#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "gheart/v1/service.pb.h"
#include "server/scenes/heart_scenes.hpp"
#include "server/simulation/methods/eikonal/pacing_trials.hpp"

namespace gheart::service {

/// The current eikonal pacing trial of a session. Thread-safe; only `run_trial` blocks.
class TrialPacing {
 public:
  /// `events` are the events that the run has applied so far.
  v1::TriedPacing run_trial(const v1::TryPacingRequest& request, const v1::Scenario& scenario,
                            std::vector<v1::Event> events, const simulation::SimulationOptions& options);

  /// Incremented whenever a trial starts or ends.
  std::uint64_t get_revision() const;
  /// During a trial, these add its activation map and sites to `state`, and its measurements to `status`.
  void apply_to_heart_state(scenes::HeartState& state) const;
  void fill_status(v1::Status& status) const;

 private:
  void publish_result(const v1::PacingTrial& trial, render::SharedValues activation_ms);

  std::mutex solver_mutex_;
  std::unique_ptr<simulation::PacingTrialRunner> trials_;
  std::size_t applied_event_count_ = 0;

  mutable std::mutex result_mutex_;
  std::uint64_t revision_ = 0;
  v1::PacingTrial trial_;
  /// Null between trials.
  render::SharedValues activation_ms_;
};

}  // namespace gheart::service
