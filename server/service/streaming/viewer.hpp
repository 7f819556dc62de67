#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>

#include "server/service/auth/auth_context.hpp"
#include "server/service/streaming/frame_flow_control.hpp"

namespace gheart::service {

/// The session-independent state of one stream: its outgoing queue, pending requests and flow control.
/// Thread-safe; its mutex is last in the lock order.
class Viewer {
 public:
  /// `notify` is never called after `end_stream` returns.
  Viewer(AuthContext auth, std::function<void()> notify)
      : auth_(std::move(auth)), notify_(std::move(notify)) {}

  const AuthContext& get_auth() const { return auth_; }
  /// Stopped when the stream ends.
  std::stop_token get_stop_token() const { return stop_source_.get_token(); }
  bool is_ended() const { return stop_source_.stop_requested(); }

  /// Queued messages are never replaced by newer ones.
  void send_message(v1::ServerMessage message);
  /// Dropped if the queue is long.
  void send_error(const v1::Error& error);
  /// Dropped unless the queue is empty.
  void send_progress(double fraction);
  /// Reports that the viewer is no longer in a session.
  void send_left(const v1::Error& reason);
  /// Replaces the queue with a final `left` message, and cancels the viewer's requests.
  void end_stream(const v1::Error& reason);
  /// Signals the transport that the session state has changed.
  void notify_transport() const;

  std::optional<v1::ServerMessage> take_queued_message();
  bool has_queued_message() const;
  /// Counts a request as pending until its reply is taken. Returns false at the limit.
  bool try_begin_request();

  /// Session state is withheld from the viewer while `pause_updates` has been called more often than
  /// `resume_updates`.
  void pause_updates();
  void resume_updates();
  bool are_updates_paused() const;

  int get_frames_in_flight() const;
  int get_encoding_level_index() const;
  /// Returns the frame's sequence number.
  std::uint64_t record_frame_sent();
  void acknowledge_frames(std::uint64_t sequence);

 private:
  /// Enqueues `message` unless the queue already holds `max_queue_size` messages.
  void enqueue_message(v1::ServerMessage message, std::size_t max_queue_size);

  const AuthContext auth_;
  std::stop_source stop_source_;

  mutable std::mutex mutex_;
  /// Null once the stream has ended.
  std::function<void()> notify_;
  std::deque<v1::ServerMessage> outgoing_queue_;
  int pending_request_count_ = 0;
  int pause_count_ = 0;
  FrameFlowControl flow_control_;
};

}  // namespace gheart::service
