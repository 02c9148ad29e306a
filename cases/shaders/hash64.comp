#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Data { uint64_t key; uint folded; };
uint64_t stir(uint64_t x) { return (x ^ x >> 31) * 6364136223846793005ul; }
void main() {
    u32vec2 halves = unpack32(stir(stir(key)));
    folded = halves.x ^ uint(uint16_t(halves.y));
}
