#include "server/simulation/ecg/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace gheart::simulation {
namespace {

/// The leads are quiescent once their slope stays below this fraction of its peak for kQuiescentDurationMs.
constexpr double kQuiescentSlopeFraction = 0.08;
constexpr double kQuiescentDurationMs = 12;
/// The QRS search ends this long after the start of the beat.
constexpr double kQrsSearchWindowMs = 300;
constexpr double kStPointMs = 60;
constexpr double kMinAmplitudeMv = 1e-4;

/// View of the ECG traces of one beat. Row 0 is the last sample at or before the start of the beat.
class EcgBeat {
 public:
  EcgBeat(const v1::Traces& traces, double start_ms, double end_ms) : traces_(traces) {
    const auto& times = traces.time_ms();
    first_row_ = std::max(0, static_cast<int>(std::ranges::upper_bound(times, start_ms) - times.begin()) - 1);
    row_count_ = static_cast<int>(std::ranges::upper_bound(times, end_ms) - times.begin()) - first_row_;
  }

  int get_row_count() const { return row_count_; }
  double get_time_ms(int row) const { return traces_.time_ms(first_row_ + row); }
  /// Returns the first row at least `delay_ms` after `row`; the row count if there is none.
  int find_row_after(int row, double delay_ms) const {
    const double target_ms = get_time_ms(row) + delay_ms - 1e-9;
    while (row < row_count_ && get_time_ms(row) < target_ms) ++row;
    return row;
  }
  double get_level_mv(const v1::Traces::Series& lead, int row) const {
    return lead.values_mv(first_row_ + row) - lead.values_mv(first_row_);
  }
  /// The root mean square, over the leads, of the change between two rows.
  double compute_rms_change_mv(int from_row, int to_row) const {
    double sum = 0;
    for (const auto& lead : traces_.ecg())
      sum += std::pow(get_level_mv(lead, to_row) - get_level_mv(lead, from_row), 2);
    return std::sqrt(sum / traces_.ecg_size());
  }

 private:
  const v1::Traces& traces_;
  int first_row_ = 0;
  int row_count_ = 0;
};

struct QrsComplex {
  int onset;
  int end;
};

std::optional<QrsComplex> find_qrs(const EcgBeat& beat) {
  const int half_width = std::max(1, beat.find_row_after(0, 2));
  const int row_count = beat.find_row_after(0, kQrsSearchWindowMs);
  std::vector<double> slopes(row_count);
  for (int row = 0; row < row_count; ++row)
    slopes[row] = beat.compute_rms_change_mv(std::max(0, row - half_width),
                                             std::min(beat.get_row_count() - 1, row + half_width));
  const int max_slope_row = static_cast<int>(std::ranges::max_element(slopes) - slopes.begin());
  if (!(slopes[max_slope_row] > kMinAmplitudeMv)) return std::nullopt;
  const double slope_threshold = kQuiescentSlopeFraction * slopes[max_slope_row];
  QrsComplex qrs{0, max_slope_row};
  while (slopes[qrs.onset] < slope_threshold) ++qrs.onset;
  double max_amplitude_mv = 0;
  for (int row = 0; row < row_count; ++row)
    max_amplitude_mv = std::max(max_amplitude_mv, beat.compute_rms_change_mv(0, row));
  for (int row = max_slope_row; row < row_count; ++row) {
    // The plateau of a broad complex can be as flat as an ST segment.
    if (slopes[row] >= slope_threshold || beat.compute_rms_change_mv(0, row) > 0.9 * max_amplitude_mv)
      qrs.end = row;
    if (beat.get_time_ms(row) - beat.get_time_ms(qrs.end) >= kQuiescentDurationMs) return qrs;
  }
  return std::nullopt;
}

std::optional<double> find_t_end_ms(const EcgBeat& beat, int start_row) {
  const int half_width = std::max(1, beat.find_row_after(0, 4));
  std::vector<double> amplitudes_mv(beat.get_row_count());
  for (int row = 0; row < beat.get_row_count(); ++row)
    amplitudes_mv[row] = beat.compute_rms_change_mv(0, row);
  if (start_row + 2 * half_width >= beat.get_row_count()) return std::nullopt;
  const double peak_mv = *std::max_element(amplitudes_mv.begin() + start_row, amplitudes_mv.end());
  if (peak_mv < kMinAmplitudeMv || amplitudes_mv.back() > 0.1 * peak_mv) return std::nullopt;
  std::vector<double> descent_rates(beat.get_row_count());
  for (int row = std::max(start_row, half_width); row + half_width < beat.get_row_count(); ++row)
    descent_rates[row] = (amplitudes_mv[row - half_width] - amplitudes_mv[row + half_width]) /
                         (beat.get_time_ms(row + half_width) - beat.get_time_ms(row - half_width));
  // Find the steepest point of the last descending limb, which follows any notch or shoulder; ignore small
  // ripples.
  const double max_descent_rate = std::ranges::max(descent_rates);
  for (int row = beat.get_row_count() - 2; row > start_row; --row) {
    if (descent_rates[row] > 0.1 * max_descent_rate && amplitudes_mv[row] > 0.05 * peak_mv &&
        descent_rates[row] >= descent_rates[row - 1] && descent_rates[row] > descent_rates[row + 1])
      return beat.get_time_ms(row) + amplitudes_mv[row] / descent_rates[row];
  }
  return std::nullopt;
}

}  // namespace

v1::EcgResult measure_ecg(const v1::Traces& traces, double start_ms, double end_ms) {
  v1::EcgResult result;
  const EcgBeat beat(traces, start_ms, end_ms);
  const std::optional<QrsComplex> qrs =
      traces.ecg().empty() || beat.get_row_count() < 3 ? std::nullopt : find_qrs(beat);
  if (!qrs) return result;
  result.set_qrs_onset_ms(beat.get_time_ms(qrs->onset));
  result.set_qrs_ms(beat.get_time_ms(qrs->end) - result.qrs_onset_ms());
  const int st_row = beat.find_row_after(qrs->end, kStPointMs);
  const std::optional<double> t_end_ms = find_t_end_ms(beat, st_row);
  if (t_end_ms) result.set_qt_ms(*t_end_ms - result.qrs_onset_ms());
  for (const auto& lead : traces.ecg()) {
    v1::LeadResult& lead_result = (*result.mutable_leads())[lead.name()];
    for (int row = qrs->onset; row <= qrs->end; ++row) {
      lead_result.set_qrs_max_mv(std::max(lead_result.qrs_max_mv(), beat.get_level_mv(lead, row)));
      lead_result.set_qrs_min_mv(std::min(lead_result.qrs_min_mv(), beat.get_level_mv(lead, row)));
    }
    if (st_row < beat.get_row_count()) lead_result.set_st_mv(beat.get_level_mv(lead, st_row));
    for (int row = st_row; t_end_ms && row < beat.get_row_count() && beat.get_time_ms(row) <= *t_end_ms;
         ++row)
      if (std::abs(beat.get_level_mv(lead, row)) >= std::abs(lead_result.t_mv()))
        lead_result.set_t_mv(beat.get_level_mv(lead, row));
  }
  return result;
}

}  // namespace gheart::simulation
