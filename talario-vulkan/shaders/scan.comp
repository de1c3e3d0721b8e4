#version 460
// Running sums, products and extremes. Each invocation goes through one chunk of one line.

#include "common.glsl"
#include "arithmetic.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 0) const uint OP = WORD_ADD;

const uint SIZE = OP < FIRST_INT_OP ? 4 : 8;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t source;
    uint64_t target;
    uint items;
    uint len;
    // The stride along a line, and so the number of lines that lie side by side.
    uint inner;
};

void kernel() {
    uint item = workgroup() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (item >= params.items) return;
    uint chunks = (params.len + SCAN_CHUNK - 1) / SCAN_CHUNK, chunk = item / params.inner;
    uint first = chunk % chunks * SCAN_CHUNK;
    uint at = (chunk / chunks * params.len + first) * params.inner + item % params.inner;
    uint64_t total = load_bits(params.source, SIZE, at);
    store_bits(params.target, SIZE, at, total);
    for (uint step = 1; step < min(SCAN_CHUNK, params.len - first); step++) {
        at += params.inner;
        total = combine(OP, total, load_bits(params.source, SIZE, at));
        store_bits(params.target, SIZE, at, total);
    }
}
