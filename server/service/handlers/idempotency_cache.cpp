#include "server/service/handlers/idempotency_cache.hpp"

namespace gheart::service {

v1::Reply IdempotencyCache::execute_once(const std::string& key,
                                         std::move_only_function<v1::Reply()> execute) {
  constexpr std::size_t kMaxEntries = 1024;
  std::promise<v1::Reply> promise;
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = replies_.try_emplace(key, promise.get_future());
  const std::shared_future<v1::Reply> reply = entry->second;
  if (is_new) insertion_order_.push_back(key);
  if (insertion_order_.size() > kMaxEntries) {
    replies_.erase(insertion_order_.front());
    insertion_order_.pop_front();
  }
  lock.unlock();
  if (is_new) promise.set_value(execute());
  return reply.get();
}

}  // namespace gheart::service
