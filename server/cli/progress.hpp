#pragma once

#include <chrono>
#include <string>

namespace gheart::cli {

/// Shows progress and remaining time on standard error: a redrawn bar on a terminal, periodic lines
/// otherwise.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();

  /// `fraction` is in [0, 1]. The remaining time is extrapolated from the progress since the first call.
  void show(double fraction, const std::string& text);
  /// Erases the bar from the terminal, so that other lines can be printed.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool is_terminal_;
  bool is_visible_ = false;
  double initial_fraction_ = -1;
  Clock::time_point start_time_;
  Clock::time_point next_update_time_;
};

/// Within this scope SIGTERM, SIGUSR1 and the first SIGINT only set a flag; a second SIGINT terminates the
/// process.
class StopSignalScope {
 public:
  StopSignalScope();
  ~StopSignalScope();
  static bool is_stop_requested();
};

}  // namespace gheart::cli
