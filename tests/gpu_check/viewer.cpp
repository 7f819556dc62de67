#include "tests/gpu_check/viewer.hpp"

namespace gheart::gpu_check {

Viewer::Viewer(const SessionOptions& options, const v1::PictureSize& size)
    : expects_gpu_(options.expects_gpu), client_(options.target, options.token) {
  v1::Join join;
  *join.mutable_size() = size;
  watch_ = client_.watch(join);
  reader_ = std::jthread([this] { read_messages(); });
}

Viewer::~Viewer() { watch_->cancel(); }

void Viewer::read_messages() {
  try {
    while (auto message = watch_->read()) {
      require(!message->has_error(), "the stream reported: {}", message->error().message());
      require(!message->has_left(), "the session closed: {}", message->left().message());
      require(message->status().phase() != v1::Status::FAILED, "the session failed: {}",
              message->status().detail());
      if (message->has_frame()) watch_->acknowledge(message->frame());
      const std::scoped_lock lock(mutex_);
      if (message->has_subject()) state_.subject = message->subject();
      if (message->has_status()) state_.status = message->status();
      if (message->has_frame()) {
        state_.frame = std::move(*message->mutable_frame());
        ++state_.frame_count;
      }
      state_changed_.notify_all();
    }
  } catch (const std::exception& error) {
    const std::scoped_lock lock(mutex_);
    error_ = error.what();
    state_changed_.notify_all();
  }
}

void Viewer::send_message(const v1::ClientMessage& message) {
  require(watch_->send(message), "the stream has ended");
}

ViewerState Viewer::get_state() {
  return wait_until("", [](const ViewerState&) { return true; });
}

ViewerState Viewer::wait_until(std::string_view description,
                               const std::function<bool(const ViewerState&)>& predicate) {
  const std::chrono::seconds timeout(expects_gpu_ ? 45 : 240);
  std::unique_lock lock(mutex_);
  const bool is_satisfied =
      state_changed_.wait_for(lock, timeout, [&] { return !error_.empty() || predicate(state_); });
  require(error_.empty(), "{}", error_);
  require(is_satisfied, "timeout after {} s waiting for {}; frame_count = {}, status = {}", timeout.count(),
          description, state_.frame_count, state_.status.ShortDebugString().substr(0, 300));
  return state_;
}

void Viewer::wait_until_ready() {
  const std::string summary = wait_until("the first frame", [](const ViewerState& state) {
                                return state.subject && state.frame_count > 0;
                              }).subject->summary();
  const std::string renderer = client_.call<v1::Description>(v1::DescribeRequest()).renderer();
  std::println("Solver: {}. Renderer: {}.", summary, renderer);
  std::fflush(stdout);
  require(!expects_gpu_ || summary.ends_with("on the GPU"), "the solver is not on the GPU: {}", summary);
  require(!expects_gpu_ || !renderer.contains("on the CPU"), "the renderer is not on the GPU: {}", renderer);
}

ViewerState Viewer::wait_until_time(double time_ms) {
  return wait_until(std::format("last_ms >= {}", time_ms),
                    [=](const ViewerState& state) { return state.status.last_ms() >= time_ms; });
}

v1::Status Viewer::set_running(bool is_running, double pace_ms_per_s) {
  v1::DriveRequest request;
  request.set_running(is_running);
  request.set_pace_ms_per_s(pace_ms_per_s);
  return client_.call<v1::Status>(request);
}

v1::PictureSize make_image_size(int width, int height) {
  v1::PictureSize size;
  size.set_width(width);
  size.set_height(height);
  return size;
}

}  // namespace gheart::gpu_check
