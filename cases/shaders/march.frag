#version 450
layout(location = 0) in vec3 ray;
layout(location = 0) out vec4 colour;
bool hits(vec3 direction, out float t) {
    t = 0;
    do {
        float d = length(t * direction - vec3(0, 0, 3)) - 1;
        if (d < 0.01) return true;
        t += d;
    } while (t < 9);
    return false;
}
void main() {
    float t;
    colour = hits(normalize(ray), t) && t > 1 ? vec4(1 / t) : vec4(0);
}
