#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace gheart::render {

/// Base class of the values stored in a Cache.
struct CacheEntry {
  virtual ~CacheEntry() = default;
  std::int64_t bytes = 0;
  /// The entry is evicted after being unused for this duration.
  std::chrono::seconds lifetime = std::chrono::hours(1);
  /// Unique identifier, for use in the keys of entries derived from this one.
  std::uint64_t serial = 0;
};

/// LRU cache with a byte budget. An entry expires with the source object that it was derived from.
class Cache {
 public:
  explicit Cache(std::int64_t budget_bytes) : budget_bytes_(budget_bytes) {}

  /// Returns the entry for (`key`, `source`), calling `make_value()` on a miss. `source` may be null.
  template <class T, class Factory>
  std::shared_ptr<T> get(const std::string& key, const std::shared_ptr<const void>& source,
                         Factory make_value) {
    if (auto cached = find(key, source)) return std::static_pointer_cast<T>(cached);
    std::shared_ptr<T> created = make_value();
    insert(key, source, created);
    return created;
  }

  /// Evicts expired entries, then least recently used ones until the budget is met. Entries in use are
  /// retained.
  void trim();
  std::int64_t get_byte_count() const;
  std::uint64_t allocate_serial() { return ++last_serial_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Key = std::pair<const void*, std::string>;
  struct Record {
    std::shared_ptr<CacheEntry> value;
    std::weak_ptr<const void> source;
    Clock::time_point last_used;
  };

  std::shared_ptr<CacheEntry> find(const std::string& key, const std::shared_ptr<const void>& source);
  void insert(const std::string& key, const std::shared_ptr<const void>& source,
              std::shared_ptr<CacheEntry> value);

  std::int64_t budget_bytes_;
  std::uint64_t last_serial_ = 0;
  std::map<Key, Record> entries_;
};

/// Concatenates the object representations of trivially copyable `values` into a cache key.
template <class... Trivial>
std::string make_key(const Trivial&... values) {
  std::string key;
  (key.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  return key;
}

}  // namespace gheart::render
