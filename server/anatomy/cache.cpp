#include "server/anatomy/cache.hpp"

#include <unistd.h>

#include <fstream>
#include <map>

#include "gheart/v1/anatomy.pb.h"
#include "server/base/errors.hpp"
#include "server/base/sha256.hpp"
#include "server/io/file_format.hpp"
#include "server/io/input_file.hpp"

namespace gheart::anatomy {
namespace {

namespace fs = std::filesystem;

/// Increment this whenever the same input would produce a different model.
constexpr int kMethodVersion = 5;
constexpr std::uintmax_t kMaxCacheBytes = 2'000'000'000;

/// Prefixes each field with its size, so that different sequences of fields cannot have the same bytes.
class FingerprintHasher {
 public:
  void add_bytes(std::string_view bytes) {
    const std::uint64_t size = bytes.size();
    hasher_.add_bytes({reinterpret_cast<const char*>(&size), sizeof size});
    hasher_.add_bytes(bytes);
  }
  void add_file(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    std::string block(1 << 20, '\0');
    while (file.read(block.data(), std::streamsize(block.size())).gcount() > 0)
      add_bytes({block.data(), std::size_t(file.gcount())});
  }
  std::string finish_hex_digest() { return hasher_.finish_hex_digest().substr(0, 32); }

 private:
  Sha256Hasher hasher_;
};

fs::path get_cache_entry_path(const std::string& fingerprint) {
  return get_cache_directory() / "anatomy" / (fingerprint + ".model");
}

void evict_cache_entries(const fs::path& directory) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> entries_newest_first;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory))
    if (entry.path().filename().string().find(".model") != std::string::npos)
      entries_newest_first.emplace(entry.last_write_time(), entry.path());
  std::uintmax_t total_bytes = 0;
  for (const auto& [time, path] : entries_newest_first) {
    total_bytes += fs::file_size(path);
    if (total_bytes > kMaxCacheBytes) fs::remove(path);
  }
}

}  // namespace

fs::path get_cache_directory() {
  const auto get_environment_path = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  if (const fs::path override_path = get_environment_path("GHEART_CACHE_DIR"); !override_path.empty())
    return override_path;
  if (const fs::path xdg_cache_path = get_environment_path("XDG_CACHE_HOME"); !xdg_cache_path.empty())
    return xdg_cache_path / "gheart";
  return get_environment_path("HOME") / ".cache" / "gheart";
}

std::string compute_fingerprint(const v1::Anatomy& anatomy, const v1::Fibres& fibres,
                                const io::ReadOptions& options) {
  FingerprintHasher hasher;
  hasher.add_bytes(std::to_string(kMethodVersion));
  const auto add_input = [&](const fs::path& path, bool hashes_names) {
    const std::vector<fs::path> files = io::list_referenced_files(path, options);
    hasher.add_bytes(std::to_string(files.size()));
    for (const fs::path& file : files) {
      hasher.add_file(file);
      // With several masks, the file name identifies the structure, so it is part of the input.
      if (hashes_names || fs::is_directory(path)) hasher.add_bytes(file.filename().string());
    }
  };
  for (const std::string& file : anatomy.file())
    with_error_context("anatomy.file", [&] { add_input(file, anatomy.file_size() > 1); });
  if (fibres.has_file()) with_error_context("fibres.file", [&] { add_input(fibres.file(), false); });
  v1::Anatomy anatomy_settings = anatomy;
  anatomy_settings.clear_file();
  anatomy_settings.clear_image();
  hasher.add_bytes(anatomy_settings.SerializeAsString());
  v1::Fibres fibre_settings = fibres;
  fibre_settings.clear_file();
  hasher.add_bytes(fibre_settings.SerializeAsString());
  return hasher.finish_hex_digest();
}

std::unique_ptr<ModelData> load_cached_model(const std::string& fingerprint) {
  const fs::path path = get_cache_entry_path(fingerprint);
  std::error_code ignored_error;
  if (!fs::is_regular_file(path, ignored_error)) return nullptr;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored_error);
  try {
    std::unique_ptr<ModelData> data = deserialise_model_data(io::read_bytes(path));
    return data->fingerprint == fingerprint ? std::move(data) : nullptr;
  } catch (const CorruptFileError&) {
    return nullptr;
  } catch (const InputError&) {
    // Another release wrote the entry, in a format version that this one cannot read.
    return nullptr;
  }
}

void store_cached_model(const Model& model) {
  const fs::path path = get_cache_entry_path(model.get_fingerprint());
  std::string temporary_path = path.string() + ".XXXXXX";
  try {
    fs::create_directories(path.parent_path());
    const int descriptor = mkstemp(temporary_path.data());
    if (descriptor < 0) return;
    close(descriptor);
    std::ofstream file(temporary_path, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << serialise(model);
    file.close();
    fs::rename(temporary_path, path);
    evict_cache_entries(path.parent_path());
  } catch (const std::system_error&) {
    unlink(temporary_path.c_str());
  }
}

}  // namespace gheart::anatomy
