#include "server/recording/format/field_codec.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace gheart::recording {
namespace {

constexpr std::uint32_t kNanCode = 254;
constexpr std::uint32_t kOverflowCode = 255;

/// Quantised values of a brick's lanes, followed by the previous brick's last lane. Unsigned, so that
/// overflow wraps identically in the encoder and the decoder.
using QuantisedBrick = std::array<std::uint32_t, kBrickCells + 1>;

/// Parallelogram or linear extrapolation from earlier lanes, which is exact for a linear field. A lane
/// without a value is assigned its prediction, so the predictor is independent of the tissue mask.
[[gnu::always_inline]] inline std::uint32_t predict_lane(const QuantisedBrick& q, int lane) {
  const auto [x, y, z] = get_lane_offset(lane);
  const auto extrapolate = [&](int a, int b) { return q[lane - a] + q[lane - b] - q[lane - a - b]; };
  if (x > 0 && y > 0) return extrapolate(1, 4);
  if (z > 0) return x > 0 ? extrapolate(1, 16) : y > 0 ? extrapolate(4, 16) : q[0];
  if (x > 0) return x > 1 ? extrapolate(1, 1) : q[0];
  if (y > 0) return y > 1 ? extrapolate(4, 4) : q[0];
  return q[kBrickCells];
}

}  // namespace

float compute_relative_quantum(const BrickGrid& grid, std::span<const float> values) {
  float max_magnitude = 1e-30F;
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    if (grid.is_tissue(slot) && std::isfinite(values[slot]))
      max_magnitude = std::max(max_magnitude, std::abs(values[slot]));
  return std::ldexp(1.0F, std::ilogb(max_magnitude) - 12);
}

EncodedField encode_field(const BrickGrid& grid, std::span<const float> values, float quantum) {
  // Adding 1.5 x 2^23 leaves the nearest integer in the low mantissa bits of a float.
  constexpr float kRoundingBias = 12582912.0F;
  constexpr float kMaxQuanta = 4194303.0F;
  EncodedField field{quantum, std::string(grid.get_cell_count() + 1, '\0'), {}};
  char* next_code = field.byte_codes.data();
  const float scale = 1 / quantum;
  QuantisedBrick q{};
  for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
    const float* lanes = &values[brick * kBrickCells];
    const std::uint32_t tissue_mask = grid.get_tissue_lanes()[brick];
#pragma GCC unroll 32
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const std::uint32_t prediction = predict_lane(q, lane);
      const std::uint32_t tissue_bit = tissue_mask >> lane & 1U;
      float scaled = lanes[lane] * scale;
      if (!(std::abs(scaled) <= kMaxQuanta)) [[unlikely]] {
        if (!std::isfinite(lanes[lane])) {
          q[lane] = prediction;
          *next_code = static_cast<char>(kNanCode);
          next_code += tissue_bit;
          continue;
        }
        scaled = std::copysign(kMaxQuanta, scaled);
      }
      const std::uint32_t quantised =
          std::bit_cast<std::uint32_t>(scaled + kRoundingBias) - std::bit_cast<std::uint32_t>(kRoundingBias);
      const std::uint32_t residual = (quantised - prediction) & -tissue_bit;
      q[lane] = prediction + residual;
      std::uint32_t code = residual << 1 ^ -(residual >> 31);
      if (code >= kNanCode) [[unlikely]] {
        field.overflow_codes.push_back(code);
        code = kOverflowCode;
      }
      *next_code = static_cast<char>(code);
      next_code += tissue_bit;
    }
    q[kBrickCells] = q[kBrickCells - 1];
  }
  field.byte_codes.pop_back();
  return field;
}

std::vector<float> decode_field(const BrickGrid& grid, const EncodedField& field, float padding) {
  if (std::ssize(field.byte_codes) != grid.get_cell_count()) return {};
  std::vector<float> values(grid.get_slot_count());
  // Padding lanes after the last cell read the string's null terminator.
  const auto* next_code = reinterpret_cast<const std::uint8_t*>(field.byte_codes.c_str());
  auto next_overflow = field.overflow_codes.begin();
  const float quantum = field.quantum;
  const auto padding_bits = std::bit_cast<std::uint32_t>(padding);
  QuantisedBrick q{};
  for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick) {
    float* lanes = &values[brick * kBrickCells];
    const std::uint32_t tissue_mask = grid.get_tissue_lanes()[brick];
#pragma GCC unroll 32
    for (int lane = 0; lane < kBrickCells; ++lane) {
      const std::uint32_t tissue_bit = tissue_mask >> lane & 1U;
      std::uint32_t code = *next_code & -tissue_bit;
      next_code += tissue_bit;
      q[lane] = predict_lane(q, lane);
      if (code >= kNanCode) [[unlikely]] {
        if (code == kNanCode) {
          lanes[lane] = std::numeric_limits<float>::quiet_NaN();
          continue;
        }
        if (next_overflow == field.overflow_codes.end()) return {};
        code = *next_overflow++;
      }
      q[lane] += code >> 1 ^ -(code & 1U);
      const auto bits =
          std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<std::int32_t>(q[lane])) * quantum);
      lanes[lane] = std::bit_cast<float>((bits & -tissue_bit) | (padding_bits & ~-tissue_bit));
    }
    q[kBrickCells] = q[kBrickCells - 1];
  }
  return values;
}

}  // namespace gheart::recording
