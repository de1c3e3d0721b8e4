#version 460
// A pointwise program with reductions along its rows. The lanes of a reduction are invocations, which hold the row.
// A long row is held by a whole workgroup, and goes to the lanes through shared memory.

#include "common.glsl"
#include "arithmetic.glsl"

layout(local_size_x_id = 2) in;

// The invocations that a row reaches. Lanes beyond them would hold the identity, which changes nothing.
layout(constant_id = 0) const uint WIDTH = LANES;
layout(constant_id = 1) const uint ELEMENTS = 1;

#define FOLDS
#include "program.glsl"

layout(buffer_reference) readonly buffer Params { uint none; };

const bool IS_LONG = WIDTH > LANES;
const uint USED_LANES = IS_LONG ? LANES : WIDTH;
// The elements of an invocation that are in one chunk of a long row.
const uint PER_CHUNK = REDUCE_CHUNK / WIDTH;

shared uint exchange[gl_WorkGroupSize.x];
shared uint chunk[IS_LONG ? REDUCE_CHUNK : 1];

uint row;

uint column(uint element) {
    return element * WIDTH + gl_LocalInvocationID.x % WIDTH;
}

uint row_major_index(uint element) {
    return row * program.shape[1] + column(element);
}

bool is_inside(uint element) {
    return row < program.shape[0] && column(element) < program.shape[1];
}

uint position(uint operand, uint element) {
    return min(row, program.shape[0] - 1) * program.strides[operand][0] + min(column(element), program.shape[1] - 1) * program.strides[operand][1];
}

uint total;
uint64_t chunk_totals[LANES];

// From each lane's total to that of them all.
uint fold_lanes(uint op) {
    uint thread = gl_LocalInvocationID.x;
    barrier();
    exchange[thread] = total;
    barrier();
    uint64_t lanes[LANES];
    [[unroll]] for (uint lane = 0; lane < USED_LANES; lane++) lanes[lane] = exchange[thread / WIDTH * WIDTH + lane];
    FOLD_LANES(op, lanes, USED_LANES)
    return uint(lanes[0]);
}

uint fold_long_row(uint op, uint identity, uint element, uint value) {
    uint thread = gl_LocalInvocationID.x, filled = element % PER_CHUNK + 1;
    if (element == 0) [[unroll]] for (uint lane = 0; lane < LANES; lane++) chunk_totals[lane] = identity;
    chunk[column(element) % REDUCE_CHUNK] = value;
    if (filled < PER_CHUNK && element + 1 < ELEMENTS) return value;
    barrier();
    total = identity;
    if (thread < LANES) {
        [[unroll]] for (uint at = 0; at < filled * WIDTH; at += LANES) total = uint(combine(op, total, chunk[at + thread]));
    }
    chunk_totals[element / PER_CHUNK] = fold_lanes(op);
    if (element + 1 < ELEMENTS) return value;
    FOLD_LANES(op, chunk_totals, (ELEMENTS + PER_CHUNK - 1) / PER_CHUNK)
    return uint(chunk_totals[0]);
}

uint fold(uint op, uint identity, uint element, uint value) {
    value = column(element) < program.shape[1] ? value : identity;
    if (IS_LONG) return fold_long_row(op, identity, element, value);
    total = uint(combine(op, element == 0 ? identity : total, value));
    return element + 1 < ELEMENTS ? total : fold_lanes(op);
}

void kernel() {
    program = Program(first_program);
    row = workgroup() * (gl_WorkGroupSize.x / WIDTH) + gl_LocalInvocationID.x / WIDTH;
    run_program();
}
