layout(location = 0) in vec3 position_mm;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec3 vertex_colour;
// xyz: scene centre. w: 1 / opacity length.
layout(location = 0) uniform vec4 to_scene;
// Number of rays per row and per column.
layout(location = 1) uniform vec2 grid;

out vec3 position;
out vec3 normal;
out vec3 colour;

// The inverse of `make_pixel_ray`.
void main() {
  position = (position_mm - to_scene.xyz) * to_scene.w;
  normal = vertex_normal;
  colour = vertex_colour;
  float depth = dot(position, frame.forward.xyz);
  float w = 1.0 + depth * frame.forward.w;
  vec3 offset = position - w * frame.corner.xyz;
  vec2 pixel = vec2(dot(offset, frame.column_step.xyz) / dot(frame.column_step.xyz, frame.column_step.xyz),
                    dot(offset, frame.row_step.xyz) / dot(frame.row_step.xyz, frame.row_step.xyz));
  // The near plane is just in front of the eye, and the far plane is beyond the chest electrodes.
  float range = 20.0 * frame.march.z;
  gl_Position = vec4((2.0 * pixel + w) / grid - w, depth / max(range, 1e-9), w);
}
