#pragma once

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <format>
#include <print>
#include <stdexcept>
#include <string>
#include <utility>

/// Each check throws on failure, and prints its measurements for the table of deploy/gpu-check.
namespace gheart::gpu_check {

using Clock = std::chrono::steady_clock;

struct SessionOptions {
  /// The gRPC address, "host:port", of a server whose home session is the built-in heart with no duration.
  std::string target;
  std::string token;
  /// Whether the solver must be on CUDA and the renderer on a GPU.
  bool expects_gpu = false;
  std::filesystem::path output_directory;
};

/// Compares a live frame, which a GPU draws through CUDA-GL interop, with the same frame read from disk.
void check_live_frame(const SessionOptions& options);
/// Steers a running session while another thread runs pacing trials, and uploads a file.
void check_steering(const SessionOptions& options);
void benchmark_stream(const SessionOptions& options);

/// Compares the activation maps and ECGs of two runs of one scenario.
void compare_runs(const std::filesystem::path& run_directory,
                  const std::filesystem::path& reference_directory);

/// Times marching cubes on a gyroid of `side`^3 voxels, and compares the triangles with the CPU's.
void benchmark_surface(bool uses_gpu, int side);

template <class... Arguments>
void require(bool condition, std::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!condition) throw std::runtime_error(std::format(message, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void print_figure(std::format_string<Arguments...> text, Arguments&&... arguments) {
  std::println("figure: {}", std::format(text, std::forward<Arguments>(arguments)...));
  std::fflush(stdout);
}

inline double get_elapsed_seconds(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace gheart::gpu_check
