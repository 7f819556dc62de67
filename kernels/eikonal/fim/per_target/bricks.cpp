// Compiled once per instruction set, which GHEART_TARGET identifies.
#include "kernels/eikonal/fim/brick_patches.hpp"
#include "kernels/eikonal/fim/host_team.hpp"
#include "kernels/eikonal/fim/launch.hpp"
#include "kernels/simd/vector_lanes.hpp"

namespace gheart::eikonal {
namespace {

struct VectorOps {
  using Lanes = VectorLanes;

  /// Lane i loads `base[i + offset[i]]`.
  GHEART_KERNEL static Lanes gather_at_offset(const float* base, Lanes offset) {
    const auto index = hn::Add(hn::NearestInt(offset.value), hn::Iota(Lanes::IntTag(), 0));
    return hn::GatherIndex(Lanes::Tag(), base, index);
  }
  GHEART_KERNEL static float get_min_lane(Lanes lanes) {
    return hn::GetLane(hn::MinOfLanes(Lanes::Tag(), lanes.value));
  }
  GHEART_KERNEL static std::uint32_t get_mask_bits(Lanes::Mask mask) {
    std::uint8_t bytes[8] = {};
    hn::StoreMaskBits(Lanes::Tag(), mask, bytes);
    return bytes[0] | bytes[1] << 8;
  }
};

__attribute__((flatten)) void solve_bricks_with_simd(const FastIterativeView& view,
                                                     const BrickPatches& patches) {
  solve_on_host<HostTeam<VectorOps>>(view, patches);
}

}  // namespace

constinit const FastIterativeKernels FastIterativeKernels::GHEART_TARGET{solve_bricks_with_simd};

}  // namespace gheart::eikonal
