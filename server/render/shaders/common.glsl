// Shared by all programs: per-frame uniforms, ray generation, shading and tone mapping. Positions are
// relative to the scene centre, in units of the scene's opacity length.

struct ChannelData {
  mat4 to_texture;
  vec4 texels;           // xyz: texture size. w: the channel's first row in `tables`.
  vec4 cells;            // xyz: skip-field cells per unit of texture coordinate. w: voxel size.
  vec4 surface;          // x: value at which material starts. y: optical depth of an isosurface.
                         // z, w: contours lie where z * value + w is an integer.
};

// `FrameData` in frame_data.hpp mirrors this block.
layout(std140, binding = 0) uniform Frame {
  vec4 corner;           // Intersection of the first ray with the plane through the scene centre.
  vec4 column_step;      // Offset to the next ray in the same row.
  vec4 row_step;         // Offset to the next ray in the same column.
  vec4 strides;          // Maximum steps per stride, opacity factor at zero gradient, maximum absorption.
  vec4 forward;          // w: reciprocal eye distance; 0 in a parallel projection.
  vec4 light;            // xyz: direction to the light. w: contour line width.
  vec4 context_model;    // kappa_t, kappa_s, weight, beta.
  vec4 phong;            // Ambient, diffuse, specular, shininess.
  vec4 shading_options;  // Shading, ambient occlusion, occlusion cell size, tap tolerance.
  vec4 march;            // Step length, distance marched between skips, scene radius, depth range.
  vec4 tone;             // Exposure, 1 / gamma, compression.
  vec4 background;
  ivec4 counts;          // Clip plane count, first tile index, pick flag, rays per row.
  mat4 to_occlusion;
  mat4 to_simulated;
  vec4 planes[14];  // Points with dot(xyz, point) > w are clipped.
  ChannelData channels[9];  // Density channels, then overlay channels.
} frame;

struct Ray {
  vec3 origin;
  vec3 direction;
};

Ray make_ray(vec3 origin, vec4 forward) { return Ray(origin, normalize(forward.xyz + forward.w * origin)); }

Ray make_pixel_ray(vec2 pixel) {
  return make_ray(frame.corner.xyz + pixel.x * frame.column_step.xyz + pixel.y * frame.row_step.xyz,
                  frame.forward);
}

struct LightSource {
  vec3 direction;
  vec3 halfway;
  vec3 to_eye;
  vec4 phong;
  float shading;
};

LightSource make_light_source(Ray ray) {
  return LightSource(frame.light.xyz, normalize(frame.light.xyz - ray.direction), -ray.direction, frame.phong,
                     frame.shading_options.x);
}

// The shaded colour is gain x colour + highlight.
struct Shading {
  float blinn_phong;
  float gain;
  float highlight;
};

// `ambient_visibility` is the unoccluded fraction of the ambient light (x) and of the key light (y).
Shading compute_shading(LightSource light_source, vec3 normal, vec2 ambient_visibility) {
  float n_dot_l = dot(normal, light_source.direction);
  float specular =
      light_source.phong.z * pow(max(dot(normal, light_source.halfway), 1e-4), light_source.phong.w);
  // Wrap lighting, with a sheen at grazing angles as on wet tissue.
  float wrapped = 0.5 + 0.5 * n_dot_l;
  float grazing = 1.0 - abs(dot(normal, light_source.to_eye));
  float sheen = 0.5 * light_source.phong.z * grazing * grazing * grazing;
  float gain = light_source.phong.x * ambient_visibility.x +
               light_source.phong.y * wrapped * wrapped * ambient_visibility.y;
  return Shading(light_source.phong.x + light_source.phong.y * max(n_dot_l, 0.0) + specular,
                 mix(1.0, gain, light_source.shading),
                 light_source.shading * (specular * ambient_visibility.y + sheen * ambient_visibility.x));
}

// `sum` has premultiplied alpha.
vec4 compute_final_colour(vec4 sum, vec3 background) {
#if TONE_MAPPED
  sum.rgb *= frame.tone.x;
  sum.rgb = pow(max(sum.rgb / (1.0 + frame.tone.z * sum.rgb), 1e-9), vec3(frame.tone.y));
#endif
  return vec4(sum.rgb + (1.0 - sum.a) * background, 1.0);
}
