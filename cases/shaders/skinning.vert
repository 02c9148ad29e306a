#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 2) in vec4 weights;
layout(binding = 0) uniform Rig { mat4 view; layout(row_major) mat4 bones[8]; };
mat4 blend() {
    mat4 m = mat4(0);
    for (int i = 0; i < 4; i++) m += weights[i] * bones[joints[i]];
    return m;
}
void main() { gl_Position = view * blend() * vec4(position, 1); }
