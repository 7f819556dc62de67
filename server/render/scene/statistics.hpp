#pragma once

#include <cstdint>
#include <vector>

namespace gheart::render {

/// Returns at most `max_count` evenly distributed elements of `values`.
std::vector<float> subsample_values(const std::vector<float>& values, std::size_t max_count);

/// Returns the 1001 quantiles 0, 0.001, ..., 1 of the finite `samples`; empty if none is finite.
std::vector<float> compute_quantiles(std::vector<float> samples);

/// Returns the largest of {1, 2, 5} x 10^n that does not exceed `limit`.
double compute_round_step(double limit);

}  // namespace gheart::render
