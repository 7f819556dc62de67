#pragma once

#include <hwy/highway.h>

#include <cstdint>

#include "kernels/core/half.hpp"
#include "kernels/core/portable.hpp"

// Each instruction set has its own translation unit, so everything here has internal linkage.
namespace gheart {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The CPU lane type: one Highway vector of floats. See `ScalarLane` for the meaning of each member.
struct VectorLanes {
  using Real = float;
  using Tag = hn::CappedTag<float, 16>;
  using IntTag = hn::RebindToSigned<Tag>;
  using Vector = hn::Vec<Tag>;
  using Mask = hn::Mask<Tag>;
  static constexpr int kWidth = hn::MaxLanes(Tag());
  static constexpr bool kUsesTables = true;
  static_assert(kWidth >= 4, "kWidth must be >= 4: table look-ups and halo copies load 4 floats at a time");

  Vector value;

  VectorLanes() = default;
  GHEART_KERNEL VectorLanes(double constant) : value(hn::Set(Tag(), static_cast<float>(constant))) {}
  GHEART_KERNEL VectorLanes(Vector vector) : value(vector) {}
  GHEART_KERNEL static VectorLanes broadcast(float value) { return hn::Set(Tag(), value); }

  GHEART_KERNEL static VectorLanes load(const float* source) { return hn::LoadU(Tag(), source); }
  GHEART_KERNEL static VectorLanes load_half(const Half* source) {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, Tag>(), source);
    return hn::PromoteTo(Tag(), hn::BitCast(hn::Rebind<hwy::float16_t, Tag>(), bits));
  }
  GHEART_KERNEL static VectorLanes load_index(const std::uint16_t* source) {
    return hn::ConvertTo(Tag(), hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<std::uint16_t, Tag>(), source)));
  }
  GHEART_KERNEL void store(float* destination) const { hn::StoreU(value, Tag(), destination); }
  GHEART_KERNEL static Mask make_mask(std::uint32_t bits) {
    const std::uint8_t bytes[8] = {static_cast<std::uint8_t>(bits), static_cast<std::uint8_t>(bits >> 8)};
    return hn::LoadMaskBits(Tag(), bytes);
  }
  GHEART_KERNEL static bool any_of(Mask mask) { return !hn::AllFalse(Tag(), mask); }
  GHEART_KERNEL static bool all_of(Mask mask) { return hn::AllTrue(Tag(), mask); }
  GHEART_KERNEL static Mask mask_and(Mask a, Mask b) { return hn::And(a, b); }
  GHEART_KERNEL static Mask mask_or(Mask a, Mask b) { return hn::Or(a, b); }
  GHEART_KERNEL static VectorLanes select(Mask mask, VectorLanes if_true, VectorLanes if_false) {
    return hn::IfThenElse(mask, if_true.value, if_false.value);
  }
  GHEART_KERNEL float reduce_sum() const { return hn::GetLane(hn::SumOfLanes(Tag(), value)); }

  /// Result i is written to `out[kOutputStride * i]`.
  template <int kCount, int kOutputStride = 1>
  GHEART_KERNEL static void gather(const float* rows, int stride, VectorLanes row, VectorLanes* out) {
    if (const float* common_row = find_common_row(rows, stride, row)) {
      GHEART_UNROLL
      for (int i = 0; i < kCount; ++i) out[kOutputStride * i] = broadcast(common_row[i]);
      return;
    }
    const RowOffsets row_offsets(rows, stride, row);
    GHEART_UNROLL
    for (int first = 0; first < kCount; first += 4) {
      transpose<kOutputStride>(row_offsets.load_quads(0, first), row_offsets.load_quads(1, first),
                               row_offsets.load_quads(2, first), row_offsets.load_quads(3, first),
                               out + kOutputStride * first);
    }
  }

  /// A hardware gather costs one load per value. Loading 4 functions per cell and transposing needs a quarter
  /// of the loads.
  template <int kCount, int kOutputStride = 1>
  GHEART_KERNEL static void interpolate(const float* rows, VectorLanes row, VectorLanes fraction,
                                        VectorLanes* out) {
    const Vector f = fraction.value;
    if (const float* coefficients = find_common_row(rows, 2 * kCount, row)) {
      GHEART_UNROLL
      for (int i = 0; i < kCount; ++i) {
        out[kOutputStride * i] = hn::MulAdd(f, broadcast(coefficients[i / 4 * 8 + i % 4 + 4]).value,
                                            broadcast(coefficients[i / 4 * 8 + i % 4]).value);
      }
      return;
    }
    const RowOffsets row_offsets(rows, 2 * kCount, row);
    const Vector f0 = hn::Broadcast<0>(f), f1 = hn::Broadcast<1>(f), f2 = hn::Broadcast<2>(f),
                 f3 = hn::Broadcast<3>(f);
    GHEART_UNROLL
    for (int first = 0; first < kCount; first += 4) {
      const int column = 2 * first;
      transpose<kOutputStride>(row_offsets.evaluate_linear(0, column, f0),
                               row_offsets.evaluate_linear(1, column, f1),
                               row_offsets.evaluate_linear(2, column, f2),
                               row_offsets.evaluate_linear(3, column, f3), out + kOutputStride * first);
    }
  }

  GHEART_KERNEL friend VectorLanes operator+(VectorLanes a, VectorLanes b) {
    return hn::Add(a.value, b.value);
  }
  GHEART_KERNEL friend VectorLanes operator-(VectorLanes a, VectorLanes b) {
    return hn::Sub(a.value, b.value);
  }
  GHEART_KERNEL friend VectorLanes operator*(VectorLanes a, VectorLanes b) {
    return hn::Mul(a.value, b.value);
  }
  GHEART_KERNEL friend VectorLanes operator/(VectorLanes a, VectorLanes b) {
    return hn::Div(a.value, b.value);
  }
  GHEART_KERNEL friend VectorLanes operator-(VectorLanes a) { return hn::Neg(a.value); }
  GHEART_KERNEL friend Mask operator<(VectorLanes a, VectorLanes b) { return hn::Lt(a.value, b.value); }
  GHEART_KERNEL friend Mask operator>(VectorLanes a, VectorLanes b) { return hn::Gt(a.value, b.value); }
  GHEART_KERNEL friend Mask operator>=(VectorLanes a, VectorLanes b) { return hn::Ge(a.value, b.value); }
  GHEART_KERNEL friend Mask operator==(VectorLanes a, VectorLanes b) { return hn::Eq(a.value, b.value); }
  GHEART_KERNEL friend VectorLanes min(VectorLanes a, VectorLanes b) { return hn::Min(a.value, b.value); }
  GHEART_KERNEL friend VectorLanes max(VectorLanes a, VectorLanes b) { return hn::Max(a.value, b.value); }
  GHEART_KERNEL friend VectorLanes abs(VectorLanes a) { return hn::Abs(a.value); }
  GHEART_KERNEL friend VectorLanes floor(VectorLanes a) { return hn::Floor(a.value); }
  GHEART_KERNEL friend VectorLanes sqrt(VectorLanes a) { return hn::Sqrt(a.value); }

  // Highway's Exp and Log are accurate to 1 ulp, which the models do not need, and take twice as many
  // instructions as these.

  /// Relative error < 4e-6 for |x| < 20. x is clamped so that the result is a normal float.
  GHEART_KERNEL friend VectorLanes exp(VectorLanes x) {
    const VectorLanes log2_value = min(max(x * 1.4426950408889634, -125.0), 125.0);
    const auto integer_part = hn::NearestInt(log2_value.value);
    const VectorLanes f = log2_value - VectorLanes(hn::ConvertTo(Tag(), integer_part)), f2 = f * f;
    const VectorLanes power =
        (1.0 + 0.69314718 * f) + f2 * ((0.24022107 + 0.05550327 * f) + f2 * (0.00967604 + 0.00134004 * f));
    return hn::BitCast(Tag(), hn::Add(hn::BitCast(IntTag(), power.value), hn::ShiftLeft<23>(integer_part)));
  }

  /// Absolute error < 3e-6 for positive normal x: ln x = e ln 2 + 2 atanh((m - 1) / (m + 1)), with m near 1.
  GHEART_KERNEL friend VectorLanes log(VectorLanes x) {
    const auto bits = hn::BitCast(IntTag(), x.value);
    const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(IntTag(), 0x3f3504f3)));  // sqrt(1/2)
    const VectorLanes m = hn::BitCast(Tag(), hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
    const VectorLanes s = (m - 1.0) / (m + 1.0), s2 = s * s;
    return VectorLanes(hn::ConvertTo(Tag(), exponent)) * 0.6931471805599453 +
           s * (2.0 + s2 * (0.66655 + s2 * 0.41208));
  }

 private:
  /// Returns the row if all lanes have the same row index, and null otherwise.
  GHEART_KERNEL static const float* find_common_row(const float* rows, int stride, VectorLanes row) {
    const float first = hn::GetLane(row.value);
    return all_of(row == broadcast(first)) ? rows + static_cast<std::ptrdiff_t>(first) * stride : nullptr;
  }

  /// Offset of each lane's table row.
  struct RowOffsets {
    const float* base;
    std::int32_t offsets[kWidth];

    GHEART_KERNEL RowOffsets(const float* rows, int stride, VectorLanes row) : base(rows) {
      hn::StoreU(hn::Mul(hn::NearestInt(row.value), hn::Set(IntTag(), stride)), IntTag(), offsets);
    }

    /// Loads 4 values from the row of each of the cells `cell`, `cell` + 4, ..., one row per 128-bit block.
    template <class PartialTag = Tag>
    GHEART_KERNEL hn::Vec<PartialTag> load_quads(int cell, int column) const {
      constexpr int kLaneCount = hn::MaxLanes(PartialTag());
      if constexpr (kLaneCount == 4) {
        return hn::LoadU(PartialTag(), base + offsets[cell] + column);
      } else {
        return hn::Combine(PartialTag(), load_quads<hn::Half<PartialTag>>(cell + kLaneCount / 2, column),
                           load_quads<hn::Half<PartialTag>>(cell, column));
      }
    }

    /// Returns value + `fraction` * slope for 4 values, whose slopes follow them in the row.
    GHEART_KERNEL Vector evaluate_linear(int cell, int column, Vector fraction) const {
#if HWY_TARGET <= HWY_AVX3
      // Loading 8 floats per cell and shuffling halves the number of loads.
      const hn::Half<Tag> half;
      const auto load_pair = [&](int first) __attribute__((always_inline)) {
        return hn::Combine(Tag(), hn::LoadU(half, base + offsets[first + 4] + column),
                           hn::LoadU(half, base + offsets[first] + column));
      };
      const Vector low = load_pair(cell), high = load_pair(cell + 8);
      return hn::MulAdd(fraction, Vector{_mm512_shuffle_f32x4(low.raw, high.raw, 0xDD)},
                        Vector{_mm512_shuffle_f32x4(low.raw, high.raw, 0x88)});
#else
      return hn::MulAdd(fraction, load_quads(cell, column + 4), load_quads(cell, column));
#endif
    }
  };

  /// Transposes the 4 x 4 values in each 128-bit block.
  template <int kOutputStride>
  GHEART_KERNEL static void transpose(Vector a, Vector b, Vector c, Vector d, VectorLanes* out) {
    const Vector ac_low = hn::InterleaveLower(Tag(), a, c), ac_high = hn::InterleaveUpper(Tag(), a, c);
    const Vector bd_low = hn::InterleaveLower(Tag(), b, d), bd_high = hn::InterleaveUpper(Tag(), b, d);
    out[0] = hn::InterleaveLower(Tag(), ac_low, bd_low);
    out[kOutputStride] = hn::InterleaveUpper(Tag(), ac_low, bd_low);
    out[2 * kOutputStride] = hn::InterleaveLower(Tag(), ac_high, bd_high);
    out[3 * kOutputStride] = hn::InterleaveUpper(Tag(), ac_high, bd_high);
  }
};

}  // namespace
}  // namespace gheart
