#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>

namespace gheart {

/// Bounded, thread-safe cache of a pure function. All entries are evicted when it reaches capacity.
template <class Key, class Value>
class MemoizationCache {
 public:
  explicit MemoizationCache(std::size_t capacity) : capacity_(capacity) {}

  template <class Compute>
  Value get_or_compute(const Key& key, const Compute& compute) {
    if (auto cached = find_value(key)) return *cached;
    Value value = compute();
    const std::scoped_lock lock(mutex_);
    if (values_.size() >= capacity_) values_.clear();
    values_.emplace(key, value);
    return value;
  }

 private:
  std::optional<Value> find_value(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto entry = values_.find(key);
    return entry == values_.end() ? std::nullopt : std::optional(entry->second);
  }

  std::size_t capacity_;
  std::mutex mutex_;
  std::map<Key, Value> values_;
};

}  // namespace gheart
