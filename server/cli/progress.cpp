#include "server/cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <format>
#include <print>

#include "server/base/text/quantities.hpp"

namespace gheart::cli {
namespace {

/// mpirun kills its ranks 1 s after forwarding SIGINT or SIGTERM, but not after SIGUSR1.
constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGUSR1};
std::atomic<bool> stop_requested_flag = false;

void handle_stop_signal(int signal_number) {
  stop_requested_flag = true;
  // Job schedulers repeat SIGTERM, which must not abort the checkpoint, so only SIGINT is reset.
  if (signal_number == SIGINT) std::signal(SIGINT, SIG_DFL);
}

}  // namespace

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {}
ProgressBar::~ProgressBar() { clear(); }

void ProgressBar::show(double fraction, const std::string& text) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (initial_fraction_ < 0) {
    initial_fraction_ = fraction;
    start_time_ = now;
    next_update_time_ = now + (is_terminal_ ? 0s : 1s);
  }
  if (now < next_update_time_) return;
  const std::chrono::duration<double> elapsed = now - start_time_;
  // The logging interval grows with the elapsed time, up to 60 s.
  next_update_time_ =
      now + (is_terminal_ ? 100ms : std::clamp<Clock::duration>((now - start_time_) / 4, 2s, 60s));

  constexpr int kWidth = 24;
  const int filled_width = static_cast<int>(std::clamp(fraction, 0.0, 1.0) * kWidth);
  std::string line = std::format("[{:#<{}}{:.<{}}] {:3.0f}%  {}", "", filled_width, "", kWidth - filled_width,
                                 100 * fraction, text);
  if (fraction > initial_fraction_ && elapsed > 0.5s)
    line +=
        ", " + format_seconds(elapsed.count() * (1 - fraction) / (fraction - initial_fraction_)) + " left";
  if (!is_terminal_) return std::print(stderr, "{}\n", line);
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1)
    line = line.substr(0, window.ws_col - 1);
  std::print(stderr, "\r{}\033[K", line);
  is_visible_ = true;
}

void ProgressBar::clear() {
  if (is_visible_) std::fputs("\r\033[K", stderr);
  is_visible_ = false;
}

StopSignalScope::StopSignalScope() {
  for (const int signal_number : kStopSignals) std::signal(signal_number, handle_stop_signal);
}

StopSignalScope::~StopSignalScope() {
  for (const int signal_number : kStopSignals) std::signal(signal_number, SIG_DFL);
}

bool StopSignalScope::is_stop_requested() { return stop_requested_flag; }

}  // namespace gheart::cli
