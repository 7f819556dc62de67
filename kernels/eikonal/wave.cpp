#include "kernels/eikonal/wave.hpp"

#include <algorithm>
#include <limits>

#include "kernels/eikonal/arrival.hpp"

namespace gheart::eikonal {

WaveFunctionals::WaveFunctionals(std::span<const float> starts_ms,
                                 std::span<const std::uint16_t> membrane_of_slots,
                                 const FunctionalWeights& weights) {
  const auto floor_to_int = [](float position) { return static_cast<int>(std::floor(position)); };
  const auto for_each_cell = [&](const auto& visit) {
    for (std::size_t slot = 0; slot < starts_ms.size(); ++slot) {
      if (starts_ms[slot] < kInfiniteTime)
        visit(slot, membrane_of_slots[slot], starts_ms[slot] * WaveformTemplate::kSamplesPerMs);
    }
  };
  histograms_.resize(std::ranges::max(membrane_of_slots) + 1, {std::numeric_limits<int>::max()});
  std::vector<int> end_samples(histograms_.size(), std::numeric_limits<int>::min());
  for_each_cell([&](std::size_t /*slot*/, int membrane, float position) {
    histograms_[membrane].first_sample = std::min(histograms_[membrane].first_sample, floor_to_int(position));
    end_samples[membrane] = std::max(end_samples[membrane], floor_to_int(position) + 2);
  });
  const std::size_t functional_count = weights.functional_count;
  for (std::size_t membrane = 0; membrane < end_samples.size(); ++membrane) {
    Histogram& histogram = histograms_[membrane];
    if (end_samples[membrane] > histogram.first_sample)
      histogram.weights.resize(functional_count * (end_samples[membrane] - histogram.first_sample));
  }
  for_each_cell([&](std::size_t slot, int membrane, float position) {
    Histogram& histogram = histograms_[membrane];
    const auto sample = floor_to_int(position);
    const double fraction = position - static_cast<float>(sample);
    double* const row = &histogram.weights[functional_count * (sample - histogram.first_sample)];
    for (std::size_t functional_index = 0; functional_index < functional_count; ++functional_index) {
      const double weight = weights.values[functional_count * slot + functional_index];
      row[functional_index] += weight - fraction * weight;
      row[functional_count + functional_index] += fraction * weight;
    }
  });
}

void WaveFunctionals::add_to_sums(std::span<double> sums, std::span<const ActionPotential> potentials,
                                  WaveformTemplate ActionPotential::* waveform_member,
                                  std::int64_t sample_index) const {
  const std::int64_t functional_count = std::ssize(sums);
  for (int membrane = 0; membrane < std::ssize(histograms_); ++membrane) {
    const Histogram& histogram = histograms_[membrane];
    const std::span<const float> samples = (potentials[membrane].*waveform_member).samples;
    // The cells of row r are at sample `newest_sample - r` of their template.
    const std::int64_t newest_sample = sample_index + 1 - histogram.first_sample;
    const std::int64_t end_row = std::min(std::ssize(histogram.weights) / functional_count, newest_sample);
    for (std::int64_t row = 0; row < end_row; ++row) {
      const double value = samples[std::min(newest_sample - row, std::ssize(samples) - 1)];
      for (std::int64_t functional_index = 0; functional_index < functional_count; ++functional_index)
        sums[functional_index] += value * histogram.weights[row * functional_count + functional_index];
    }
  }
}

}  // namespace gheart::eikonal
