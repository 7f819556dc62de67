// A pixel is linear in the colours of a live overlay that has no opacity of its own. A ray can therefore be
// cached as a fixed colour plus a few taps: weighted depths at which to sample the overlay. A tap packs the
// depth (16 bits), the weight (15 bits, up to 2) and a flag for whether another tap follows.

layout(binding = 2, r32ui) uniform uimage2DArray taps;
layout(binding = 3, rgba16f) uniform image2D fixed_colours;

const float TAP_WEIGHT_UNIT = 2.0 / 32767.0;

uint pack_tap(float normalised_depth, float weight, bool has_next) {
  return uint(clamp(normalised_depth, -1.0, 1.0) * 32767.0 + 32768.5) << 16 |
         min(uint(weight / TAP_WEIGHT_UNIT + 0.5), 32767u) << 1 | uint(has_next);
}
float get_tap_depth(uint tap) { return (float(int(tap >> 16)) - 32768.0) / 32767.0; }
float get_tap_weight(uint tap) { return float(int(tap >> 1 & 32767u)) * TAP_WEIGHT_UNIT; }
bool tap_has_next(uint tap) { return (tap & 1u) != 0u; }
