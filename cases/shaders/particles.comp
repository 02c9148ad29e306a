#version 450
layout(local_size_x = 64) in;
struct Particle { vec3 at; float mass; vec3 speed; uint age; };
layout(binding = 0) buffer All { Particle p[]; };
layout(push_constant) uniform Step { float dt; vec3 pull; };
Particle moved(Particle q) {
    q.speed += pull * dt;
    q.at += q.speed * dt;
    q.age++;
    return q;
}
void main() { p[gl_GlobalInvocationID.x] = moved(p[gl_GlobalInvocationID.x]); }
