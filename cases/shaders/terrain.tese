#version 450
layout(triangles, fractional_odd_spacing, cw) in;
layout(binding = 0) uniform sampler2D heights;
void main() {
    precise vec4 at = vec4(0);
    for (int i = 0; i < 3; i++) at += gl_TessCoord[i] * gl_in[i].gl_Position;
    gl_Position = at + vec4(0, textureLod(heights, at.xz, 0).r, 0, 0);
}
