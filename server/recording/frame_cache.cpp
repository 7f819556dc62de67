#include "server/recording/frame_cache.hpp"

#include <algorithm>

namespace gheart::recording {

FrameCache::FrameCache(std::shared_ptr<const RunReader> reader, std::int64_t capacity_bytes)
    : reader_(std::move(reader)),
      frame_bytes_(reader_->get_grid()->get_slot_count() * std::int64_t{sizeof(float)} *
                   (1 + reader_->get_scenario().record().states_size())),
      // Above 1024 entries, the linear search would cost more than decoding a small frame.
      capacity_frames_(std::clamp<std::int64_t>(capacity_bytes / frame_bytes_, 1, 1024)),
      thread_([this](const std::stop_token& stop) { run_prefetch_loop(stop); }) {}

std::shared_ptr<const simulation::Snapshot> FrameCache::get_frame(std::int64_t frame_index,
                                                                  std::int64_t stride) {
  constexpr std::int64_t kMaxPrefetchCount = 4;
  const FrameRange frames = reader_->get_frame_range();
  std::unique_lock lock(mutex_);
  if (stride != 0 && !frames.empty()) {
    prefetch_queue_.clear();
    const std::int64_t frame_count = frames.get_frame_count();
    for (std::int64_t distance = 1; distance <= std::min(kMaxPrefetchCount, capacity_frames_ / 2);
         ++distance) {
      const std::int64_t offset =
          (frame_index - frames.first + distance * (stride % frame_count)) % frame_count;
      prefetch_queue_.push_back(frames.first + (offset + frame_count) % frame_count);
    }
    state_changed_.notify_all();
  }
  return load_frame(frame_index, lock);
}

std::shared_ptr<const simulation::Snapshot> FrameCache::load_frame(std::int64_t frame_index,
                                                                   std::unique_lock<std::mutex>& lock) {
  state_changed_.wait(
      lock, [&] { return std::ranges::find(loading_indices_, frame_index) == loading_indices_.end(); });
  if (const auto entry = std::ranges::find(entries_, frame_index, &Entry::first); entry != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->second;
  }
  const auto loading_entry = loading_indices_.insert(loading_indices_.end(), frame_index);
  lock.unlock();
  std::shared_ptr<const simulation::Snapshot> snapshot;
  std::exception_ptr failure;
  try {
    snapshot = reader_->read_frame_snapshot(frame_index);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  loading_indices_.erase(loading_entry);
  state_changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
  entries_.emplace_front(frame_index, snapshot);
  if (std::ssize(entries_) > capacity_frames_) entries_.pop_back();
  return snapshot;
}

void FrameCache::run_prefetch_loop(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (state_changed_.wait(lock, stop, [&] { return !prefetch_queue_.empty(); }) &&
         !stop.stop_requested()) {
    const std::int64_t frame_index = prefetch_queue_.front();
    prefetch_queue_.pop_front();
    try {
      load_frame(frame_index, lock);
    } catch (const std::exception&) {
      // Ignored: the error is raised again when the frame is requested.
    }
  }
}

bool FrameCache::is_cached(std::int64_t frame_index) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::find(entries_, frame_index, &Entry::first) != entries_.end();
}

std::int64_t FrameCache::get_cached_bytes() const {
  const std::scoped_lock lock(mutex_);
  return std::ssize(entries_) * frame_bytes_;
}

}  // namespace gheart::recording
