#pragma once

#include <cstdint>

#include "kernels/core/half.hpp"
#include "kernels/core/portable.hpp"

namespace gheart {

/// Two lane values combined into one of twice the width. A cell model is a long dependency chain, and
/// interleaving two chains hides instruction latency.
template <class T>
struct InterleavedLanes {
  using Real = typename T::Real;
  struct Mask {
    typename T::Mask low, high;
  };
  static constexpr int kWidth = 2 * T::kWidth;
  static constexpr bool kUsesTables = T::kUsesTables;

  T low, high;

  InterleavedLanes() = default;
  GHEART_KERNEL InterleavedLanes(double constant) : low(constant), high(constant) {}
  GHEART_KERNEL InterleavedLanes(T first, T second) : low(first), high(second) {}
  GHEART_KERNEL static InterleavedLanes broadcast(Real value) {
    return {T::broadcast(value), T::broadcast(value)};
  }

  GHEART_KERNEL static InterleavedLanes load(const Real* source) {
    return {T::load(source), T::load(source + T::kWidth)};
  }
  GHEART_KERNEL static InterleavedLanes load_half(const Half* source) {
    return {T::load_half(source), T::load_half(source + T::kWidth)};
  }
  GHEART_KERNEL static InterleavedLanes load_index(const std::uint16_t* source) {
    return {T::load_index(source), T::load_index(source + T::kWidth)};
  }
  GHEART_KERNEL void store(Real* destination) const {
    low.store(destination);
    high.store(destination + T::kWidth);
  }
  GHEART_KERNEL static Mask make_mask(std::uint32_t bits) {
    return {T::make_mask(bits), T::make_mask(bits >> T::kWidth)};
  }
  GHEART_KERNEL static bool any_of(Mask mask) { return T::any_of(T::mask_or(mask.low, mask.high)); }
  GHEART_KERNEL static bool all_of(Mask mask) { return T::all_of(T::mask_and(mask.low, mask.high)); }
  GHEART_KERNEL static Mask mask_and(Mask a, Mask b) {
    return {T::mask_and(a.low, b.low), T::mask_and(a.high, b.high)};
  }
  GHEART_KERNEL static Mask mask_or(Mask a, Mask b) {
    return {T::mask_or(a.low, b.low), T::mask_or(a.high, b.high)};
  }
  GHEART_KERNEL static InterleavedLanes select(Mask mask, InterleavedLanes if_true,
                                               InterleavedLanes if_false) {
    return {T::select(mask.low, if_true.low, if_false.low),
            T::select(mask.high, if_true.high, if_false.high)};
  }

  template <int kCount>
  GHEART_KERNEL static void gather(const Real* rows, int stride, InterleavedLanes row,
                                   InterleavedLanes* out) {
    T::template gather<kCount, 2>(rows, stride, row.low, &out->low);
    T::template gather<kCount, 2>(rows, stride, row.high, &out->high);
  }
  template <int kCount>
  GHEART_KERNEL static void interpolate(const float* rows, InterleavedLanes row, InterleavedLanes fraction,
                                        InterleavedLanes* out) {
    T::template interpolate<kCount, 2>(rows, row.low, fraction.low, &out->low);
    T::template interpolate<kCount, 2>(rows, row.high, fraction.high, &out->high);
  }

  GHEART_KERNEL friend InterleavedLanes operator+(InterleavedLanes a, InterleavedLanes b) {
    return {a.low + b.low, a.high + b.high};
  }
  GHEART_KERNEL friend InterleavedLanes operator-(InterleavedLanes a, InterleavedLanes b) {
    return {a.low - b.low, a.high - b.high};
  }
  GHEART_KERNEL friend InterleavedLanes operator*(InterleavedLanes a, InterleavedLanes b) {
    return {a.low * b.low, a.high * b.high};
  }
  GHEART_KERNEL friend InterleavedLanes operator/(InterleavedLanes a, InterleavedLanes b) {
    return {a.low / b.low, a.high / b.high};
  }
  GHEART_KERNEL friend InterleavedLanes operator-(InterleavedLanes a) { return {-a.low, -a.high}; }
  GHEART_KERNEL friend Mask operator<(InterleavedLanes a, InterleavedLanes b) {
    return {a.low < b.low, a.high < b.high};
  }
  GHEART_KERNEL friend Mask operator>(InterleavedLanes a, InterleavedLanes b) { return b < a; }
  GHEART_KERNEL friend Mask operator>=(InterleavedLanes a, InterleavedLanes b) {
    return {a.low >= b.low, a.high >= b.high};
  }
  GHEART_KERNEL friend Mask operator==(InterleavedLanes a, InterleavedLanes b) {
    return {a.low == b.low, a.high == b.high};
  }
  GHEART_KERNEL friend InterleavedLanes min(InterleavedLanes a, InterleavedLanes b) {
    return {min(a.low, b.low), min(a.high, b.high)};
  }
  GHEART_KERNEL friend InterleavedLanes max(InterleavedLanes a, InterleavedLanes b) {
    return {max(a.low, b.low), max(a.high, b.high)};
  }
  GHEART_KERNEL friend InterleavedLanes abs(InterleavedLanes a) { return {abs(a.low), abs(a.high)}; }
  GHEART_KERNEL friend InterleavedLanes floor(InterleavedLanes a) { return {floor(a.low), floor(a.high)}; }
  GHEART_KERNEL friend InterleavedLanes sqrt(InterleavedLanes a) { return {sqrt(a.low), sqrt(a.high)}; }
  GHEART_KERNEL friend InterleavedLanes exp(InterleavedLanes a) { return {exp(a.low), exp(a.high)}; }
  GHEART_KERNEL friend InterleavedLanes log(InterleavedLanes a) { return {log(a.low), log(a.high)}; }
};

}  // namespace gheart
