// Re-shades cached rays with new values of the live overlay, which is this program's only channel. Rays are
// so cheap that on llvmpipe each invocation processes several, to amortise the uniform loads.

void main() {
  ivec2 tile = get_work_group_tile().corner;
  mat3 grid = mat3(frame.column_step.xyz, frame.row_step.xyz, frame.corner.xyz);
  vec4 forward = frame.forward;
  mat4x3 to_texture = mat4x3(frame.channels[0].to_texture);
  float depth_range = frame.march.w;
  vec3 background = frame.background.rgb;
  sizes[0] = frame.channels[0].texels.xyz;
  int i = int(gl_LocalInvocationIndex);
  do {
    pixel = tile + ivec2(i & 7, i >> 3);
    ray = make_ray(grid * vec3(pixel, 1.0), forward);
    origins[0] = to_texture * vec4(ray.origin, 1.0);
    directions[0] = mat3(to_texture) * (depth_range * ray.direction);
    vec4 sum = imageLoad(fixed_colours, pixel);
    uint tap;
    int tap_index = 0;
    do {
      tap = imageLoad(taps, ivec3(pixel, tap_index++)).x;
      sum.rgb +=
          get_tap_weight(tap) * lookup_colour(0, decode_overlay_value(fetch_overlay(
                                                     0, get_texture_coordinates(0, get_tap_depth(tap)))));
    } while (tap_has_next(tap));
    imageStore(output_image, pixel, compute_final_colour(sum, background));
    i += GROUP_SIZE;
  } while (i < 64);
}
