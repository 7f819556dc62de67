#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace gheart {

/// Point-to-point communication between the ranks of a job. Not thread-safe.
///
/// Between two ranks, messages arrive in order, and so do transfers; messages and transfers use separate
/// channels. The loss of a rank aborts the job, so no method reports failure.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int get_rank() const = 0;
  virtual int size() const = 0;

  /// Sends or receives a complete message. Both calls may block.
  virtual void send(int destination_rank, std::string_view message) = 0;
  virtual std::string receive(int source_rank) = 0;

  /// Returns whether transfer buffers may be in GPU memory.
  virtual bool is_cuda_aware() const = 0;
  /// Starts a non-blocking transfer. A transfer shorter than the receive buffer leaves the remainder
  /// unchanged.
  virtual void start_send(int destination_rank, std::span<const std::byte> bytes) = 0;
  virtual void start_receive(int source_rank, std::span<std::byte> buffer) = 0;
  /// `poll_transfers` progresses the pending transfers without blocking; `wait_for_transfers` blocks until
  /// all complete.
  virtual void poll_transfers() = 0;
  virtual void wait_for_transfers() = 0;

  /// Terminates all ranks immediately. Use after a failure that would deadlock the other ranks.
  [[noreturn]] virtual void abort(const std::string& reason) = 0;
};

}  // namespace gheart
