#version 460
// A pointwise program, or the same one over several sets of operands.

#include "common.glsl"
#include "arithmetic.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 0) const uint RANK = 1;
layout(constant_id = 1) const bool GUARDED = false;
layout(constant_id = 2) const uint ELEMENTS = 1;
layout(constant_id = 3) const bool BATCHED = false;
// Whether an invocation's elements are four neighbours in a row, and not a workgroup's width apart.
layout(constant_id = 4) const bool ADJACENT = false;

#include "program.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint program_bytes;
    uint quads;
    // The first workgroup of each program, filled up with ones that are never reached.
    uvec4 starts[];
};

uint first_index;

uint row_major_index(uint element) {
    return first_index + element * (ADJACENT ? 1 : gl_WorkGroupSize.x);
}

bool is_inside(uint element) {
    return ADJACENT || row_major_index(element) < program.count;
}

uint position(uint operand, uint element) {
    uint result;
    uint index = ADJACENT ? first_index : min(row_major_index(element), program.count - 1);
    POSITION(result, index, RANK, program.shape, program.strides[operand])
    return ADJACENT ? result + element * program.strides[operand][RANK - 1] : result;
}

void kernel() {
    uint group = workgroup(), own = 0, start = 0;
    for (uint quad = 0; BATCHED && quad < params.quads; quad++) {
        uvec4 starts = params.starts[quad];
        [[unroll]] for (uint i = 0; i < 4; i++) {
            own = starts[i] <= group ? 4 * quad + i : own;
            start = starts[i] <= group ? starts[i] : start;
        }
    }
    program = Program(first_program + (BATCHED ? own * params.program_bytes : 0));
    first_index = (group - start) * gl_WorkGroupSize.x * ELEMENTS + gl_LocalInvocationID.x * (ADJACENT ? ELEMENTS : 1);
    if (first_index < program.count && !(GUARDED && faults.flag.at[0] == faults.epoch)) run_program();
}
