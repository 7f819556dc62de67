#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "gheart/v1/service.pb.h"

namespace gheart::client {

/// The server refused a call, or could not be reached.
class CallError : public std::runtime_error {
 public:
  CallError(v1::Error::Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  v1::Error::Code code() const { return code_; }

 private:
  v1::Error::Code code_;
};

/// An open stream. One thread may read while others send. Destroying it leaves the session.
class Watch {
 public:
  virtual ~Watch() = default;
  /// Returns false once the stream has ended.
  virtual bool send(const v1::ClientMessage& message) = 0;
  /// Waits for the next message. Gives nothing after `cancel`; throws CallError if the stream broke.
  virtual std::optional<v1::ServerMessage> read() = 0;
  /// Ends the stream, and frees a thread that waits in `read`.
  virtual void cancel() = 0;

  /// Says that a frame has been shown, which lets the server send another.
  bool acknowledge(const v1::Frame& frame);
};

/// A G-Heart server, over gRPC. Any thread may use it.
class Client {
 public:
  /// `target` is "host:port", or "host:port/path" behind a proxy that serves the calls under that path. With
  /// `trusted_pem` the link uses TLS, and trusts those certificates, or the system's if it is empty. Nothing
  /// is sent until the first call.
  Client(const std::string& target, const std::string& token,
         const std::optional<std::string>& trusted_pem = std::nullopt);
  ~Client();

  /// A stream that has joined no session. It returns at once: the first `send` connects, and can be
  /// cancelled.
  std::unique_ptr<Watch> open() const;
  std::unique_ptr<Watch> watch(const v1::Join& join) const;

  /// Makes the call of service.proto that takes this request, and waits for its answer. Throws CallError.
  template <class Reply>
  Reply call(const google::protobuf::Message& request) const {
    Reply reply;
    call(request, reply);
    return reply;
  }
  void call(const google::protobuf::Message& request, google::protobuf::Message& reply) const;

  /// The whole of a file whose first piece Draw or Export gave.
  std::string download(v1::File file) const;
  /// Sends a file in pieces. `extension` is such as ".nii.gz".
  v1::Uploaded upload(std::string_view bytes, const std::string& extension) const;

 private:
  struct Channel;
  std::unique_ptr<Channel> channel_;
};

}  // namespace gheart::client
