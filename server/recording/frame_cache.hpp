#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "server/recording/reader.hpp"

namespace gheart::recording {

/// Thread-safe LRU cache of decoded frames for playback, with a prefetch thread. Several playheads may share
/// it.
class FrameCache {
 public:
  /// The most recent frame is retained even if it exceeds `capacity_bytes`.
  explicit FrameCache(std::shared_ptr<const RunReader> reader, std::int64_t capacity_bytes = 128 << 20);

  /// Returns a frame, and prefetches the following frames at `stride`, wrapping at the ends of the run. A
  /// negative `stride` plays backwards, and 0 disables prefetching. Throws CorruptFileError only for the
  /// requested frame.
  std::shared_ptr<const simulation::Snapshot> get_frame(std::int64_t frame_index, std::int64_t stride = 1);

  bool is_cached(std::int64_t frame_index) const;
  std::int64_t get_cached_bytes() const;

 private:
  using Entry = std::pair<std::int64_t, std::shared_ptr<const simulation::Snapshot>>;

  std::shared_ptr<const simulation::Snapshot> load_frame(std::int64_t frame_index,
                                                         std::unique_lock<std::mutex>& lock);
  void run_prefetch_loop(const std::stop_token& stop);

  std::shared_ptr<const RunReader> reader_;
  std::int64_t frame_bytes_;
  std::int64_t capacity_frames_;
  mutable std::mutex mutex_;
  std::condition_variable_any state_changed_;
  /// Most recently used first.
  std::list<Entry> entries_;
  std::list<std::int64_t> loading_indices_;
  std::deque<std::int64_t> prefetch_queue_;
  std::jthread thread_;
};

}  // namespace gheart::recording
