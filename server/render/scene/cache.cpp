#include "server/render/scene/cache.hpp"

namespace gheart::render {

std::shared_ptr<CacheEntry> Cache::find(const std::string& key, const std::shared_ptr<const void>& source) {
  const auto match = entries_.find({source.get(), key});
  // A new source may reuse the address of a destroyed one.
  if (match == entries_.end() || (source && match->second.source.expired())) return nullptr;
  match->second.last_used = Clock::now();
  return match->second.value;
}

void Cache::insert(const std::string& key, const std::shared_ptr<const void>& source,
                   std::shared_ptr<CacheEntry> value) {
  value->serial = allocate_serial();
  entries_[{source.get(), key}] = {std::move(value), source, Clock::now()};
}

void Cache::trim() {
  const Clock::time_point now = Clock::now();
  const auto is_unreferenced = [](const Record& entry) { return entry.value.use_count() == 1; };
  std::erase_if(entries_, [&](const auto& item) {
    const Record& entry = item.second;
    const bool is_orphaned = item.first.first != nullptr && entry.source.expired();
    return is_unreferenced(entry) && (is_orphaned || now - entry.last_used > entry.value->lifetime);
  });
  for (std::int64_t excess_bytes = get_byte_count() - budget_bytes_; excess_bytes > 0;) {
    auto oldest = entries_.end();
    for (auto item = entries_.begin(); item != entries_.end(); ++item)
      if (is_unreferenced(item->second) &&
          (oldest == entries_.end() || item->second.last_used < oldest->second.last_used))
        oldest = item;
    if (oldest == entries_.end()) return;
    excess_bytes -= oldest->second.value->bytes;
    entries_.erase(oldest);
  }
}

std::int64_t Cache::get_byte_count() const {
  std::int64_t sum = 0;
  for (const auto& item : entries_) sum += item.second.value->bytes;
  return sum;
}

}  // namespace gheart::render
