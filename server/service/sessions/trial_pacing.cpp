#include "server/service/sessions/trial_pacing.hpp"

#include <cmath>

#include "kernels/core/error.hpp"
#include "server/service/display_labels.hpp"
#include "server/settings/vec3.hpp"

namespace gheart::service {
namespace {

void validate_trial_request(const v1::TryPacingRequest& request) {
  if (request.sites_mm_size() > 8) throw InputError("sites_mm: at most 8 sites are allowed");
  for (const v1::Vec3& site : request.sites_mm())
    if (!(std::abs(site.x()) + std::abs(site.y()) + std::abs(site.z()) < 1e6))
      throw InputError("sites_mm: must be finite, with |x| + |y| + |z| < 1e6");
  if (!(std::abs(request.delay_ms()) <= 100)) throw InputError("delay_ms: must be from -100 to 100");
}

}  // namespace

v1::TriedPacing TrialPacing::run_trial(const v1::TryPacingRequest& request, const v1::Scenario& scenario,
                                       std::vector<v1::Event> events,
                                       const simulation::SimulationOptions& options) {
  validate_trial_request(request);
  std::erase_if(events, [](const v1::Event& event) { return !event.has_region() && !event.has_drug(); });
  const bool ends_trial = request.sites_mm().empty() && !request.with_own_beat();
  const std::scoped_lock lock(solver_mutex_);
  if (ends_trial || events.size() != applied_event_count_) trials_.reset();
  v1::TriedPacing reply;
  if (ends_trial) {
    publish_result({}, nullptr);
    return reply;
  }
  if (!trials_) trials_ = std::make_unique<simulation::PacingTrialRunner>(scenario, events, options);
  applied_event_count_ = events.size();
  simulation::TrialBeat beat = trials_->run_trial({request.sites_mm().begin(), request.sites_mm().end()},
                                                  request.with_own_beat(), request.delay_ms());
  v1::PacingTrial& trial = *reply.mutable_trial();
  trial.mutable_sites_mm()->Add(beat.sites_mm.begin(), beat.sites_mm.end());
  if (beat.measurements.has_qrs_ms()) trial.set_qrs_ms(beat.measurements.qrs_ms());
  trial.set_total_activation_ms(beat.measurements.total_activation_ms());
  trial.set_activated_fraction(beat.measurements.activated_fraction());
  trial.set_summary(format_trial_summary(trial));
  if (!beat.traces.ecg().empty()) *reply.mutable_traces() = std::move(beat.traces);
  publish_result(trial, std::make_shared<const std::vector<float>>(std::move(beat.activation_ms)));
  return reply;
}

void TrialPacing::publish_result(const v1::PacingTrial& trial, render::SharedValues activation_ms) {
  const std::scoped_lock lock(result_mutex_);
  trial_ = trial;
  activation_ms_ = std::move(activation_ms);
  ++revision_;
}

std::uint64_t TrialPacing::get_revision() const {
  const std::scoped_lock lock(result_mutex_);
  return revision_;
}

void TrialPacing::apply_to_heart_state(scenes::HeartState& state) const {
  const std::scoped_lock lock(result_mutex_);
  if (activation_ms_) state.maps["activation"] = activation_ms_;
  for (const v1::Vec3& site : trial_.sites_mm()) state.probes_mm.emplace_back(to_point(site));
}

void TrialPacing::fill_status(v1::Status& status) const {
  const std::scoped_lock lock(result_mutex_);
  if (activation_ms_) *status.mutable_pacing_trial() = trial_;
}

}  // namespace gheart::service
