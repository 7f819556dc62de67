#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/grid/brick_grid.hpp"

namespace gheart::recording {

/// Quantisation step of the voltage, which gives a maximum error of 0.047 mV.
inline constexpr float kVoltageQuantumMv = 0.09375F;

/// A quantised field on the tissue cells. Each cell stores its residual from a prediction based on earlier
/// cells of its brick. Smooth fields have small residuals, which compress well.
struct EncodedField {
  float quantum = 0;
  /// One zigzag code per cell: 0, 1, 2, 3, 4... encode residuals of 0, -1, 1, -2, 2... quanta. 255 selects
  /// the next entry of `overflow_codes`, and 254 encodes NaN.
  std::string byte_codes;
  std::vector<std::uint32_t> overflow_codes;
};

/// Returns a quantisation step whose error is at most 1/8192 of the largest magnitude in `values`.
float compute_relative_quantum(const BrickGrid& grid, std::span<const float> values);

/// `values` has one entry per slot. Values beyond 2^22 quanta are clamped, and non-finite values become NaN.
EncodedField encode_field(const BrickGrid& grid, std::span<const float> values, float quantum);

/// Fills non-tissue slots with `padding`. Returns an empty vector if `field` does not match `grid`.
std::vector<float> decode_field(const BrickGrid& grid, const EncodedField& field, float padding);

}  // namespace gheart::recording
