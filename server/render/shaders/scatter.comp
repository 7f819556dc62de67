// Scatters the per-slot values of the solver's grid into an overlay texture, entirely on the GPU.

layout(local_size_x = 64) in;
layout(std430, binding = 2) readonly buffer Slots { float slots[]; };
// (voxel index, slot) pairs.
layout(std430, binding = 3) readonly buffer Sources { uvec2 sources[]; };
layout(binding = 4, rg16) uniform writeonly image3D overlay;
// The minimum value, and 1 / (maximum - minimum).
layout(location = 0) uniform vec2 scale;

void main() {
  uvec3 size = uvec3(imageSize(overlay));
  for (uint i = gl_GlobalInvocationID.x; i < sources.length(); i += 64u * gl_NumWorkGroups.x) {
    uint voxel = sources[i].x;
    float value = slots[sources[i].y];
    imageStore(overlay, ivec3(voxel % size.x, voxel / size.x % size.y, voxel / size.x / size.y),
               isnan(value) ? vec4(0.0) : vec4((value - scale.x) * scale.y, 1.0, 0.0, 0.0));
  }
}
