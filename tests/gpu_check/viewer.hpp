#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string_view>
#include <thread>

#include "client/cpp/client.hpp"
#include "tests/gpu_check/checks.hpp"

namespace gheart::gpu_check {

/// The latest messages of a stream.
struct ViewerState {
  std::optional<v1::Subject> subject;
  v1::Status status;
  v1::Frame frame;
  std::int64_t frame_count = 0;
};

/// A connection to the home session that acknowledges every frame on a thread of its own.
class Viewer {
 public:
  Viewer(const SessionOptions& options, const v1::PictureSize& size);
  ~Viewer();

  const client::Client& get_client() const { return client_; }
  void send_message(const v1::ClientMessage& message);

  /// Both throw if the stream has reported an error or the session has failed. `wait_until` also throws on
  /// timeout, with `description` in the message.
  ViewerState get_state();
  ViewerState wait_until(std::string_view description,
                         const std::function<bool(const ViewerState&)>& predicate);

  /// Waits for the first frame. Throws if `expects_gpu` is set and the solver or renderer is on the CPU.
  void wait_until_ready();
  ViewerState wait_until_time(double time_ms);
  /// Returns once a pause has taken effect. A `pace_ms_per_s` of 0 is unlimited.
  v1::Status set_running(bool is_running, double pace_ms_per_s = 0);

 private:
  void read_messages();

  bool expects_gpu_;
  client::Client client_;
  std::unique_ptr<client::Watch> watch_;
  std::mutex mutex_;
  std::condition_variable state_changed_;
  ViewerState state_;
  std::string error_;
  std::jthread reader_;
};

v1::PictureSize make_image_size(int width, int height);

}  // namespace gheart::gpu_check
