#pragma once

#include <condition_variable>
#include <cstring>
#include <deque>
#include <print>
#include <thread>

#include "kernels/distributed/rank_group.hpp"

namespace gheart::testing {

/// Emulates MPI ranks with threads of this process. Asynchronous transfers are deferred until
/// `wait_for_transfers`, to detect premature use of a buffer.
class ThreadRankGroup {
 public:
  explicit ThreadRankGroup(int size) {
    for (int rank = 0; rank < size; ++rank) communicators_.emplace_back(*this, rank, size);
    for (int rank = 1; rank < size; ++rank)
      worker_threads_.emplace_back([this, rank] { RankGroup::run_worker_loop(communicators_[rank]); });
    rank_group_.emplace(communicators_[0]);
  }

  RankGroup& get_rank_group() { return *rank_group_; }

 private:
  /// Source rank, destination rank, and whether the channel carries asynchronous transfers.
  using ChannelKey = std::tuple<int, int, bool>;

  void push_message(ChannelKey channel, std::string_view bytes) {
    const std::scoped_lock lock(mutex_);
    queues_[channel].emplace_back(bytes);
    message_available_.notify_all();
  }
  std::string pop_message(ChannelKey channel) {
    std::unique_lock lock(mutex_);
    std::deque<std::string>& queue = queues_[channel];
    message_available_.wait(lock, [&] { return !queue.empty(); });
    std::string bytes = std::move(queue.front());
    queue.pop_front();
    return bytes;
  }

  class ThreadCommunicator final : public Communicator {
   public:
    ThreadCommunicator(ThreadRankGroup& group, int rank, int size)
        : group_(group), rank_(rank), size_(size) {}

    int get_rank() const override { return rank_; }
    int size() const override { return size_; }
    void send(int destination_rank, std::string_view message) override {
      group_.push_message({rank_, destination_rank, false}, message);
    }
    std::string receive(int source_rank) override { return group_.pop_message({source_rank, rank_, false}); }
    bool is_cuda_aware() const override { return false; }
    void start_send(int destination_rank, std::span<const std::byte> bytes) override {
      pending_sends_.emplace_back(destination_rank, bytes);
    }
    void start_receive(int source_rank, std::span<std::byte> buffer) override {
      pending_receives_.emplace_back(source_rank, buffer);
    }
    void poll_transfers() override {}
    void wait_for_transfers() override {
      for (const auto& [destination_rank, bytes] : pending_sends_)
        group_.push_message({rank_, destination_rank, true},
                            {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      for (const auto& [source_rank, buffer] : pending_receives_) {
        const std::string bytes = group_.pop_message({source_rank, rank_, true});
        if (bytes.size() > buffer.size()) abort("the transfer size exceeds the receive buffer size");
        std::memcpy(buffer.data(), bytes.data(), bytes.size());
      }
      pending_sends_.clear();
      pending_receives_.clear();
    }
    [[noreturn]] void abort(const std::string& reason) override {
      std::println(stderr, "rank {}: {}", rank_, reason);
      std::abort();
    }

   private:
    ThreadRankGroup& group_;
    int rank_, size_;
    std::vector<std::pair<int, std::span<const std::byte>>> pending_sends_;
    std::vector<std::pair<int, std::span<std::byte>>> pending_receives_;
  };

  std::mutex mutex_;
  std::condition_variable message_available_;
  std::map<ChannelKey, std::deque<std::string>> queues_;
  std::deque<ThreadCommunicator> communicators_;
  std::vector<std::jthread> worker_threads_;
  std::optional<RankGroup> rank_group_;
};

}  // namespace gheart::testing
