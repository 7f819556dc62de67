#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>

#include "gheart/v1/service.pb.h"

namespace gheart::service {

/// The replies to recent commands, so that a repeated command is applied only once. Thread-safe.
class IdempotencyCache {
 public:
  /// The first call with a `key` runs `execute`, which must not throw. Later calls wait for its reply.
  v1::Reply execute_once(const std::string& key, std::move_only_function<v1::Reply()> execute);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_future<v1::Reply>> replies_;
  std::deque<std::string> insertion_order_;
};

}  // namespace gheart::service
