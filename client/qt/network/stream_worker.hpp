#pragma once

#include <QElapsedTimer>
#include <QImage>
#include <QObject>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "gheart/v1/service.pb.h"

namespace gheart::viewer {

/// Constructor arguments of gheart::client::Client.
struct Endpoint {
  std::string target;
  std::string token;
  std::optional<std::string> trusted_pem;
};

/// A server message. For a frame, the JPEG is decoded into `image` and removed from `message`.
struct ReceivedMessage {
  v1::ServerMessage message;
  QImage image;
  QElapsedTimer receipt_timer;
};

/// One gRPC stream with a reader thread, which also decodes frames, and a writer thread, so that the owner
/// never blocks on the network. Signals are emitted in the owner's thread, and never after destruction.
class StreamWorker : public QObject {
  Q_OBJECT
 public:
  explicit StreamWorker(const Endpoint& endpoint);

  void send(v1::ClientMessage message);

 Q_SIGNALS:
  void received(const gheart::viewer::ReceivedMessage& incoming);
  void stream_failed(gheart::v1::Error::Code code, const QString& error_message);

 private:
  void run_stream_loop(const std::stop_token& stop, const Endpoint& endpoint);
  std::optional<v1::ClientMessage> wait_for_outgoing_message(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any message_queued_;
  std::deque<v1::ClientMessage> outgoing_queue_;
  std::jthread reader_thread_;
};

}  // namespace gheart::viewer
