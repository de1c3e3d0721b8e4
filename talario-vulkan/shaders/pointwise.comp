#version 460
// A pointwise program. There is a function for each kind of instruction, and `run_program` calls them all. When a
// pipeline is made, those calls are replaced by one for each line of the program, with the lines' arguments in
// specialization constants. Inlining then leaves straight-line code. A loop over the lines would be simpler, but
// drivers do not unroll it for a long program.

#include "common.glsl"
#include "float.glsl"
#include "word_ops.glsl"
#include "int_ops.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 0) const uint RANK = 1;
layout(constant_id = 1) const uint INPUTS = 0;
// Two bits for each operand: the logarithm of the size of its elements.
layout(constant_id = 2) const uint SIZES = 0;
layout(constant_id = 3) const bool GUARDED = false;
// The elements that each invocation computes, a workgroup's width apart.
layout(constant_id = 4) const uint ELEMENTS = 1;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t operands[MAX_OPERANDS];
    uint64_t scalars[MAX_SCALARS];
    uint strides[MAX_OPERANDS][MAX_RANK];
    uint shape[MAX_RANK];
    uint count;
};

uint element_size(uint operand) {
    return 1u << (SIZES >> 2 * operand & 3);
}

uint position(uint operand, uint index) {
    uint result;
    POSITION(result, index, RANK, params.shape, params.strides[operand])
    return result;
}

// Past the end it reads the last element, so that no branch keeps loads from overlapping.
uint64_t load(uint operand, uint index) {
    uint64_t bits = load_bits(params.operands[operand], element_size(operand), position(operand, min(index, params.count - 1)));
    return element_size(operand) == 1 ? U(float(uint(bits))) : bits;
}

uint64_t store(uint operand, uint index, uint64_t value) {
    uint64_t bits = element_size(operand) == 1 ? uint(F(uint(value))) : value;
    if (index < params.count) store_bits(params.operands[operand], element_size(operand), position(operand, index), bits);
    return value;
}

// From its low byte up, each holds an opcode and three arguments.
uint lines[MAX_INSTRUCTIONS];
uint line;
uint first_index;
uint64_t values[MAX_INSTRUCTIONS][ELEMENTS];

#define ARGUMENT(n) (lines[line] >> 8 * (n + 1) & 255)
#define VALUE(n) values[ARGUMENT(n)][element]
#define INSTRUCTION(name, value) void name() {                          \
    [[unroll]] for (uint element = 0; element < ELEMENTS; element++) {  \
        uint index = first_index + element * gl_WorkGroupSize.x;        \
        values[line][element] = uint64_t(value);                        \
    }                                                                   \
    line++;                                                             \
}

INSTRUCTION(run_load, load(ARGUMENT(0), index))
INSTRUCTION(run_store, store(INPUTS + ARGUMENT(1), index, VALUE(0)))
INSTRUCTION(run_scalar, params.scalars[ARGUMENT(0)])
INSTRUCTION(run_index, index)

// The other instructions, `LINES` and `run_program`.
#include "program.glsl"

void main() {
    first_index = workgroup() * gl_WorkGroupSize.x * ELEMENTS + gl_LocalInvocationID.x;
    if (first_index >= params.count || (GUARDED && faults.flag.at[0] == faults.epoch)) return;
    lines = LINES;
    line = 0;
    run_program();
}
