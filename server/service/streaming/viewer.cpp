#include "server/service/streaming/viewer.hpp"

#include <limits>
#include <utility>

namespace gheart::service {

void Viewer::enqueue_message(v1::ServerMessage message, std::size_t max_queue_size) {
  const std::scoped_lock lock(mutex_);
  if (!notify_ || outgoing_queue_.size() >= max_queue_size) return;
  outgoing_queue_.push_back(std::move(message));
  notify_();
}

void Viewer::send_message(v1::ServerMessage message) {
  enqueue_message(std::move(message), std::numeric_limits<std::size_t>::max());
}

void Viewer::send_error(const v1::Error& error) {
  constexpr std::size_t kMaxQueueSize = 32;
  v1::ServerMessage message;
  *message.mutable_error() = error;
  enqueue_message(std::move(message), kMaxQueueSize);
}

void Viewer::send_progress(double fraction) {
  v1::ServerMessage message;
  message.set_progress(static_cast<float>(fraction));
  enqueue_message(std::move(message), 1);
}

void Viewer::send_left(const v1::Error& reason) {
  v1::ServerMessage message;
  *message.mutable_left() = reason;
  send_message(std::move(message));
}

void Viewer::end_stream(const v1::Error& reason) {
  const std::scoped_lock lock(mutex_);
  if (!notify_) return;
  outgoing_queue_.clear();
  *outgoing_queue_.emplace_back().mutable_left() = reason;
  stop_source_.request_stop();
  std::exchange(notify_, nullptr)();
}

void Viewer::notify_transport() const {
  const std::scoped_lock lock(mutex_);
  if (notify_) notify_();
}

std::optional<v1::ServerMessage> Viewer::take_queued_message() {
  const std::scoped_lock lock(mutex_);
  if (outgoing_queue_.empty()) return std::nullopt;
  v1::ServerMessage message = std::move(outgoing_queue_.front());
  outgoing_queue_.pop_front();
  if (message.has_reply()) --pending_request_count_;
  return message;
}

bool Viewer::has_queued_message() const {
  const std::scoped_lock lock(mutex_);
  return !outgoing_queue_.empty();
}

bool Viewer::try_begin_request() {
  constexpr int kMaxPendingRequests = 16;
  const std::scoped_lock lock(mutex_);
  if (pending_request_count_ >= kMaxPendingRequests) return false;
  ++pending_request_count_;
  return true;
}

void Viewer::pause_updates() {
  const std::scoped_lock lock(mutex_);
  ++pause_count_;
}

void Viewer::resume_updates() {
  const std::scoped_lock lock(mutex_);
  if (--pause_count_ == 0 && notify_) notify_();
}

bool Viewer::are_updates_paused() const {
  const std::scoped_lock lock(mutex_);
  return pause_count_ > 0;
}

int Viewer::get_frames_in_flight() const {
  const std::scoped_lock lock(mutex_);
  return flow_control_.get_in_flight_count();
}

int Viewer::get_encoding_level_index() const {
  const std::scoped_lock lock(mutex_);
  return flow_control_.get_level_index();
}

std::uint64_t Viewer::record_frame_sent() {
  const std::scoped_lock lock(mutex_);
  return flow_control_.record_send(Clock::now());
}

void Viewer::acknowledge_frames(std::uint64_t sequence) {
  const std::scoped_lock lock(mutex_);
  flow_control_.acknowledge_frames(sequence, Clock::now());
}

}  // namespace gheart::service
