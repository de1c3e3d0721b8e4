// Quantised weights times a few rows, as fast as memory gives the weights.
//
// A workgroup has a few columns of the output, and walks along k SLAB groups at a time. Each invocation fetches
// one group of DEPTH rows of weights. While those are in flight the input is rounded, which saves a dispatch. The groups'
// terms then go through shared memory to one invocation for each output, which chains them.

const uint ELEMENTS = 1;

#include "quantized.glsl"

layout(constant_id = 3) const uint ROWS = 1;
layout(constant_id = 4) const uint SLAB = 32;
layout(constant_id = 5) const uint DEPTH = 4;
layout(constant_id = 6) const bool UNROLL = true;

const uint TEAMS = THREADS / SLAB;
const uint COLUMNS = TEAMS * DEPTH;

shared Rounded rounded[ROWS * SLAB];
// The spare term puts each output's in other banks.
shared float terms[ROWS * COLUMNS * (SLAB + 1)];

Fetched fetched[DEPTH];
float sum;

void fetch_slab(uint first_column, uint group) {
    [[unroll]] for (uint i = 0; i < DEPTH; i++) fetched[i] = fetch_group(weight_row(first_column + i), group);
}

void add_term(uint own, uint lane) {
    precise float next = fma(terms[own * (SLAB + 1) + lane], rounded[own / COLUMNS * SLAB + lane].step, sum);
    sum = next;
}

void kernel() {
    if (workgroup() >= params.workgroups) return;
    uint thread = gl_LocalInvocationID.x, lane = thread % SLAB, team = thread / SLAB;
    uint left = workgroup() * COLUMNS, groups = params.k / 32, rows = ROWS == 1 ? 1 : params.m;
    sum = 0.0;
    fetch_slab(left + team * DEPTH, min(lane, groups - 1));
    for (uint slab = 0; slab < groups; slab += SLAB) {
        uint group = min(slab + lane, groups - 1);
        for (uint row = team; row < rows; row += TEAMS) rounded[row * SLAB + lane] = round_group(row, group);
        barrier();

        Group weights[DEPTH];
        [[unroll]] for (uint i = 0; i < DEPTH; i++) weights[i] = decode_group(fetched[i], group);
        if (slab + SLAB < groups) fetch_slab(left + team * DEPTH, min(group + SLAB, groups - 1));
        for (uint row = 0; row < rows; row++) {
            Rounded x = rounded[row * SLAB + lane];
            [[unroll]] for (uint i = 0; i < DEPTH; i++) {
                terms[(row * COLUMNS + team * DEPTH + i) * (SLAB + 1) + lane] = term(weights[i], x);
            }
        }
        barrier();

        if (thread < rows * COLUMNS) {
            if (UNROLL && slab + SLAB <= groups) {
                [[unroll]] for (uint i = 0; i < SLAB; i++) add_term(thread, i);
            } else {
                for (uint i = 0; i < min(SLAB, groups - slab); i++) add_term(thread, i);
            }
        }
        if (slab + SLAB < groups) barrier();
    }
    if (thread >= rows * COLUMNS) return;
    results[0] = sum;
    cells[0] = uvec2(thread / COLUMNS, left + thread % COLUMNS);
    store_results();
}
