// Quantised weights times many rows.
//
// A workgroup computes a tile of the output, and walks along k a slab of a few groups at a time. It decodes its weights
// and rounds its input into shared memory. Each invocation has four rows by four columns, which are spread over the tile
// so that neighbours read and write side by side.

const uint ELEMENTS = 16;

#include "quantized.glsl"

layout(constant_id = 3) const uint TILE_M = 32;
layout(constant_id = 4) const uint TILE_N = 64;
layout(constant_id = 5) const uint SLAB = 2;

shared Rounded rounded[SLAB * TILE_M];
shared Group decoded[SLAB * TILE_N];

// The row and column in the tile of one of the invocation's outputs.
uvec2 cell(uint element) {
    uvec2 own = uvec2(gl_LocalInvocationID.x / (TILE_N / 4), gl_LocalInvocationID.x % (TILE_N / 4));
    return own + uvec2(element / 4 * (TILE_M / 4), element % 4 * (TILE_N / 4));
}

void multiply_group(uint group) {
    Group weights[4];
    [[unroll]] for (uint j = 0; j < 4; j++) weights[j] = decoded[group * TILE_N + cell(j).y];
    [[unroll]] for (uint i = 0; i < 4; i++) {
        Rounded x = rounded[group * TILE_M + cell(4 * i).x];
        [[unroll]] for (uint j = 0; j < 4; j++) {
            precise float next = fma(term(weights[j], x), x.step, results[4 * i + j]);
            results[4 * i + j] = next;
        }
    }
}

void kernel() {
    if (workgroup() >= params.workgroups) return;
    // Tiles that are at work together have the same weights, which are the larger factor.
    uint down = (params.m + TILE_M - 1) / TILE_M, groups = params.k / 32;
    uvec2 origin = uvec2(workgroup() % down * TILE_M, workgroup() / down * TILE_N);
    // What this invocation brings to each slab: one group of a row of each factor.
    uint line = gl_LocalInvocationID.x / SLAB, own = gl_LocalInvocationID.x % SLAB;
    uint64_t weights = weight_row(origin.y + line);

    EACH_ELEMENT results[element] = 0.0;
    Fetched fetched = fetch_group(weights, min(own, groups - 1));
    for (uint slab = 0; slab < groups; slab += SLAB) {
        uint group = min(slab + own, groups - 1);
        if (line < TILE_M) rounded[own * TILE_M + line] = round_group(origin.x + line, group);
        if (line < TILE_N) decoded[own * TILE_N + line] = decode_group(fetched, group);
        barrier();
        fetched = fetch_group(weights, min(group + SLAB, groups - 1));
        [[dont_unroll]] for (uint i = 0; i < min(SLAB, groups - slab); i++) multiply_group(i);
        barrier();
    }
    EACH_ELEMENT cells[element] = origin + cell(element);
    store_results();
}
