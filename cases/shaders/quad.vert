#version 450
layout(location = 0) out Varyings { vec2 uv; flat int instance; } o;
invariant gl_Position;
void main() {
    o.uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    o.instance = gl_InstanceIndex;
    gl_Position = vec4(2 * o.uv - 1, 0, 1);
    gl_ClipDistance[0] = o.uv.x;
}
