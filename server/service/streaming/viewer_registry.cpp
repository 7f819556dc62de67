#include "server/service/streaming/viewer_registry.hpp"

#include <format>

namespace gheart::service {

void ViewerRegistry::add_viewer(std::shared_ptr<Viewer> viewer) {
  const std::scoped_lock lock(mutex_);
  if (is_shutting_down_) throw make_shutdown_error();
  if (std::ssize(viewers_) >= max_viewers_)
    throw RpcError(v1::Error::RESOURCE_EXHAUSTED,
                   std::format("The limit of {} viewers is reached; retry later.", max_viewers_));
  viewers_.push_back(std::move(viewer));
}

void ViewerRegistry::remove_viewer(const std::shared_ptr<Viewer>& viewer) {
  const std::scoped_lock lock(mutex_);
  std::erase(viewers_, viewer);
}

std::size_t ViewerRegistry::get_viewer_count() const {
  const std::scoped_lock lock(mutex_);
  return viewers_.size();
}

void ViewerRegistry::end_unauthorised_streams(const Authenticator& authenticator) {
  const std::scoped_lock lock(mutex_);
  for (const auto& viewer : viewers_)
    if (!authenticator.is_valid(viewer->get_auth())) viewer->end_stream(to_error(make_invalid_link_error()));
}

void ViewerRegistry::begin_shutdown() {
  const std::scoped_lock lock(mutex_);
  is_shutting_down_ = true;
  for (const auto& viewer : viewers_) viewer->end_stream(to_error(make_shutdown_error()));
}

}  // namespace gheart::service
