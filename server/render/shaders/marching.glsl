// Ray intervals, empty-space skipping and output of the composited colour.

// Per density channel, the distance in cells to the nearest visible cell. Per label channel, its extinction.
layout(binding = 9) uniform usampler3D skip_fields[DENSITY_COUNT];
layout(binding = 18) uniform sampler3D label_extinctions[CHANNEL_COUNT];
// Colour and depth of the rasterised shapes.
layout(binding = 28) uniform sampler2D shapes;
layout(binding = 30) uniform sampler3D simulated_voxels;
layout(binding = 1, rgba16f) uniform image2D layers;
layout(std430, binding = 1) writeonly buffer Picked { vec2 picked; };

const float INFINITE_DEPTH = 1e9;

vec2 tile_depths;
vec4 shape;
float step_length;
float near;
float far;
// Ray interval inside each density channel's box, and the normal of the face or clip plane at its entry.
vec2 spans[DENSITY_COUNT];
vec3 entry_normals[DENSITY_COUNT];
vec3 cell_origins[DENSITY_COUNT];
vec3 cell_directions[DENSITY_COUNT];
vec3 last_cells[DENSITY_COUNT];

Ray simulated_ray;

// Weight of an overlay from the solver's grid: 0 on unsimulated parts, such as a vessel next to the muscle.
float sample_simulated_mask(int i, float t) {
  if (!IS_CONFINED(i)) return 1.0;
  return to_coverage(textureLod(simulated_voxels, simulated_ray.origin + t * simulated_ray.direction, 0.0).x);
}

vec2 clipped_span;
vec3 clip_normal;

vec3 replace_zeros(vec3 v) { return mix(v, vec3(1e-12), lessThan(abs(v), vec3(1e-12))); }

void intersect_density_bounds(int i) {
  vec3 inverse = 1.0 / replace_zeros(directions[i]);
  vec3 a = -origins[i] * inverse;
  vec3 entries = min(a, a + inverse);
  vec3 exits = max(a, a + inverse);
  float entry = max(entries.x, max(entries.y, entries.z));
  vec3 face = -sign(inverse) * step(entry, entries);
  entry_normals[i] =
      entry > clipped_span.x ? normalize(face * mat3(frame.channels[i].to_texture)) : clip_normal;
  spans[i] = vec2(max(entry, clipped_span.x), min(min(exits.x, exits.y), min(exits.z, clipped_span.y)));
  if (spans[i].x < spans[i].y) {
    near = min(near, spans[i].x);
    far = max(far, spans[i].y);
  }
  cell_origins[i] = origins[i] * frame.channels[i].cells.xyz;
  cell_directions[i] = replace_zeros(directions[i] * frame.channels[i].cells.xyz);
  last_cells[i] = ceil(frame.channels[i].cells.xyz) - 1.0;
}

// Sets `near` and `far`. Samples lie at integer multiples of the step from `near`, regardless of skipping.
void start_march() {
  Tile tile = get_work_group_tile();
  pixel = tile.corner + get_offset_in_tile(int(gl_LocalInvocationIndex));
  tile_depths = tile.depth_span;
  ray = make_pixel_ray(vec2(pixel));
  FOR_EACH_CHANNEL(transform_ray_to_texture)
  simulated_ray =
      Ray((frame.to_simulated * vec4(ray.origin, 1.0)).xyz, mat3(frame.to_simulated) * ray.direction);
  step_length = frame.march.x;
  shape = texelFetch(shapes, min(pixel, textureSize(shapes, 0) - 1), 0);
  clipped_span = vec2(max(-frame.march.w, -0.98 / max(frame.forward.w, 1e-9)), shape.w);
  clip_normal = -ray.direction;
  for (int i = 0; i < frame.counts.x; ++i) {
    vec4 plane = frame.planes[i];
    float rate = replace_zeros(vec3(dot(plane.xyz, ray.direction))).x;
    float crossing = (plane.w - dot(plane.xyz, ray.origin)) / rate;
    if (rate > 0.0) {
      clipped_span.y = min(clipped_span.y, crossing);
    } else if (crossing > clipped_span.x) {
      clipped_span.x = crossing;
      clip_normal = plane.xyz;
    }
  }
  near = INFINITE_DEPTH;
  far = -INFINITE_DEPTH;
  FOR_EACH_DENSITY(intersect_density_bounds)
  far = min(far, tile_depths.y);
}

float probe_t;
float empty_until;

// A cell at distance d is the centre of an empty cube of 2 d - 1 cells, so the ray can skip to its exit.
void limit_skip(int i) {
  float t = max(probe_t, spans[i].x);
  vec3 cell = clamp(floor(cell_origins[i] + t * cell_directions[i]), vec3(0.0), last_cells[i]);
  float distance = float(texelFetch(skip_fields[i], ivec3(cell), 0).x);
  vec3 exits =
      (cell + 0.5 + sign(cell_directions[i]) * (distance - 0.5) - cell_origins[i]) / cell_directions[i];
  float empty_end = distance > 0.0 ? max(t, min(exits.x, min(exits.y, exits.z))) + 0.01 * step_length : t;
  empty_until = min(empty_until, t < spans[i].y ? empty_end : INFINITE_DEPTH);
}

// Returns the last sample at or after `t` that no material precedes.
float skip_empty_space(float t) {
  empty_until = max(t, tile_depths.x);
  do {
    probe_t = empty_until;
    empty_until = INFINITE_DEPTH;
    FOR_EACH_DENSITY(limit_skip)
  } while (empty_until > probe_t && empty_until < far);
  if (empty_until >= far) return far;
  return max(t, near + floor((empty_until - near) / step_length - 0.01) * step_length);
}

vec4 composite_over_shapes(vec4 sum) {
  return shape.w < INFINITE_DEPTH ? sum + (1.0 - sum.a) * vec4(shape.rgb, 1.0) : sum;
}

// `sum` has premultiplied alpha. The sample at `depth` made the largest `contribution` to it.
void store_pixel(vec4 sum, float depth, float contribution) {
  if (frame.counts.z != 0 && pixel == ivec2(0))
    picked = shape.w < INFINITE_DEPTH && contribution < 0.02 * (1.0 - sum.a) ? vec2(shape.w, 1.0)
                                                                             : vec2(depth, contribution);
#if !FIRST_PASS
  vec4 lower_layer = imageLoad(layers, pixel);
  sum += ADDITIVE != 0 ? vec4(lower_layer.rgb, (1.0 - sum.a) * lower_layer.a) : (1.0 - sum.a) * lower_layer;
#endif
#if LAST_PASS
  imageStore(output_image, pixel, compute_final_colour(composite_over_shapes(sum), frame.background.rgb));
#else
  imageStore(layers, pixel, sum);
#endif
}
