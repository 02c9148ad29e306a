#version 450
layout(vertices = 3) out;
layout(location = 0) patch out float detail;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    if (gl_InvocationID == 0) {
        detail = clamp(8 / gl_in[0].gl_Position.w, 1, 8);
        gl_TessLevelInner[0] = detail;
        for (int i = 0; i < 3; i++) gl_TessLevelOuter[i] = detail;
    }
}
