#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SHIFT = 2;
layout(binding = 0) readonly buffer In { uint samples[]; };
layout(binding = 1) buffer Out { uint bins[16]; uint peak; };
void main() {
    uint bin = bitfieldExtract(samples[gl_GlobalInvocationID.x], int(SHIFT), 4);
    atomicMax(peak, atomicAdd(bins[bin], 1) + 1);
}
