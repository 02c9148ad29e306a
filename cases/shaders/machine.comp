#version 450
layout(binding = 0) buffer Data { uint code[4]; uint result; };
void main() {
    uint acc = 1;
    for (int pc = 0; pc < 4; pc++) {
        switch (code[pc] & 7) {
        case 0: continue;
        case 1: acc += 3;
        case 2: acc ^= 5; break;
        case 3: result = acc; return;
        default: acc <<= 1;
        }
    }
    result = acc + 100;
}
