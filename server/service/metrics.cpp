#include "server/service/metrics.hpp"

#include <unistd.h>

#include <algorithm>
#include <format>
#include <fstream>

#include "server/render/interop_counter.hpp"

namespace gheart::service {
namespace {

std::int64_t read_resident_bytes() {
  std::int64_t virtual_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

std::string format_prometheus_text(const ServiceCounters& counters, const ServiceGauges& gauges) {
  std::string text;
  const auto add_metric = [&](std::string_view name, std::string_view help, auto value) {
    text += std::format("# HELP {0} {1}\n# TYPE {0} {2}\n{0} {3}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge", value);
  };
  const auto count_sessions = [&](v1::Status::Phase phase) {
    return std::ranges::count(gauges.session_phases, phase);
  };
  add_metric("gheart_sessions", "Sessions, open or closed.", gauges.session_phases.size());
  add_metric("gheart_sessions_running", "Runs that are stepping.", count_sessions(v1::Status::RUNNING));
  add_metric("gheart_sessions_queued", "Runs queued for the device.", count_sessions(v1::Status::QUEUED));
  add_metric("gheart_sessions_failed", "Failed sessions.", count_sessions(v1::Status::FAILED));
  add_metric("gheart_viewers", "Open streams.", gauges.viewer_count);
  add_metric("gheart_jobs", "Queued and running jobs.", gauges.job_count);
  add_metric("gheart_pictures_total", "Frames rendered for streams.", counters.rendered_frames.load());
  add_metric("gheart_drawing_seconds_total", "Time spent rendering streamed frames.",
             counters.render_seconds.load());
  add_metric("gheart_interop_copies_total",
             "Fields copied from CUDA to GL without passing through host memory.",
             render::gl::get_interop_copy_count());
  add_metric("gheart_frames_sent_total", "Frames sent to viewers.", counters.sent_frames.load());
  add_metric("gheart_frame_bytes_total", "JPEG bytes sent to viewers.", counters.sent_frame_bytes.load());
  add_metric("gheart_calls_total", "Completed requests.", counters.requests.load());
  add_metric("gheart_failed_calls_total", "Requests that failed.", counters.failed_requests.load());
  add_metric("process_resident_memory_bytes", "Resident memory.", read_resident_bytes());
  return text;
}

}  // namespace gheart::service
