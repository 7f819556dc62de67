#include "server/service/transfers/download_store.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "kernels/core/error.hpp"
#include "server/service/rpc_error.hpp"

namespace gheart::service {
namespace {

constexpr std::size_t kDownloadChunkBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxPendingDownloadBytes = std::size_t{512} << 20;

std::string get_content_type(const std::filesystem::path& name) {
  const std::map<std::string, std::string> types{{".jpg", "image/jpeg"},
                                                 {".png", "image/png"},
                                                 {".gif", "image/gif"},
                                                 {".mp4", "video/mp4"},
                                                 {".csv", "text/csv"},
                                                 {".html", "text/html"},
                                                 {".toml", "application/toml"},
                                                 {".stl", "model/stl"},
                                                 {".obj", "model/obj"},
                                                 {".glb", "model/gltf-binary"},
                                                 {".gltf", "model/gltf+json"},
                                                 {".ply", "application/octet-stream"},
                                                 {".vtp", "application/octet-stream"}};
  return types.at(name.extension());
}

}  // namespace

v1::File DownloadStore::add_file(const AuthContext& auth, const std::string& session_id,
                                 const std::string& name, std::string bytes) {
  const std::scoped_lock lock(mutex_);
  std::size_t pending_bytes = bytes.size();
  for (const Download& other : downloads_) pending_bytes += other.bytes.size();
  if (bytes.size() > kDownloadChunkBytes && pending_bytes > kMaxPendingDownloadBytes)
    throw RpcError(v1::Error::RESOURCE_EXHAUSTED,
                   "Pending downloads would exceed 512 MiB; retry later or request a smaller file.");
  downloads_.push_front({generate_token(), auth.link_id, session_id, name, std::move(bytes), {}});
  return make_chunk(downloads_.begin(), 0);
}

v1::File DownloadStore::read_chunk(const AuthContext& auth, const v1::DownloadRequest& request) {
  const std::scoped_lock lock(mutex_);
  const auto download = std::ranges::find(downloads_, request.ticket(), &Download::ticket);
  if (download == downloads_.end() || download->link_id != auth.link_id)
    throw RpcError(v1::Error::NOT_FOUND,
                   "ticket: unknown, expired or already consumed; repeat the request that produced it");
  if (request.offset() > download->bytes.size())
    throw InputError(
        std::format("offset: {} exceeds the file size of {}", request.offset(), download->bytes.size()));
  return make_chunk(download, request.offset());
}

v1::File DownloadStore::make_chunk(std::list<Download>::iterator download, std::size_t offset) {
  v1::File file;
  file.set_name(download->name);
  file.set_content_type(get_content_type(download->name));
  file.set_size(download->bytes.size());
  file.set_data(download->bytes.substr(offset, kDownloadChunkBytes));
  download->last_access_time = Clock::now();
  if (offset + kDownloadChunkBytes < download->bytes.size()) {
    file.set_ticket(download->ticket);
  } else {
    downloads_.erase(download);
  }
  return file;
}

void DownloadStore::erase_session_files(const std::string& session_id) {
  const std::scoped_lock lock(mutex_);
  downloads_.remove_if([&](const Download& download) { return download.session_id == session_id; });
}

void DownloadStore::evict_expired() {
  const std::scoped_lock lock(mutex_);
  downloads_.remove_if([](const Download& download) {
    return Clock::now() - download.last_access_time > std::chrono::minutes(1);
  });
}

}  // namespace gheart::service
