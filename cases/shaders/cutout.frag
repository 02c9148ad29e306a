#version 450
layout(binding = 0) uniform texture2D leaves;
layout(binding = 1) uniform sampler linear;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
vec4 opaque(texture2D t) {
    vec4 c = texture(sampler2D(t, linear), uv);
    if (c.a < 0.5) discard;
    return c;
}
void main() { colour = opaque(leaves) + fwidth(uv.x); }
