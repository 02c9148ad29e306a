#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform readonly image2D from;
layout(binding = 1, rgba8) uniform writeonly image2D to;
const float WEIGHTS[3] = float[](0.25, 0.5, 0.25);
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0);
    for (int i = 0; i < 3; i++) sum += WEIGHTS[i] * imageLoad(from, at + ivec2(i - 1, 0));
    imageStore(to, at, sum);
}
