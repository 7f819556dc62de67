#include "server/service/transfers/upload_store.hpp"

#include <algorithm>
#include <climits>
#include <format>
#include <fstream>

#include "kernels/core/error.hpp"
#include "server/service/rpc_error.hpp"

namespace gheart::service {
namespace {

constexpr std::size_t kMaxUploads = 8;
constexpr int kMaxUploadFiles = 20'000;
constexpr char kDiskFullMessage[] = "The server's disk is full.";

/// Only checks that the name stays within the upload directory; the reader detects the format.
std::string get_upload_file_name(const v1::UploadRequest& chunk) {
  const std::string name = chunk.name().empty() ? "upload" + chunk.extension() : chunk.name();
  if (name.size() > NAME_MAX || name == "." || name == ".." ||
      name.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
    throw InputError("name: must contain no directory and be at most 255 bytes long");
  return name;
}

}  // namespace

UploadStore::UploadStore(const ServiceOptions& options)
    : options_(options), directory_(options.data_directory / "incoming-uploads") {
  create_private_directory(directory_);
  for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
    if (!entry.is_directory() || entry.is_symlink()) continue;
    if (const auto orphan = LockedDirectory::try_lock(entry.path())) orphan->set_temporary(true);
  }
}

v1::Uploaded UploadStore::receive_chunk(const v1::UploadRequest& chunk) {
  // The upload is removed from the map while in use, so an exception discards it and concurrent chunks cannot
  // access it.
  const std::shared_ptr<Upload> upload =
      chunk.upload().empty() ? create_upload() : acquire_upload(chunk.upload(), false);
  write_chunk(chunk, *upload);
  upload->files.input = upload->file_count == 1 ? upload->current_file : upload->files.directory;
  v1::Uploaded reply = chunk.last() ? describe_upload(upload->files, options_) : v1::Uploaded();
  reply.set_upload(upload->directory->get_path().filename());
  upload->is_complete = chunk.last();
  upload->last_access_time = Clock::now();
  const std::scoped_lock lock(mutex_);
  uploads_[reply.upload()] = upload;
  return reply;
}

void UploadStore::write_chunk(const v1::UploadRequest& chunk, Upload& upload) const {
  const bool continues_file = chunk.name().empty() && upload.file_count > 0;
  const std::filesystem::path file =
      continues_file ? upload.current_file : upload.files.directory / get_upload_file_name(chunk);
  if (file != upload.current_file) {
    if (std::filesystem::exists(file)) throw InputError("name: two files of the upload have the same name");
    if (++upload.file_count > kMaxUploadFiles)
      throw InputError(std::format("an upload is limited to {} files", kMaxUploadFiles));
    if (!upload.current_file.empty())
      upload.previous_file_bytes += std::filesystem::file_size(upload.current_file);
    upload.current_file = file;
    if (!std::ofstream(file)) throw RpcError(v1::Error::RESOURCE_EXHAUSTED, kDiskFullMessage);
  }
  if (const std::uint64_t stored_bytes = std::filesystem::file_size(file); chunk.offset() > stored_bytes)
    throw InputError(std::format("offset: the next chunk must start at {}", stored_bytes));
  if (upload.previous_file_bytes + chunk.offset() + chunk.data().size() >
      static_cast<std::uint64_t>(options_.max_upload_bytes)) {
    throw RpcError(v1::Error::RESOURCE_EXHAUSTED,
                   std::format("The upload exceeds the limit of {:.6g} MB (--max-upload-mb).",
                               static_cast<double>(options_.max_upload_bytes) / (1 << 20)));
  }
  // A chunk may be sent again after a reconnect.
  std::filesystem::resize_file(file, chunk.offset());
  if (!(std::ofstream(file, std::ios::binary | std::ios::app) << chunk.data() << std::flush))
    throw RpcError(v1::Error::RESOURCE_EXHAUSTED, kDiskFullMessage);
}

std::shared_ptr<UploadStore::Upload> UploadStore::create_upload() {
  std::shared_ptr<Upload> evicted;
  if (const std::lock_guard lock(mutex_); uploads_.size() >= kMaxUploads) {
    const auto oldest = std::ranges::min_element(
        uploads_, {}, [](const auto& entry) { return entry.second->last_access_time; });
    evicted = std::move(uploads_.extract(oldest).mapped());
  }
  auto upload = std::make_shared<Upload>();
  upload->directory = create_temporary_directory(directory_);
  upload->files.directory = upload->directory->get_path() / "files";
  create_private_directory(upload->files.directory);
  return upload;
}

std::shared_ptr<UploadStore::Upload> UploadStore::acquire_upload(const std::string& id, bool is_complete) {
  const std::scoped_lock lock(mutex_);
  const auto found = uploads_.find(id);
  if (found == uploads_.end() || found->second->is_complete != is_complete)
    throw RpcError(v1::Error::NOT_FOUND, "upload: unknown or expired id; upload the file again");
  std::shared_ptr<Upload> upload = found->second;
  if (!is_complete) uploads_.erase(found);
  return upload;
}

std::shared_ptr<const UploadStore::Upload> UploadStore::get_upload(const std::string& id) {
  return acquire_upload(id, true);
}

void UploadStore::erase_upload(const std::string& id) {
  decltype(uploads_)::node_type erased;
  const std::scoped_lock lock(mutex_);
  erased = uploads_.extract(id);
}

void UploadStore::evict_expired() {
  std::vector<std::shared_ptr<Upload>> expired;
  const std::scoped_lock lock(mutex_);
  std::erase_if(uploads_, [&](const auto& entry) {
    const auto& upload = entry.second;
    if (to_seconds(Clock::now() - upload->last_access_time) <= (upload->is_complete ? 3600 : 30))
      return false;
    expired.push_back(upload);
    return true;
  });
}

}  // namespace gheart::service
