#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/core/half.hpp"
#include "kernels/core/portable.hpp"

namespace gheart {

/// The physics is generic over a lane type, which holds one value for each of `kWidth` consecutive cells.
/// This is the scalar lane type: float for a CUDA thread, double for the reference. Constants convert
/// implicitly, so a double literal never promotes float arithmetic. `VectorLanes` is the SIMD lane type.
template <class Scalar>
struct ScalarLane {
  using Real = Scalar;
  using Mask = bool;
  static constexpr int kWidth = 1;
  /// The double-precision reference evaluates voltage-dependent functions directly instead of using tables.
  static constexpr bool kUsesTables = sizeof(Real) == sizeof(float);

  Real value;

  ScalarLane() = default;
  GHEART_KERNEL ScalarLane(double constant) : value(static_cast<Real>(constant)) {}
  GHEART_KERNEL static ScalarLane broadcast(Real value) {
    ScalarLane lane;
    lane.value = value;
    return lane;
  }

  GHEART_KERNEL static ScalarLane load(const Real* source) { return broadcast(*source); }
  GHEART_KERNEL static ScalarLane load_half(const Half* source) { return broadcast(from_half(*source)); }
  GHEART_KERNEL static ScalarLane load_index(const std::uint16_t* source) { return broadcast(*source); }
  GHEART_KERNEL void store(Real* destination) const { *destination = value; }
  /// Bit i of `bits` is the mask value of cell i.
  GHEART_KERNEL static Mask make_mask(std::uint32_t bits) { return (bits & 1U) != 0; }
  GHEART_KERNEL static bool any_of(Mask mask) { return mask; }
  GHEART_KERNEL static bool all_of(Mask mask) { return mask; }
  GHEART_KERNEL Real reduce_sum() const { return value; }
  GHEART_KERNEL static Mask mask_and(Mask a, Mask b) { return a && b; }
  GHEART_KERNEL static Mask mask_or(Mask a, Mask b) { return a || b; }
  GHEART_KERNEL static ScalarLane select(Mask mask, ScalarLane if_true, ScalarLane if_false) {
    return mask ? if_true : if_false;
  }

  /// Loads the first `kCount` values (a multiple of 4) of each cell's row, which starts at `row * stride`.
  template <int kCount>
  GHEART_KERNEL static void gather(const Real* rows, int stride, ScalarLane row, ScalarLane* out) {
    const auto* quads = reinterpret_cast<const Quad*>(rows + static_cast<int>(row.value) * stride);
    GHEART_UNROLL
    for (int group = 0; group < kCount / 4; ++group) {
      const Quad quad = quads[group];
      GHEART_UNROLL
      for (int i = 0; i < 4; ++i) out[4 * group + i] = broadcast(quad.values[i]);
    }
  }

  /// Evaluates `kCount` piecewise linear functions. A table row alternates groups of 4 values and their 4
  /// slopes.
  template <int kCount>
  GHEART_KERNEL static void interpolate(const float* rows, ScalarLane row, ScalarLane fraction,
                                        ScalarLane* out) {
    ScalarLane coefficients[2 * kCount];
    gather<2 * kCount>(rows, 2 * kCount, row, coefficients);
    GHEART_UNROLL
    for (int i = 0; i < kCount; ++i)
      out[i] = coefficients[i / 4 * 8 + i % 4] + fraction * coefficients[i / 4 * 8 + i % 4 + 4];
  }

  GHEART_KERNEL friend ScalarLane operator+(ScalarLane a, ScalarLane b) {
    return broadcast(a.value + b.value);
  }
  GHEART_KERNEL friend ScalarLane operator-(ScalarLane a, ScalarLane b) {
    return broadcast(a.value - b.value);
  }
  GHEART_KERNEL friend ScalarLane operator*(ScalarLane a, ScalarLane b) {
    return broadcast(a.value * b.value);
  }
  GHEART_KERNEL friend ScalarLane operator/(ScalarLane a, ScalarLane b) {
    return broadcast(a.value / b.value);
  }
  GHEART_KERNEL friend ScalarLane operator-(ScalarLane a) { return broadcast(-a.value); }
  GHEART_KERNEL friend Mask operator<(ScalarLane a, ScalarLane b) { return a.value < b.value; }
  GHEART_KERNEL friend Mask operator>(ScalarLane a, ScalarLane b) { return a.value > b.value; }
  GHEART_KERNEL friend Mask operator>=(ScalarLane a, ScalarLane b) { return a.value >= b.value; }
  GHEART_KERNEL friend Mask operator==(ScalarLane a, ScalarLane b) { return a.value == b.value; }
  GHEART_KERNEL friend ScalarLane min(ScalarLane a, ScalarLane b) { return a.value < b.value ? a : b; }
  GHEART_KERNEL friend ScalarLane max(ScalarLane a, ScalarLane b) { return a.value > b.value ? a : b; }
  GHEART_KERNEL friend ScalarLane abs(ScalarLane a) { return broadcast(std::fabs(a.value)); }
  GHEART_KERNEL friend ScalarLane floor(ScalarLane a) { return broadcast(std::floor(a.value)); }
  GHEART_KERNEL friend ScalarLane sqrt(ScalarLane a) { return broadcast(std::sqrt(a.value)); }
  GHEART_KERNEL friend ScalarLane exp(ScalarLane a) { return broadcast(std::exp(a.value)); }
  GHEART_KERNEL friend ScalarLane log(ScalarLane a) { return broadcast(std::log(a.value)); }

 private:
  /// Aligned so that a GPU loads it with one instruction.
  struct alignas(16) Quad {
    Real values[4];
  };
};

using FloatLane = ScalarLane<float>;
using DoubleLane = ScalarLane<double>;

}  // namespace gheart
