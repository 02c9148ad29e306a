#version 450
layout(binding = 0) uniform sampler2DArrayShadow maps;
layout(constant_id = 0) const bool SOFT = true;
layout(location = 0) in vec4 at;
layout(location = 0) out float lit;
void main() {
    lit = texture(maps, at);
    if (SOFT) lit = 0.5 * lit + dot(textureGather(maps, at.xyz, at.w), vec4(0.125));
    gl_FragDepth = gl_FragCoord.z;
}
