#version 450
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) out vec2 corner;
void emit(vec2 c) {
    corner = c;
    gl_Position = gl_in[0].gl_Position + vec4(c, 0, 0);
    EmitVertex();
}
void main() {
    for (int i = 0; i < 4; i++) emit(vec2(i & 1, i >> 1));
    EndPrimitive();
}
