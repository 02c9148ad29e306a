#version 450
layout(binding = 0) buffer Data { uint n, steps; };
uint next(uint x) { return x % 2 == 0 ? x / 2 : 3 * x + 1; }
void main() {
    uint x = n & 63, count = 0;
    while (x > 1) {
        x = next(x);
        if (++count == 40) break;
    }
    steps = count;
}
