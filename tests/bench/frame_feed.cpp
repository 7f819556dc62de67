// The server of tests/bench/clients.mjs: the real HTTP and gRPC transports over a fake session, which has a
// 12-lead ECG and resends one JPEG on each acknowledgement. A software renderer could not produce 1080p at
// this rate.
//
// bench_frame_feed RGB BYTES PAUSE_MS encodes the raw pixels in RGB like a streamed frame, padded to BYTES.
// It prints its link, then prints the acknowledged byte count for each line of standard input.
#include <atomic>
#include <cmath>
#include <deque>
#include <fstream>
#include <iostream>
#include <thread>

#include "server/service/auth/tokens.hpp"
#include "server/service/grpc/grpc_server.hpp"
#include "server/service/http/http_gateway.hpp"
#include "server/service/service_interface.hpp"
#include "server/service/streaming/frame_encoding.hpp"

namespace gheart::service {
namespace {

constexpr int kLastMs = 2000;
std::atomic<std::size_t> acknowledged_bytes = 0;

void fill_traces(const v1::TracesRequest& request, v1::Traces& traces) {
  for (int ms = 0; ms <= kLastMs; ++ms)
    if (ms > request.after_ms() && ms <= request.until_ms()) traces.add_time_ms(ms);
  for (int lead = 0; lead < 12; ++lead) {
    v1::Traces::Series& series = *traces.add_ecg();
    series.set_name("L" + std::to_string(lead));
    for (const double ms : traces.time_ms())
      series.add_values_mv(static_cast<float>(std::pow(std::sin(ms / 90 + lead), 9)));
  }
}

class FeedStream final : public ViewerStream {
 public:
  FeedStream(const std::string& jpeg, std::chrono::milliseconds pause, std::function<void()> notify)
      : jpeg_(jpeg), pause_(pause), notify_(std::move(notify)) {
    v1::Description& description = *outgoing_queue_.emplace_back().mutable_description();
    description.set_home_session("feed");
    description.set_comfortable_pixels(1920 * 1080);
    description.set_max_picture_side(4096);
  }

  void receive_message(const v1::ClientMessage& message) override {
    if (message.has_acknowledge()) {
      acknowledged_bytes += jpeg_.size();
      std::this_thread::sleep_for(pause_);
    }
    const std::scoped_lock lock(mutex_);
    if (message.has_join()) post_session_state();
    if (message.has_join() || message.has_acknowledge()) post_frame();
    if (message.has_request()) {
      v1::Reply& reply = *outgoing_queue_.emplace_back().mutable_reply();
      reply.set_id(message.request().id());
      fill_traces(message.request().traces(), *reply.mutable_traces());
    }
    notify_();
  }

  std::optional<v1::ServerMessage> take_next_message() override {
    const std::scoped_lock lock(mutex_);
    if (outgoing_queue_.empty()) return std::nullopt;
    v1::ServerMessage message = std::move(outgoing_queue_.front());
    outgoing_queue_.pop_front();
    return message;
  }

  bool is_ended() const override { return false; }

 private:
  void post_session_state() {
    outgoing_queue_.emplace_back().mutable_room()->mutable_session()->set_id("feed");
    outgoing_queue_.emplace_back().mutable_subject()->mutable_scene();
    v1::Status& status = *outgoing_queue_.emplace_back().mutable_status();
    status.set_phase(v1::Status::FINISHED);
    status.set_interval_ms(1);
    status.set_last_ms(kLastMs);
    outgoing_queue_.emplace_back().mutable_view_state()->mutable_playback()->set_playing(true);
  }

  void post_frame() {
    v1::Frame& frame = *outgoing_queue_.emplace_back().mutable_frame();
    frame.set_sequence(++sequence_);
    frame.set_time_ms((1001 + sequence_) % kLastMs);
    frame.set_jpeg(jpeg_);
    frame.mutable_size()->set_width(1920);
    frame.mutable_size()->set_height(1080);
  }

  const std::string& jpeg_;
  const std::chrono::milliseconds pause_;
  const std::function<void()> notify_;
  std::mutex mutex_;
  std::deque<v1::ServerMessage> outgoing_queue_;
  int sequence_ = 0;
};

struct FeedService final : ServiceInterface {
  Authenticator& get_authenticator() override { return authenticator; }
  std::unique_ptr<ViewerStream> open_stream(const AuthContext&, std::function<void()> notify) override {
    return std::make_unique<FeedStream>(jpeg, pause, std::move(notify));
  }
  void start_request(const AuthContext&, v1::Request, std::stop_token, ReplyCallback) override {
    throw std::logic_error("the benchmark clients send requests through the stream");
  }
  std::string format_metrics() const override { return {}; }

  const std::string token = generate_token();
  Authenticator authenticator{token};
  std::string jpeg;
  std::chrono::milliseconds pause{};
};

}  // namespace
}  // namespace gheart::service

int main(int argc, char** argv) {
  using namespace gheart;
  if (argc != 4) return 2;
  service::FeedService feed;
  std::ifstream file(argv[1], std::ios::binary);
  feed.jpeg = service::encode_frame({1920, 1080, {std::istreambuf_iterator<char>(file), {}}},
                                    service::kEncodingLevels[0]);
  feed.jpeg.resize(std::max(feed.jpeg.size(), std::stoul(argv[2])));
  feed.pause = std::chrono::milliseconds(std::stoi(argv[3]));
  service::GrpcServer grpc_server({}, feed);
  const service::HttpGateway http_gateway(
      {.adopt_grpc_connection = [&grpc_server](int descriptor) { grpc_server.adopt_connection(descriptor); }},
      feed);
  std::cout << "http://127.0.0.1:" << http_gateway.get_port() << "/#token=" << feed.token << '\n'
            << std::flush;
  for (std::string line; std::getline(std::cin, line);)
    std::cout << service::acknowledged_bytes << '\n' << std::flush;
}
