#version 450
layout(binding = 0) buffer Data { int v[6]; };
void order(inout int a, inout int b) { if (a > b) { int t = a; a = b; b = t; } }
void main() {
    int copy[6] = v;
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5 - i; j++) order(copy[j], copy[j + 1]);
    v = copy;
}
