// The GEMM's arithmetic in float32. Each output's chains run in ascending k.

// An invocation holds PARTS_M by PARTS_N squares of 4 by 4 outputs.
const uint THREADS_M = TILE_M / (4 * PARTS_M);
const uint THREADS_N = TILE_N / (4 * PARTS_N);
const uint THREADS = THREADS_M * THREADS_N;
const uint RESULT_QUADS = 4;

#include "gemm_factors.glsl"
#include "gemm_result.glsl"

vec4 sums[4 * PARTS_M][PARTS_N];

// 32 invocations in a row take 4 by 8 squares, so that they read few distinct quads of either slab. If neighbours also
// share a quad of one slab or the other, a read costs half. The largest tile reads little, and was faster without that.
uvec2 square(uint i, uint j) {
    uint thread = gl_LocalInvocationID.x, block = thread / 32, lane = thread % 32;
    uvec2 own = PARTS_N > 1 ? uvec2(lane / 8, lane % 8) : uvec2(lane / 16 * 2 + lane % 2, lane / 2 % 8);
    return uvec2(i * THREADS_M + block / (THREADS_N / 8) * 4, j * THREADS_N + block % (THREADS_N / 8) * 8) + own;
}

void clear_sums() {
    [[unroll]] for (uint i = 0; i < 4 * PARTS_M; i++) {
        [[unroll]] for (uint j = 0; j < PARTS_N; j++) sums[i][j] = vec4(0.0);
    }
}

// The sums of the chains so far.
vec4 totals[4 * PARTS_M][PARTS_N];

void add_earlier_chains(bool is_first) {
    [[unroll]] for (uint i = 0; i < 4 * PARTS_M; i++) {
        [[unroll]] for (uint j = 0; j < PARTS_N; j++) {
            precise vec4 total = is_first ? sums[i][j] : totals[i][j] + sums[i][j];
            totals[i][j] = sums[i][j] = total;
        }
    }
}

void multiply_step(uint side, uint step) {
    vec4 a[PARTS_M], b[PARTS_N];
    [[unroll]] for (uint i = 0; i < PARTS_M; i++) a[i] = a_quad(side, step, square(i, 0).x);
    [[unroll]] for (uint j = 0; j < PARTS_N; j++) b[j] = b_quad(side, step, square(0, j).y);
    [[unroll]] for (uint i = 0; i < 4 * PARTS_M; i++) {
        [[unroll]] for (uint j = 0; j < PARTS_N; j++) {
            precise vec4 sum = fma(vec4(a[i / 4][i % 4]), b[j], sums[i][j]);
            sums[i][j] = sum;
        }
    }
}

void multiply_slabs(uint side) {
    if (UNROLL) {
        [[unroll]] for (uint step = 0; step < SLAB; step++) multiply_step(side, step);
    } else {
        [[dont_unroll]] for (uint step = 0; step < SLAB; step++) multiply_step(side, step);
    }
}

// Squares are numbered row by row.
void take_square(uint number) {
    [[unroll]] for (uint row = 0; row < 4; row++) results[row] = sums[number / PARTS_N * 4 + row][number % PARTS_N];
}

void store_square(uvec2 origin, uint number) {
    uvec2 corner = origin + 4 * square(number / PARTS_N, number % PARTS_N);
    [[unroll]] for (uint row = 0; row < 4; row++) cells[row] = corner + uvec2(row, 0);
    store_results();
}

void store_sums(uvec2 origin) {
    const uint SQUARES = PARTS_M * PARTS_N;
    if (MODES == 0) {
        [[unroll]] for (uint number = 0; number < SQUARES; number++) {
            take_square(number);
            store_square(origin, number);
        }
        return;
    }
    // Unrolled, an epilogue would outgrow the instruction cache.
    [[dont_unroll]] for (uint number = 0; number < SQUARES; number++) {
        [[unroll]] for (uint at = 0; at < SQUARES; at++) if (at == number) take_square(at);
        store_square(origin, number);
    }
}
