#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint total; uint v[]; };
void main() {
    uint own = v[gl_GlobalInvocationID.x];
    uint sum = subgroupAdd(own) + subgroupBallotBitCount(subgroupBallot(own > 3));
    if (subgroupElect()) atomicAdd(total, sum);
}
