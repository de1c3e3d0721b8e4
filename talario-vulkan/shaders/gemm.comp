#version 460
// Matmul and implicit-GEMM convolution: `Contraction` in talario-core.
//
// A workgroup computes a tile of C. It walks along k a slab at a time, fetching the next slabs of A and B into
// registers while it multiplies the current ones out of shared memory. Every output is one chain in ascending k.

#include "common.glsl"

layout(local_size_x_id = 0) in;

layout(constant_id = 1) const uint TILE_M = 32;
layout(constant_id = 2) const uint TILE_N = 32;
layout(constant_id = 3) const uint SLAB = 16;
// An invocation holds this many squares of 4 by 4 outputs, down and across.
layout(constant_id = 4) const uint SQUARES_M = 1;
layout(constant_id = 5) const uint SQUARES_N = 1;
layout(constant_id = 6) const uint A_ACCESS = 0;
layout(constant_id = 7) const uint B_ACCESS = 0;
layout(constant_id = 8) const uint C_ACCESS = 0;
layout(constant_id = 9) const bool BIAS = false;
layout(constant_id = 10) const bool RELU = false;
// A software driver takes seconds to compile an unrolled slab, and gains nothing from it.
layout(constant_id = 11) const bool UNROLL = true;

// How an operand is accessed. Elements are moved in quads: four neighbours along one axis.
const uint QUADS_ALONG_K = 1;  // and not along m or n
const uint VECTOR = 2;         // each quad is one aligned vec4
const uint NESTED_K = 4;       // k stands for more than one dimension
const uint WINDOW = 8;
const uint SPACED = 16;        // the window's canvas has zeros between its pixels

const uint THREADS_M = TILE_M / (4 * SQUARES_M);
const uint THREADS_N = TILE_N / (4 * SQUARES_N);
const uint THREADS = THREADS_M * THREADS_N;

struct Axis {
    uint middle_size;
    uint inner_size;
    int outer_stride;
    int middle_stride;
    int inner_stride;
};

struct Matrix {
    Axis batch;
    Axis rows;
    Axis columns;
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t a_start;
    uint64_t b_start;
    uint64_t c_start;
    uint64_t bias_start;
    ivec2 plane;
    ivec2 origin;
    ivec2 spacing;
    Matrix a;
    Matrix b;
    Matrix c;
    Matrix bias;
    uint m;
    uint n;
    uint k;
    uint chunk;
    uint chunks;
    uint chunk_stride;
    uint tiles;
};

// An index's offset along each of its three dimensions.
ivec3 locate(Axis axis, uint index) {
    uint outer = index / axis.inner_size;
    return ivec3(outer / axis.middle_size, outer % axis.middle_size, index % axis.inner_size)
        * ivec3(axis.outer_stride, axis.middle_stride, axis.inner_stride);
}

int offset(Axis axis, uint index) {
    ivec3 parts = locate(axis, index);
    return parts.x + parts.y + parts.z;
}

#define FACTOR(name) a_##name
#define ACCESS A_ACCESS
#define TILE TILE_M
#include "gemm_factor.glsl"

#define FACTOR(name) b_##name
#define ACCESS B_ACCESS
#define TILE TILE_N
#include "gemm_factor.glsl"

vec4 sums[4 * SQUARES_M][SQUARES_N];

// Adds one step of the slabs to the squares of invocation (x, y).
void accumulate(uint side, uint step, uint x, uint y) {
    vec4 a[SQUARES_M], b[SQUARES_N];
    [[unroll]] for (uint i = 0; i < SQUARES_M; i++) a[i] = a_quad(side, step, i * THREADS_M + y);
    [[unroll]] for (uint j = 0; j < SQUARES_N; j++) b[j] = b_quad(side, step, j * THREADS_N + x);
    [[unroll]] for (uint i = 0; i < 4 * SQUARES_M; i++) {
        [[unroll]] for (uint j = 0; j < SQUARES_N; j++) {
            precise vec4 sum = fma(vec4(a[i / 4][i % 4]), b[j], sums[i][j]);
            sums[i][j] = sum;
        }
    }
}

void store_quad(uint matrix, Floats c, uint row, uint column, vec4 totals) {
    uint n = params.n;
    if (row >= params.m || column >= n) return;
    precise vec4 quad = totals;
    if (BIAS) {
        int first = offset(params.bias.batch, matrix) + int(row) * params.bias.rows.inner_stride;
        [[unroll]] for (uint i = 0; i < 4; i++) {
            quad[i] += Floats(params.bias_start).at[first + int(min(column + i, n - 1)) * params.bias.columns.inner_stride];
        }
    }
    if (RELU) quad = uintBitsToFloat(mix(floatBitsToUint(quad), uvec4(0), lessThanEqual(quad, vec4(0.0))));

    int row_start = int(row) * params.c.rows.inner_stride;
    if ((C_ACCESS & VECTOR) != 0) {
        Quads(c).at[uint(row_start + offset(params.c.columns, column)) / 4] = quad;
    } else {
        [[unroll]] for (uint i = 0; i < 4; i++) {
            if (column + i < n) c.at[row_start + offset(params.c.columns, column + i)] = quad[i];
        }
    }
}

void main() {
    uint tile = workgroup();
    if (tile >= params.tiles) return;
    uint across = (params.n + TILE_N - 1) / TILE_N, down = (params.m + TILE_M - 1) / TILE_M;
    uint left = tile % across * TILE_N, top = tile / across % down * TILE_M, product = tile / across / down;
    uint matrix = product / params.chunks, chunk = product % params.chunks;
    uint k_start = chunk * params.chunk, k_end = min(k_start + params.chunk, params.k);

    a_open(params.a_start, offset(params.a.batch, matrix), params.a.rows, top, params.m, params.a.columns);
    b_open(params.b_start, offset(params.b.batch, matrix), params.b.columns, left, params.n, params.b.rows);

    // 32 invocations in a row take 4 by 8 squares, so that they read few distinct quads of either slab.
    uint thread = gl_LocalInvocationID.x, block = thread / 32;
    uint x = block % (THREADS_N / 8) * 8 + thread % 8, y = block / (THREADS_N / 8) * 4 + thread / 8 % 4;

    [[unroll]] for (uint i = 0; i < 4 * SQUARES_M; i++) {
        [[unroll]] for (uint j = 0; j < SQUARES_N; j++) sums[i][j] = vec4(0.0);
    }

    // The short slab comes first, where its zeros leave the sums at +0, so that the loop's fetches test nothing.
    uint skipped = (k_start - k_end) % SLAB, k = k_start + SLAB - skipped;
    a_fetch(k, skipped);
    b_fetch(k, skipped);
    a_publish(0);
    b_publish(0);
    barrier();
    for (uint side = 0; k <= k_end; side ^= 1) {
        k += SLAB;
        if (k <= k_end) {
            a_fetch(k, 0);
            b_fetch(k, 0);
        }
        if (UNROLL) {
            [[unroll]] for (uint step = 0; step < SLAB; step++) accumulate(side, step, x, y);
        } else {
            [[dont_unroll]] for (uint step = 0; step < SLAB; step++) accumulate(side, step, x, y);
        }
        // Nobody reads the other side now. With the barrier at the top of the loop instead, an H200 loses a quarter.
        a_publish(side ^ 1);
        b_publish(side ^ 1);
        barrier();
    }

    Floats c = Floats(params.c_start + 4ul * (uint(offset(params.c.batch, matrix)) + chunk * params.chunk_stride));
    [[unroll]] for (uint i = 0; i < 4 * SQUARES_M; i++) {
        [[unroll]] for (uint j = 0; j < SQUARES_N; j++) {
            store_quad(matrix, c, top + (i / 4 * THREADS_M + y) * 4 + i % 4, left + (j * THREADS_N + x) * 4, sums[i][j]);
        }
    }
}
