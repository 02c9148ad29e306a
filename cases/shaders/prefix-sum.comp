#version 450
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint v[]; };
shared uint part[32];
void main() {
    uint i = gl_LocalInvocationID.x;
    part[i] = v[i];
    for (uint step = 1; step < 32; step *= 2) {
        barrier();
        uint left = i >= step ? part[i - step] : 0;
        barrier();
        part[i] += left;
    }
    v[i] = part[i];
}
