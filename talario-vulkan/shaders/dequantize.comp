#version 460
// Quantised weights as floats, with an invocation for each group.

#include "common.glsl"
#include "arithmetic.glsl"
#include "block_formats.glsl"

layout(local_size_x_id = 0) in;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t blocks;
    uint64_t outputs;
    uint pitch;
    uint row_groups;
    uint groups;
};

void kernel() {
    uint at = workgroup() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (at >= params.groups) return;
    uint group = at % params.row_groups;
    Group weights = decode_group(fetch_group(params.blocks + at / params.row_groups * params.pitch, group), group);
    Quads outputs = Quads(params.outputs);
    [[unroll]] for (uint i = 0; i < 8; i++) {
        vec4 numbers = vec4(signed_bytes(weights.numbers[i / 4][i % 4]) - ZERO_POINT);
        precise vec4 floats = weights.scale * float(weights.multipliers[i / 4]) * numbers;
        if (HAS_MINIMUM) floats += weights.minimum;
        outputs.at[8 * at + i] = floats;
    }
}
