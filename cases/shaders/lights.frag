#version 450
struct Light { vec3 from; float power; };
layout(binding = 0) uniform Scene { Light lights[4]; int count; };
layout(binding = 1) uniform sampler2D albedo;
layout(location = 0) in vec3 normal;
layout(location = 1) centroid in vec2 uv;
layout(location = 0) out vec4 colour;
float shade(Light l, vec3 n) { return l.power * max(dot(n, normalize(l.from)), 0); }
void main() {
    float sum = 0.1;
    for (int i = 0; i < count; i++) sum += shade(lights[i], normalize(normal));
    colour = sum * texture(albedo, uv);
}
