#include "server/recording/format/run_paths.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <functional>

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;

/// Returns the NUMBER of each file in `directory` named `prefix` + NUMBER + ".bin".
std::vector<double> scan_file_numbers(const fs::path& directory, std::string_view prefix) {
  std::vector<double> numbers;
  std::error_code ignored_error;
  for (const auto& entry : fs::directory_iterator(directory, ignored_error)) {
    const std::string stem = entry.path().stem();
    if (entry.path().extension() != ".bin" || !stem.starts_with(prefix)) continue;
    const char* const end = stem.data() + stem.size();
    double number = -1;
    if (std::from_chars(stem.data() + prefix.size(), end, number).ptr == end && number >= 0 && number < 1e15)
      numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::int64_t FrameRange::find_nearest_frame(double time_ms) const {
  const double number = std::clamp(time_ms / interval_ms, static_cast<double>(first), end - 1.0);
  return std::llround(number);
}

fs::path RunPaths::get_frame_path(std::int64_t frame_index) const {
  return get_frames_directory() / std::format("frame-{:08}.bin", frame_index);
}

fs::path RunPaths::get_checkpoint_path(double time_ms) const {
  return get_checkpoints_directory() / std::format("checkpoint-{:013.4f}.bin", time_ms);
}

FrameRange RunPaths::scan_frames() const {
  const std::vector<double> numbers = scan_file_numbers(get_frames_directory(), "frame-");
  if (numbers.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(numbers);
  return {std::llround(lowest), std::llround(highest) + 1};
}

std::vector<double> RunPaths::scan_checkpoints() const {
  std::vector<double> times = scan_file_numbers(get_checkpoints_directory(), "checkpoint-");
  std::ranges::sort(times, std::greater{});
  return times;
}

bool is_run_directory(const fs::path& directory) {
  const RunPaths paths{directory};
  std::error_code ignored_error;
  return fs::exists(paths.get_manifest_path(), ignored_error) ||
         fs::exists(paths.get_backup_manifest_path(), ignored_error);
}

}  // namespace gheart::recording
