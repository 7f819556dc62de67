// Context-preserving ray casting of density channels, fused with the overlay channels on the anatomy.
// docs/rendering.md gives the equations, and reference.cpp evaluates them directly.
//
// The ray advances in segments, over which each value is assumed linear. Extinction is pre-integrated in a
// table, and colour is evaluated at the mean absorption point, which avoids ring artefacts at long steps.

layout(binding = 29) uniform sampler3D occlusion;

// The current segment [t0, t1], and each channel's samples at its endpoints.
float t0;
float t1;
vec4 start_samples[CHANNEL_COUNT];
vec4 end_samples[CHANNEL_COUNT];
vec2 end_extinctions[CHANNEL_COUNT];
float optical_depths[CHANNEL_COUNT];
bool has_material;

vec4 surfaces[CHANNEL_COUNT];
vec3 surface_colours[CHANNEL_COUNT];
vec4 context_model;
LightSource light_source;
float depth_scale;
vec3 strides;

vec4 sum = vec4(0.0);
float picked_depth = 0.0;
float picked_contribution = 0.0;

// Sums over the segment's material, each weighted by optical depth.
float segment_depth;
vec3 segment_colour;
float segment_live;
float segment_t;
float live_t;

void load_channel_uniforms(int i) {
  surfaces[i] = frame.channels[i].surface;
  surface_colours[i] = lookup_colour(i, surfaces[i].x);
}

// Returns the channel's value in w.
vec4 read_channel(int i, float t) {
  if (i < DENSITY_COUNT) return textureLod(volumes[i], get_texture_coordinates(i, t), 0.0);
  vec4 texel = fetch_overlay(i, get_texture_coordinates(i, t));
  return vec4(to_coverage(texel.y) * sample_simulated_mask(i, t), 0.0, 0.0, decode_overlay_value(texel));
}

void begin_channel(int i, float t) {
  end_samples[i] = read_channel(i, t);
  if (!IS_SURFACE(i)) end_extinctions[i] = lookup_table(2 * i + 1, end_samples[i].w).xy;
}
void begin_density(int i) { begin_channel(i, t1); }
void begin_overlay(int i) {
  if (HAS_OPACITY(i) && !IS_LABELS(i)) begin_channel(i, t0);
}

// Advances channel `i` to t1, and returns its mean extinction over the segment.
float advance_channel(int i) {
  start_samples[i] = end_samples[i];
  vec2 start_extinction = end_extinctions[i];
  begin_channel(i, t1);
  float value_change = end_samples[i].w - start_samples[i].w;
  return abs(value_change) > 4.0 / TABLE_SIZE ? (end_extinctions[i].y - start_extinction.y) / value_change
                                      : 0.5 * (start_extinction.x + end_extinctions[i].x);
}

float get_length_in_bounds(int i) { return max(min(t1, spans[i].y) - max(t0, spans[i].x), 0.0); }
bool is_cut_face(int i) {
  return t0 <= spans[i].x && (!IS_SURFACE(i) || start_samples[i].w >= surfaces[i].x);
}
bool crosses_surface(int i) {
  return (start_samples[i].w >= surfaces[i].x) != (end_samples[i].w >= surfaces[i].x);
}

// Fraction of the segment that lies in tissue.
float compute_tissue_fraction() {
  float value_change = abs(end_samples[ANATOMY_INDEX].w - start_samples[ANATOMY_INDEX].w);
  return clamp((max(start_samples[ANATOMY_INDEX].w, end_samples[ANATOMY_INDEX].w) - TISSUE_EDGE) /
                   max(value_change, 1e-6),
               0.0, 1.0);
}

void advance_density(int i) {
  float extinction = advance_channel(i);
  if (IS_SURFACE(i))
    optical_depths[i] =
        get_length_in_bounds(i) > 0.0 && (is_cut_face(i) || crosses_surface(i)) ? surfaces[i].y : 0.0;
  else
    optical_depths[i] = extinction * get_length_in_bounds(i);
  has_material = has_material || optical_depths[i] > 1e-5;
}

// Returns the next segment's length in steps. The smoothed anatomy's value bounds the distance to its
// surface, so strides are longer far inside or outside it. A stride may absorb only a few per cent of the
// light, because it could otherwise skip a wavefront in an overlay.
float compute_stride() {
  if (!STRIDES) return 1.0;
  float value = end_samples[0].w;
  // Shading that depends on the gradient magnitude requires sampling the whole edge.
  float interior_threshold = CONTEXT || HAS_GRADIENT_CURVE(0) || IS_SURFACE(0) ? 0.96 : 0.72;
  float max_step_count = abs(value - 0.5) > 0.499                     ? strides.x
                         : value > interior_threshold || value < 0.04 ? 0.5 * strides.x
                                                                      : 1.0;
  float absorbed = IS_SURFACE(0) ? 0.0 : (1.0 - sum.a) * end_extinctions[0].x * step_length * strides.y;
  return max(floor(min(max_step_count, strides.z / max(absorbed, 1e-6))), 1.0);
}

void advance_segment() {
  t0 = t1;
  t1 = min(t0 + compute_stride() * step_length, far);
  has_material = false;
  FOR_EACH_DENSITY(advance_density)
  if (OVERLAY_HAS_OPACITY)
    has_material = has_material || compute_tissue_fraction() * get_length_in_bounds(ANATOMY_INDEX) > 0.0;
}

// Mean absorption point of channel `i`, as a fraction of the segment in [0, 1].
float compute_mean_absorption_point(int i) {
  float value_change = end_samples[i].w - start_samples[i].w;
  float crossing = clamp(
      (surfaces[i].x - start_samples[i].w) / (abs(value_change) > 1e-6 ? value_change : 1e-6), 0.0, 1.0);
  if (IS_SURFACE(i)) return crossing;
  vec2 material_span = value_change >= 0.0 ? vec2(crossing, 1.0) : vec2(0.0, crossing);
  // Rational approximation of 1 / x - 1 / (e^x - 1), within 3%.
  float x = optical_depths[i];
  return mix(material_span.x, material_span.y, (5.0 + x) / (10.0 + x * (3.7 + x)));
}

// Gradient per unit length, by finite differences at the corners of a tetrahedron.
vec3 compute_overlay_gradient(int i, float t) {
  vec3 coordinates = get_texture_coordinates(i, t);
  const vec2 k = vec2(0.8, -0.8);
#define CORNER(c) (c * decode_overlay_value(textureLod(volumes[i], coordinates + c / sizes[i], 0.0)))
  vec3 per_voxel = (CORNER(k.xyy) + CORNER(k.yyx) + CORNER(k.yxy) + CORNER(k.xxx)) / (4.0 * k.x * k.x);
  return (per_voxel * sizes[i]) * mat3(frame.channels[i].to_texture);
}

// The sample being shaded.
float sample_t;
vec3 normal;
// Its blended overlays (colour x coverage, coverage), and the weight of the live overlay if that is tapped.
vec4 overlay;
float live_weight;

float compute_contour_coverage(int i, float value) {
  vec3 gradient = compute_overlay_gradient(i, sample_t) * surfaces[i].z;
  float slope = length(gradient - dot(gradient, normal) * normal) * frame.light.w;
  float distance = abs(fract(surfaces[i].z * value + surfaces[i].w + 0.5) - 0.5);
  // Contours fade where they are dense, as across a line of block.
  return (1.0 - smoothstep(0.3, 1.0, distance / max(slope, 1e-6))) * (1.0 - smoothstep(0.15, 0.4, slope));
}

void blend_overlay(int i) {
  vec4 layer;
  if (IS_LABELS(i)) {
    layer = fetch_overlay(i, get_texture_coordinates(i, sample_t));
    layer = vec4(layer.rgb / max(layer.a, 1e-5), to_coverage(layer.a) * sample_simulated_mask(i, sample_t));
  } else {
    vec4 texel = HAS_OPACITY(i) && !IS_SURFACE(ANATOMY_INDEX)
                     ? mix(start_samples[i], end_samples[i], (sample_t - t0) / (t1 - t0 + 1e-9))
                     : read_channel(i, sample_t);
    layer = vec4(i == TAPPED_INDEX ? vec3(0.0) : lookup_colour(i, texel.w), texel.x);
    if (HAS_CONTOURS(i)) layer.rgb *= 1.0 - 0.75 * compute_contour_coverage(i, texel.w);
  }
  float retained_fraction = ADDITIVE != 0 ? 1.0 : 1.0 - layer.a;
  overlay =
      vec4(layer.a * layer.rgb + retained_fraction * overlay.rgb, layer.a + (1.0 - layer.a) * overlay.a);
  live_weight = i == TAPPED_INDEX ? layer.a : retained_fraction * live_weight;
}

vec2 ambient_visibility() {
#if OCCLUDED
  vec3 coordinates = ray.origin + sample_t * ray.direction + 2.0 * frame.shading_options.z * normal;
  // Mean ambient visibility (w), and its first moment over directions (xyz).
  vec4 visibility_moments = textureLod(occlusion, (frame.to_occlusion * vec4(coordinates, 1.0)).xyz, 0.0) -
                            vec4(0.5, 0.5, 0.5, 0.0);
  vec2 visibility = visibility_moments.w + 2.0 * vec2(dot(visibility_moments.xyz, normal),
                                                      dot(visibility_moments.xyz, light_source.direction));
  visibility = clamp(visibility / vec2(1.0, 0.55 + 0.45 * dot(normal, light_source.direction)), 0.0, 1.0);
  // Walls that kappa_t makes transparent also occlude less.
  float occlusion_scale = CONTEXT ? exp(-2.5 * context_model.x) : 1.0;
  return mix(vec2(1.0), visibility * visibility, frame.shading_options.y * occlusion_scale);
#else
  return vec2(1.0);
#endif
}

// The paper's factor m, for gradient magnitude g and Blinn-Phong intensity s.
float compute_context_factor(float g, float s) {
  float depth = clamp(0.5 + sample_t * depth_scale, 0.0, 1.0);
  float base = context_model.x * s * (1.0 - depth) * (1.0 - sum.a);
  return pow(clamp(g, GRADIENT_FLOOR, 1.0), pow(max(base, 1e-20), context_model.y));
}

void accumulate_material(float optical_depth, vec3 colour) {
  segment_depth += optical_depth;
  segment_colour += optical_depth * colour;
  segment_t += optical_depth * sample_t;
}

vec3 anatomy_colour;
Shading anatomy_light;

void shade_density(int i) {
  bool is_cut = is_cut_face(i);
  float point = IS_SURFACE(i) && is_cut ? 0.0 : compute_mean_absorption_point(i);
  sample_t = mix(t0, t1, point);
  vec4 texel = mix(start_samples[i], end_samples[i], point);
  if (SOLID) {
    // One false-position step locates the surface, and cubic interpolation gives a normal without facets.
    float residual = read_channel(i, sample_t).w - surfaces[i].x;
    vec2 other = residual > 0.0 ? vec2(t0, start_samples[i].w) : vec2(t1, end_samples[i].w);
    float slope = residual + surfaces[i].x - other.y;
    if (!is_cut && abs(slope) > 1e-6) sample_t = mix(sample_t, other.x, clamp(residual / slope, 0.0, 1.0));
    texel.xyz = (CUBIC_OVERLAY != 0 ? fetch_cubic(i, get_texture_coordinates(i, sample_t), 0.0)
                                    : read_channel(i, sample_t))
                    .xyz;
  }
  vec3 gradient = 2.0 * texel.xyz - 65536.0 / 65535.0;
  float g = length(gradient);
  // Lighting is two-sided, and the normal of homogeneous material points at the eye.
  float side = IS_SURFACE(i) ? end_samples[i].w - start_samples[i].w : dot(gradient, ray.direction);
  normal = normalize((side > 0.0 ? -gradient : gradient) + GRADIENT_FLOOR * light_source.to_eye);
  if (is_cut && (IS_SURFACE(i) || optical_depths[i] > 0.5)) normal = entry_normals[i];
  Shading light = compute_shading(light_source, normal, ambient_visibility());

  float optical_depth = optical_depths[i];
  if (!SOLID && (CONTEXT || HAS_GRADIENT_CURVE(i))) {
    float factor =
        CONTEXT ? compute_context_factor(IS_SURFACE(i) ? SURFACE_GRADIENT : g, light.blinn_phong) : 1.0;
    if (HAS_GRADIENT_CURVE(i)) factor *= lookup_table(2 * i + 1, g).z;
    // The factor scales the opacity per unit length, or that of the surface.
    float reference_length = IS_SURFACE(i) ? 1.0 : max(get_length_in_bounds(i), 1e-9);
    optical_depth =
        -reference_length * log(max(1.0 - factor * (1.0 - exp(-optical_depth / reference_length)), 1e-6));
  }

  vec3 colour = (HAS_ONE_COLOUR(i) ? surface_colours[i] : lookup_colour(i, texel.w)) +
                context_model.z * light.blinn_phong;
  if (OVERLAY_COUNT > 0 && i == ANATOMY_INDEX) {
    anatomy_colour = colour;
    anatomy_light = light;
    overlay = vec4(0.0);
    live_weight = 0.0;
    FOR_EACH_OVERLAY(blend_overlay)
    colour += (1.0 - context_model.w) * (overlay.rgb - overlay.a * colour);
    segment_live = optical_depth * light.gain * (1.0 - context_model.w) * live_weight;
    live_t = sample_t;
  }
  accumulate_material(optical_depth, light.gain * colour + light.highlight);
}

void advance_overlay(int i) {
  if (!HAS_OPACITY(i)) return;
  float tissue = compute_tissue_fraction() * get_length_in_bounds(ANATOMY_INDEX);
  if (IS_LABELS(i)) {
    optical_depths[i] = tissue * MAX_EXTINCTION *
                        textureLod(label_extinctions[i], get_texture_coordinates(i, 0.5 * (t0 + t1)), 0.0).x;
  } else if (IS_SURFACE(i)) {
    advance_channel(i);
    float point = compute_mean_absorption_point(i);
    float edge = mix(start_samples[ANATOMY_INDEX].w, end_samples[ANATOMY_INDEX].w, point) - TISSUE_EDGE;
    bool is_hit = crosses_surface(i) && min(start_samples[i].x, end_samples[i].x) > 0.0 &&
                  get_length_in_bounds(ANATOMY_INDEX) > 0.0;
    optical_depths[i] = is_hit && edge > 0.0 ? surfaces[i].y : 0.0;
  } else {
    optical_depths[i] = tissue * advance_channel(i);
    optical_depths[i] *= 0.5 * (start_samples[i].x + end_samples[i].x);
  }
  optical_depths[i] *= 1.0 - context_model.w;
}

// Shades an overlay's own opacity, such as a wave inside a transparent wall.
void shade_overlay(int i) {
  if (!HAS_OPACITY(i)) return;
  float point = IS_LABELS(i) ? 0.5 : compute_mean_absorption_point(i);
  sample_t = mix(t0, t1, point);
  Shading light = anatomy_light;
  vec3 colour;
  if (IS_LABELS(i)) {
    vec4 texel = fetch_overlay(i, get_texture_coordinates(i, sample_t));
    colour = texel.rgb / max(texel.a, 1e-5);
  } else {
    colour = lookup_colour(i, mix(start_samples[i].w, end_samples[i].w, point));
  }
  if (IS_SURFACE(i)) {
    vec3 gradient = compute_overlay_gradient(i, sample_t);
    light = compute_shading(
        light_source, normalize(faceforward(gradient, ray.direction, gradient) + 1e-6 * light_source.to_eye),
        vec2(1.0));
  }
  accumulate_material(optical_depths[i],
                      light.gain * mix(colour, anatomy_colour, context_model.w) + light.highlight);
}

// The tap being accumulated.
int tap_count = 0;
float tap_sum = 0.0;
float tap_moment = 0.0;
float tap_start = 0.0;
float tap_end = 0.0;
vec2 tap_limits;

void write_tap(bool has_next) {
  float depth = tap_start + tap_moment / max(tap_sum, 1e-9);
  imageStore(taps, ivec3(pixel, tap_count), uvec4(pack_tap(depth * tap_limits.y, tap_sum, has_next)));
}

// A wavefront inside a tap causes an error of up to its weight, with a probability proportional to its
// length. A tap therefore ends when weight^2 x length reaches the tolerance, and at any gap in the tissue.
void add_to_tap(float weight) {
  if (weight < 1e-5) return;
  float merged_weight = tap_sum + weight;
  bool has_gap = t0 > tap_end;
  bool is_last_tap = tap_count == MAX_TAPS - 1;
  if (tap_sum > 0.0 && !is_last_tap &&
      (has_gap || merged_weight * merged_weight * (live_t - tap_start) > tap_limits.x)) {
    write_tap(true);
    ++tap_count;
    tap_sum = 0.0;
    tap_moment = 0.0;
  }
  if (tap_sum == 0.0) tap_start = live_t;
  bool is_past_gap = tap_sum > 0.0 && has_gap;
  tap_moment += weight * (is_past_gap ? tap_moment / tap_sum : live_t - tap_start);
  tap_sum += weight;
  if (!is_past_gap) tap_end = t1;
}

void shade_segment() {
  segment_depth = 1e-12;
  segment_colour = vec3(0.0);
  segment_live = 0.0;
  segment_t = 0.0;
  FOR_EACH_OVERLAY(advance_overlay)
  FOR_EACH_DENSITY(shade_density)
  FOR_EACH_OVERLAY(shade_overlay)
  // Early termination: a segment that transmits under 1% of the light absorbs all of it.
  float transmittance = (1.0 - sum.a) * exp(-segment_depth);
  float contribution = 1.0 - sum.a - (transmittance < 0.01 ? 0.0 : transmittance);
  float scale = contribution / segment_depth;
  sum += vec4(scale * segment_colour, contribution);
  if (contribution > picked_contribution) picked_depth = segment_t / segment_depth;
  picked_contribution = max(picked_contribution, contribution);
  if (TAPPED_INDEX >= 0) add_to_tap(scale * segment_live);
}

void main() {
  start_march();
  FOR_EACH_CHANNEL(load_channel_uniforms)
  context_model = frame.context_model;
  light_source = make_light_source(ray);
  depth_scale = 0.5 / frame.march.z;
  tap_limits = vec2(frame.shading_options.w, 1.0 / frame.march.w);
  float search_length = frame.march.y;
  strides = frame.strides.xyz;

  t1 = near;
  has_material = false;
  while (t1 < far && sum.a < 0.995 && !has_material) {
    t1 = skip_empty_space(t1);
    FOR_EACH_DENSITY(begin_density)
    float limit = min(t1 + search_length, far);
    do advance_segment();
    while (!has_material && t1 < limit);
    if (SOLID) continue;
    FOR_EACH_OVERLAY(begin_overlay)
    while (has_material) {
      shade_segment();
      advance_segment();
      has_material = has_material && sum.a < 0.995;
    }
  }
  if (SOLID && has_material) shade_segment();

  if (TAPPED_INDEX >= 0) {
    write_tap(false);
    imageStore(fixed_colours, pixel, composite_over_shapes(sum));
  } else {
    store_pixel(sum, picked_depth, picked_contribution);
  }
}
