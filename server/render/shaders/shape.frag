layout(location = 2) uniform bool clipped;

in vec3 position;
in vec3 normal;
in vec3 colour;
out vec4 colour_and_depth;

void main() {
  for (int i = 0; clipped && i < frame.counts.x; ++i)
    if (dot(frame.planes[i].xyz, position) > frame.planes[i].w) discard;
  Ray ray = make_pixel_ray(gl_FragCoord.xy - 0.5);
  LightSource light_source = make_light_source(ray);
  light_source.shading = 1.0;
  vec3 unit_normal = normalize(normal - 1e-6 * ray.direction);
  // Interpolated normals may point slightly away at a silhouette; flip only those of true back faces.
  Shading light = compute_shading(
      light_source, dot(unit_normal, ray.direction) > 0.2 ? -unit_normal : unit_normal, vec2(1.0));
  colour_and_depth = vec4(light.gain * colour + light.highlight, dot(position - ray.origin, ray.direction));
}
