#include <algorithm>
#include <cmath>

#include "server/recording/reader.hpp"
#include "tests/gpu_check/checks.hpp"

namespace gheart::gpu_check {
namespace {

void compare_activation(const std::vector<float>& actual_ms, const std::vector<float>& expected_ms) {
  // The RMS bound is that of Disagreement::is_small. Rounding can switch a brick's multirate level, which
  // moves single cells by more.
  constexpr double kMaxRmsErrorMs = 0.05, kMaxErrorMs = 1;
  require(actual_ms.size() == expected_ms.size(), "the activation maps have {} and {} slots",
          actual_ms.size(), expected_ms.size());
  double squared_sum = 0, max_error_ms = 0;
  std::int64_t cell_count = 0, mismatch_count = 0;
  for (std::size_t slot = 0; slot < actual_ms.size(); ++slot) {
    mismatch_count += std::isfinite(actual_ms[slot]) != std::isfinite(expected_ms[slot]);
    const double error_ms = std::abs(actual_ms[slot] - expected_ms[slot]);
    if (!std::isfinite(error_ms)) continue;
    squared_sum += error_ms * error_ms;
    max_error_ms = std::max(max_error_ms, error_ms);
    ++cell_count;
  }
  require(cell_count > 0 && mismatch_count == 0, "{} cells activated in both runs, and {} in only one",
          cell_count, mismatch_count);
  const double rms_error_ms = std::sqrt(squared_sum / static_cast<double>(cell_count));
  print_figure("activation differs by {:.1g} ms RMS, {:.1g} max", rms_error_ms, max_error_ms);
  require(rms_error_ms <= kMaxRmsErrorMs && max_error_ms <= kMaxErrorMs,
          "the activation error exceeds {} ms RMS or {} ms in one cell", kMaxRmsErrorMs, kMaxErrorMs);
}

void compare_ecg(const v1::Traces& actual, const v1::Traces& expected) {
  // The readout bound of Disagreement::is_small, relative to the peak of all leads.
  constexpr double kMaxRelativeError = 0.01;
  constexpr int kLeadCount = 12;
  require(actual.ecg_size() == kLeadCount && expected.ecg_size() == kLeadCount,
          "the ECGs have {} and {} leads", actual.ecg_size(), expected.ecg_size());
  require(std::ranges::equal(actual.time_ms(), expected.time_ms()), "the ECGs have different sample times");
  float max_error_mv = 0, peak_mv = 0;
  for (int lead = 0; lead < kLeadCount; ++lead) {
    for (int row = 0; row < expected.time_ms_size(); ++row) {
      const float expected_mv = expected.ecg(lead).values_mv().at(row);
      const float error_mv = std::abs(actual.ecg(lead).values_mv().at(row) - expected_mv);
      require(std::isfinite(error_mv), "lead {} is not finite in row {}", expected.ecg(lead).name(), row);
      max_error_mv = std::max(max_error_mv, error_mv);
      peak_mv = std::max(peak_mv, std::abs(expected_mv));
    }
  }
  print_figure("ECG by {:.1g}% of its peak", 100 * max_error_mv / peak_mv);
  require(max_error_mv < kMaxRelativeError * peak_mv, "the ECG error is {} mV, with a peak of {} mV",
          max_error_mv, peak_mv);
}

}  // namespace

void compare_runs(const std::filesystem::path& run_directory,
                  const std::filesystem::path& reference_directory) {
  const recording::RunReader run(run_directory), reference(reference_directory);
  const std::vector<std::string> errors = run.verify_files();
  if (!errors.empty()) throw std::runtime_error("the run is corrupt: " + errors.front());
  print_figure("CPU solve {:.2f} s", reference.read_summary().value().solve_seconds());
  compare_activation(run.read_map_values(simulation::MapKind::kActivation),
                     reference.read_map_values(simulation::MapKind::kActivation));
  compare_ecg(run.read_traces(), reference.read_traces());
}

}  // namespace gheart::gpu_check
