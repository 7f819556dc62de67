// Ray tiles and channel sampling.
//
// llvmpipe runs eight rays in lockstep, executes both sides of every `if`, and reloads a uniform at each use.
// Programs are therefore specialised by constants, cheap loops are separated from expensive ones, and
// uniforms are copied into variables before a loop starts.

layout(local_size_x = GROUP_SIZE) in;

struct Tile {
  ivec2 corner;
  vec2 depth_span;  // No material lies outside this interval.
};
layout(std430, binding = 0) readonly buffer Tiles { Tile tiles[]; };

const int CHANNEL_COUNT = DENSITY_COUNT + OVERLAY_COUNT;
const float TABLE_SIZE = 1024.0;

// Density texels hold gradient and value. Overlay texels hold value (labels: colour) x mask, and mask.
layout(binding = 0) uniform sampler3D volumes[CHANNEL_COUNT];
// Two rows per channel: colour; and extinction, its integral and the gradient opacity factor.
layout(binding = 27) uniform sampler1DArray tables;
layout(binding = 0, rgba8) uniform writeonly image2D output_image;

Ray ray;
ivec2 pixel;
vec3 origins[CHANNEL_COUNT];
vec3 directions[CHANNEL_COUNT];
vec3 sizes[CHANNEL_COUNT];

Tile get_work_group_tile() { return tiles[frame.counts.y + int(gl_WorkGroupID.x)]; }

// Eight consecutive invocations cover 4 x 2 pixels, which keeps their rays coherent.
ivec2 get_offset_in_tile(int i) { return ivec2((i & 3) | ((i >> 1) & 4), ((i >> 2) & 1) | ((i >> 3) & 6)); }

void transform_ray_to_texture(int i) {
  origins[i] = (frame.channels[i].to_texture * vec4(ray.origin, 1.0)).xyz;
  directions[i] = mat3(frame.channels[i].to_texture) * ray.direction;
  sizes[i] = frame.channels[i].texels.xyz;
}

vec3 get_texture_coordinates(int i, float t) { return origins[i] + t * directions[i]; }

vec4 lookup_table(int row, float value) {
  return textureLod(tables, vec2((value * (TABLE_SIZE - 1.0) + 0.5) / TABLE_SIZE, row), 0.0);
}
vec3 lookup_colour(int i, float value) { return lookup_table(2 * i, value).rgb; }

// Cubic B-spline from eight linear fetches at the corners of a box (Sigg and Hadwiger 2005). If four
// alternate corners differ by less than `tolerance`, returns the linear fit through them instead.
vec4 fetch_cubic(int i, vec3 coordinates, float tolerance) {
  vec3 x = coordinates * sizes[i] - 0.5;
  vec3 f = fract(x);
  vec3 r = 1.0 - f;
  vec3 w0 = r * r * r / 6.0;
  vec3 w1 = 2.0 / 3.0 - 0.5 * f * f * (2.0 - f);
  vec3 w3 = f * f * f / 6.0;
  vec3 upper = 1.0 - w0 - w1;
  vec3 a = (x - f - 0.5 + w1 / (w0 + w1)) / sizes[i];
  vec3 b = (x - f + 1.5 + w3 / upper) / sizes[i];
  vec4 sum = vec4(0.0);
  vec4 plane;
  // With a loop counter the compiler would unroll, and llvmpipe would always execute both iterations.
  bool needs_second_pass = false;
  bool has_all_corners;
  do {
    vec4 first = textureLod(volumes[i], a, 0.0);
    vec4 xy = textureLod(volumes[i], vec3(b.xy, a.z), 0.0);
    vec4 xz = textureLod(volumes[i], vec3(b.x, a.y, b.z), 0.0);
    vec4 yz = textureLod(volumes[i], vec3(a.x, b.yz), 0.0);
    vec3 lower = 1.0 - upper;
    sum += lower.x * (lower.y * lower.z * first + upper.y * upper.z * yz) +
           upper.x * (upper.y * lower.z * xy + lower.y * upper.z * xz);
    vec3 plane_weights = 0.5 * (upper.x + upper.y + upper.z) - upper;
    plane = first + plane_weights.x * (yz - first) + plane_weights.y * (xz - first) +
            plane_weights.z * (xy - first);
    has_all_corners = needs_second_pass;
    needs_second_pass =
        !needs_second_pass &&
        !all(lessThan(max(max(first, xy), max(xz, yz)) - min(min(first, xy), min(xz, yz)), vec4(tolerance)));
    // Swapping the bounds selects the other four corners.
    vec3 other = a;
    a = b;
    b = other;
    upper = lower;
  } while (needs_second_pass);
  return has_all_corners ? sum : plane;
}

vec4 fetch_overlay(int i, vec3 coordinates) {
#if CUBIC_OVERLAY
  return fetch_cubic(i, coordinates, 0.015);
#else
  return textureLod(volumes[i], coordinates, 0.0);
#endif
}

// Dividing by the mask excludes undefined voxels from the interpolation.
float decode_overlay_value(vec4 texel) { return texel.x / max(texel.y, 1e-5); }
float to_coverage(float mask) { return clamp(2.0 * mask - 0.5, 0.0, 1.0); }
