#include "server/render/scene/statistics.hpp"

#include <algorithm>
#include <cmath>

#include "server/base/low_discrepancy.hpp"

namespace gheart::render {

std::vector<float> subsample_values(const std::vector<float>& values, std::size_t max_count) {
  if (values.size() <= max_count) return values;
  std::vector<float> samples(max_count);
  for (std::int64_t i = 0; i < std::ssize(samples); ++i)
    samples[i] = values[get_low_discrepancy_index(i, std::ssize(values))];
  return samples;
}

std::vector<float> compute_quantiles(std::vector<float> samples) {
  constexpr std::size_t kQuantileCount = 1001;
  std::erase_if(samples, [](float value) { return !std::isfinite(value); });
  std::ranges::sort(samples);
  std::vector<float> quantiles(samples.empty() ? 0 : kQuantileCount);
  for (std::size_t i = 0; i < quantiles.size(); ++i)
    quantiles[i] = samples[i * (samples.size() - 1) / (kQuantileCount - 1)];
  return quantiles;
}

double compute_round_step(double limit) {
  const double decade = std::pow(10, std::floor(std::log10(limit)));
  return decade * (limit >= 5 * decade ? 5 : limit >= 2 * decade ? 2 : 1);
}

}  // namespace gheart::render
