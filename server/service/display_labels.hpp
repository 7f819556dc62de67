#pragma once

#include <string>

#include "gheart/v1/session.pb.h"

namespace gheart::service {

/// Returns Status.phase_label. CLOSED is displayed as "Paused", since joining reopens the session.
std::string format_phase_label(v1::Status::Phase phase);
/// Returns SessionEntry.state_label for `entry.kind` and `entry.phase`.
std::string format_state_label(const v1::SessionEntry& entry);
/// Returns PacingTrial.summary for the measurements in `trial`.
std::string format_trial_summary(const v1::PacingTrial& trial);

}  // namespace gheart::service
