#version 460
// A pointwise program. Its instructions are specialization constants, so once the driver has unrolled the loop
// below, the interpreter is gone and straight-line code is left.

#include "common.glsl"
#include "float.glsl"
#include "word_ops.glsl"
#include "int_ops.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 0) const uint LENGTH = 1;
layout(constant_id = 1) const uint RANK = 1;
layout(constant_id = 2) const uint INPUTS = 0;
// Four bits for each operand: the size of its elements.
layout(constant_id = 3) const uint SIZES = 0;
layout(constant_id = 4) const bool GUARDED = false;
// From its low byte up, an instruction holds its opcode and three arguments.
#include "program.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t operands[MAX_OPERANDS];
    uint64_t scalars[MAX_SCALARS];
    uint strides[MAX_OPERANDS][MAX_RANK];
    uint shape[MAX_RANK];
    uint count;
};

uint element_size(uint operand) {
    return SIZES >> 4 * operand & 15;
}

uint position(uint operand, uint index) {
    uint result;
    POSITION(result, index, RANK, params.shape, params.strides[operand])
    return result;
}

uint64_t load(uint operand, uint index) {
    uint64_t bits = load_bits(params.operands[operand], element_size(operand), position(operand, index));
    return element_size(operand) == 1 ? U(float(uint(bits))) : bits;
}

void store(uint operand, uint index, uint64_t value) {
    uint64_t bits = element_size(operand) == 1 ? uint(F(uint(value))) : value;
    store_bits(params.operands[operand], element_size(operand), position(operand, index), bits);
}

void main() {
    uint index = workgroup() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (index >= params.count || (GUARDED && faults.flag.at[0] == faults.epoch)) return;

    uint program[] = PROGRAM;
    uint64_t values[MAX_INSTRUCTIONS];
    [[unroll]] for (uint line = 0; line < LENGTH; line++) {
        uint op = program[line] & 255, a = program[line] >> 8 & 255, b = program[line] >> 16 & 255, c = program[line] >> 24;
        if (op == OP_LOAD) {
            values[line] = load(a, index);
        } else if (op == OP_STORE) {
            store(INPUTS + b, index, values[a]);
        } else if (op == OP_SCALAR) {
            values[line] = params.scalars[a];
        } else if (op == OP_INDEX) {
            values[line] = index;
        } else if (op < FIRST_INT_OP) {
            values[line] = apply_word(op, uint(values[a]), uint(values[b]), uint(values[c]));
        } else {
            values[line] = uint64_t(apply_int(op, int64_t(values[a]), int64_t(values[b]), int64_t(values[c])));
        }
    }
}
