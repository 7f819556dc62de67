#include "client/qt/network/stream_worker.hpp"

#include "client/cpp/client.hpp"

namespace gheart::viewer {

StreamWorker::StreamWorker(const Endpoint& endpoint) {
  // The stream does not reach the server until its first message is sent.
  outgoing_queue_.emplace_back().mutable_leave();
  reader_thread_ =
      std::jthread([this, endpoint](const std::stop_token& stop) { run_stream_loop(stop, endpoint); });
}

void StreamWorker::send(v1::ClientMessage message) {
  const std::scoped_lock lock(mutex_);
  if (!outgoing_queue_.empty() && outgoing_queue_.back().look().has_camera() && message.has_look())
    outgoing_queue_.pop_back();
  outgoing_queue_.push_back(std::move(message));
  message_queued_.notify_one();
}

std::optional<v1::ClientMessage> StreamWorker::wait_for_outgoing_message(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!message_queued_.wait(lock, stop, [this] { return !outgoing_queue_.empty(); })) return std::nullopt;
  v1::ClientMessage message = std::move(outgoing_queue_.front());
  outgoing_queue_.pop_front();
  return message;
}

void StreamWorker::run_stream_loop(const std::stop_token& stop, const Endpoint& endpoint) {
  const client::Client client(endpoint.target, endpoint.token, endpoint.trusted_pem);
  const auto watch = client.open();
  const std::stop_callback cancel_on_stop(stop, [&] { watch->cancel(); });
  const std::jthread writer_thread([&](const std::stop_token& writer_stop) {
    while (const auto message = wait_for_outgoing_message(writer_stop)) watch->send(*message);
  });
  client::CallError stream_error(v1::Error::UNAVAILABLE, "The server closed the connection.");
  try {
    while (auto message = watch->read()) {
      const auto incoming = std::make_shared<ReceivedMessage>(ReceivedMessage{std::move(*message), {}, {}});
      incoming->receipt_timer.start();
      if (incoming->message.has_frame()) {
        incoming->image = QImage::fromData(QByteArrayView(incoming->message.frame().jpeg()), "JPEG");
        std::string().swap(*incoming->message.mutable_frame()->mutable_jpeg());
      }
      QMetaObject::invokeMethod(this, [this, incoming] { Q_EMIT received(*incoming); }, Qt::QueuedConnection);
    }
  } catch (const client::CallError& error) {
    stream_error = error;
  }
  QMetaObject::invokeMethod(
      this, [this, stream_error] { Q_EMIT stream_failed(stream_error.code(), stream_error.what()); },
      Qt::QueuedConnection);
}

}  // namespace gheart::viewer
