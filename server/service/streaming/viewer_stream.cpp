#include "server/service/streaming/viewer_stream.hpp"

#include <algorithm>

#include "kernels/core/error.hpp"
#include "server/service/handlers/request_dispatcher.hpp"

namespace gheart::service {
namespace {

/// Token bucket for incoming messages.
constexpr double kMessagesPerSecond = 1000;
constexpr double kMaxMessageBurst = 5000;

class SessionViewerStream final : public ViewerStream {
 public:
  SessionViewerStream(RequestDispatcher& dispatcher, const AuthContext& auth, std::function<void()> notify)
      : dispatcher_(dispatcher),
        components_(dispatcher.get_components()),
        viewer_(std::make_shared<Viewer>(auth, std::move(notify))) {
    try {
      v1::ServerMessage greeting;
      *greeting.mutable_description() = dispatcher_.describe_server(auth);
      viewer_->send_message(std::move(greeting));
      components_.viewers.add_viewer(viewer_);
    } catch (const std::exception& failure) {
      viewer_->end_stream(to_error(failure));
    }
  }

  ~SessionViewerStream() override {
    viewer_->end_stream(to_error(make_cancelled_error()));
    leave_session();
    components_.viewers.remove_viewer(viewer_);
  }

  void receive_message(const v1::ClientMessage& message) override {
    const std::scoped_lock lock(mutex_);
    if (viewer_->is_ended()) return;
    if (!consume_rate_token() || (message.has_request() && !viewer_->try_begin_request())) {
      viewer_->end_stream(make_error(v1::Error::RESOURCE_EXHAUSTED,
                                     "The stream exceeded its message rate or pending request limit."));
      return leave_session();
    }
    try {
      handle_message(message);
    } catch (const std::exception& failure) {
      viewer_->send_error(to_error(failure));
    }
    components_.events.render.notify();
  }

  std::optional<v1::ServerMessage> take_next_message() override {
    const std::scoped_lock lock(mutex_);
    if (auto message = viewer_->take_queued_message()) return message;
    if (!group_ || viewer_->is_ended() || viewer_->are_updates_paused()) return std::nullopt;
    std::optional<v1::ServerMessage> message = group_->take_update(*viewer_);
    if (message && message->has_frame()) {
      ++components_.counters.sent_frames;
      components_.counters.sent_frame_bytes += message->frame().jpeg().size();
      components_.events.render.notify();
    }
    return message;
  }

  bool is_ended() const override { return viewer_->is_ended() && !viewer_->has_queued_message(); }

 private:
  bool consume_rate_token() {
    const Clock::time_point now = Clock::now();
    const double elapsed_s = to_seconds(now - std::exchange(last_message_time_, now));
    rate_tokens_ = std::min(kMaxMessageBurst, rate_tokens_ + kMessagesPerSecond * elapsed_s);
    return --rate_tokens_ >= 0;
  }

  void handle_message(const v1::ClientMessage& message) {
    using Message = v1::ClientMessage;
    switch (message.kind_case()) {
      case Message::kJoin:
        return join_session(message.join());
      case Message::kLeave:
        return leave_session();
      case Message::kAcknowledge:
        viewer_->acknowledge_frames(message.acknowledge());
        // A frame may have been waiting for the window to open.
        return viewer_->notify_transport();
      case Message::kRequest:
        return start_request(message.request());
      case Message::KIND_NOT_SET:
        throw InputError("ClientMessage.kind is unset or unknown, or the message is malformed");
      default:
        if (!group_) throw make_not_joined_error();
        group_->apply_message(*viewer_, message);
        if (message.has_give_control()) audit_action("give_control");
    }
  }

  void join_session(const v1::Join& join) {
    leave_session();
    try {
      std::shared_ptr<ViewerGroup> group =
          components_.sessions.get_viewer_group(viewer_->get_auth(), join.session());
      viewer_id_ = group->add_viewer(viewer_, join);
      group_ = std::move(group);
      audit_action("open");
      components_.events.lifecycle.notify();
    } catch (const std::exception& failure) {
      viewer_->send_left(to_error(failure));
    }
  }

  void leave_session() {
    if (!group_) return;
    std::exchange(group_, nullptr)->remove_viewer(*viewer_);
    viewer_id_.clear();
    components_.events.notify_all();
  }

  /// Writes the entry off the transport's thread. The viewer receives no session state until it is written.
  void audit_action(const std::string& action) {
    viewer_->pause_updates();
    components_.audit_log.append_entry_async(viewer_->get_auth(), action, group_->get_session_id(),
                                             [viewer = viewer_] { viewer->resume_updates(); });
  }

  void start_request(const v1::Request& request) {
    // An evicted viewer must not act under the id that its replacement now uses.
    const bool is_joined = group_ && group_->contains_viewer(*viewer_);
    dispatcher_.start_request(
        {.auth = viewer_->get_auth(),
         .viewer_id = is_joined ? viewer_id_ : "",
         .stop_token = viewer_->get_stop_token(),
         .on_progress = [viewer = viewer_](double fraction) { viewer->send_progress(fraction); }},
        request, [viewer = viewer_](v1::Reply reply) {
          v1::ServerMessage message;
          *message.mutable_reply() = std::move(reply);
          viewer->send_message(std::move(message));
        });
  }

  RequestDispatcher& dispatcher_;
  const ServiceComponents& components_;
  const std::shared_ptr<Viewer> viewer_;

  std::mutex mutex_;
  /// The group that was last joined, which may since have evicted the viewer.
  std::shared_ptr<ViewerGroup> group_;
  std::string viewer_id_;
  double rate_tokens_ = kMaxMessageBurst;
  Clock::time_point last_message_time_ = Clock::now();
};

}  // namespace

std::unique_ptr<ViewerStream> open_viewer_stream(RequestDispatcher& dispatcher, const AuthContext& auth,
                                                 std::function<void()> notify) {
  return std::make_unique<SessionViewerStream>(dispatcher, auth, std::move(notify));
}

}  // namespace gheart::service
