#include "server/service/display_labels.hpp"

#include <cmath>
#include <format>

namespace gheart::service {

std::string format_phase_label(v1::Status::Phase phase) {
  switch (phase) {
    case v1::Status::PREPARING:
      return "Preparing";
    case v1::Status::QUEUED:
      return "Queued";
    case v1::Status::RUNNING:
      return "Running";
    case v1::Status::FINISHED:
      return "Finished";
    case v1::Status::FAILED:
      return "Failed";
    default:
      return "Paused";
  }
}

std::string format_state_label(const v1::SessionEntry& entry) {
  if (entry.kind() == v1::SessionEntry::LIVE) return format_phase_label(entry.phase());
  return entry.kind() == v1::SessionEntry::IMAGE ? "Image" : "Recording";
}

std::string format_trial_summary(const v1::PacingTrial& trial) {
  return std::format("{}{}% active after {} ms",
                     trial.has_qrs_ms() ? std::format("QRS {} ms · ", std::lround(trial.qrs_ms())) : "",
                     std::lround(100 * trial.activated_fraction()), std::lround(trial.total_activation_ms()));
}

}  // namespace gheart::service
