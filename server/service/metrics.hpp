#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "gheart/v1/service.pb.h"

namespace gheart::service {

/// Monotonic counters. Any thread may increment them.
struct ServiceCounters {
  std::atomic<std::uint64_t> rendered_frames = 0;
  std::atomic<double> render_seconds = 0;
  std::atomic<std::uint64_t> sent_frames = 0;
  std::atomic<std::uint64_t> sent_frame_bytes = 0;
  std::atomic<std::uint64_t> requests = 0;
  std::atomic<std::uint64_t> failed_requests = 0;
};

struct ServiceGauges {
  std::vector<v1::Status::Phase> session_phases;
  std::size_t viewer_count = 0;
  std::size_t job_count = 0;
};

std::string format_prometheus_text(const ServiceCounters& counters, const ServiceGauges& gauges);

}  // namespace gheart::service
