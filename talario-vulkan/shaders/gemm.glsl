// `Contraction` in talario-core.
//
// A workgroup computes a tile of C. It walks along k a slab at a time, fetching the next slabs of A and B into
// registers while it multiplies the current ones out of shared memory.

#include "common.glsl"
#include "arithmetic.glsl"
#include "axis.glsl"

layout(local_size_x_id = 0) in;

layout(constant_id = 1) const uint TILE_M = 32;
layout(constant_id = 2) const uint TILE_N = 32;
layout(constant_id = 3) const uint SLAB = 16;
// How the tile is shared out, down and across. Each kind of arithmetic says what that means.
layout(constant_id = 4) const uint PARTS_M = 1;
layout(constant_id = 5) const uint PARTS_N = 1;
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
const uint NESTED = 4;         // k, or C's column, stands for more than one dimension
const uint WINDOW = 8;
const uint CHAINED = 16;       // C is a sum of several chains
const uint DISCARDED = 32;     // only the epilogue reads C
const uint BFLOAT16 = 64;      // the elements are of that type, and not float32
const uint FLOAT16 = 128;
const uint BIAS_IN_QUADS = 256; // every four columns of the bias are one aligned vec4
const uint OCTETS = 512;       // every two quads are 16 aligned bytes of the matrix units' type, and move together
const uint CHANNELS_LAST = 1024; // the axis that quads run along is (y, x, channel)

// Tiles are numbered down bands of this many rows, so that those at work together share both factors in the cache.
const uint BAND = 8;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t a_start;
    uint64_t b_start;
    uint64_t c_start;
    uint64_t bias_start;
    ivec2 plane;
    ivec2 origin;
    Matrix a;
    Matrix b;
    Matrix c;
    Matrix bias;
    uint m;
    uint n;
    uint k;
    uint chunk;
    uint chain;
    uint chunks;
    uint chunk_stride;
    uint tiles;
    int pixel_stride;
};

// The slabs that shared memory holds of each factor. Matrix units finish one long before the next arrives, so they are
// better served by more workgroups at once.
#ifdef HALF
const uint SIDES = 1;
#else
const uint SIDES = 2;
#endif

#if defined(HALF)
#include "gemm_cooperative.glsl"
#elif defined(SMALL)
#include "gemm_small.glsl"
#else
#include "gemm_exact.glsl"
#endif

// Starts the sums from zero, and takes them through this range of k.
void multiply_chain(uint k_start, uint k_end) {
    clear_sums();
    // The short slab comes first, where its zeros leave the sums at +0, so that the loop's fetches test nothing.
    uint skipped = (k_start - k_end) % SLAB, k = k_start + SLAB - skipped;
    a_fetch(k, skipped);
    b_fetch(k, skipped);
    a_publish(0);
    b_publish(0);
    barrier();
    for (uint side = 0; k <= k_end; side = (side + 1) % SIDES) {
        k += SLAB;
        if (k <= k_end) {
            a_fetch(k, 0);
            b_fetch(k, 0);
        }
        multiply_slabs(side);
        // With two sides, nobody reads the other now. With the barrier at the top of the loop, an H200 loses a quarter.
        if (SIDES == 1) barrier();
        a_publish((side + 1) % SIDES);
        b_publish((side + 1) % SIDES);
        barrier();
    }
}

void kernel() {
    uint tile = workgroup();
    if (tile >= params.tiles) return;
    uint across = (params.n + TILE_N - 1) / TILE_N, down = (params.m + TILE_M - 1) / TILE_M;
    uint product = tile / (across * down), own = tile % (across * down), band = own / (across * BAND) * BAND;
    uint in_band = own - band * across, rows = min(BAND, down - band);
    uint left = in_band / rows * TILE_N, top = (band + in_band % rows) * TILE_M;
    uint matrix = product / params.chunks, chunk = product % params.chunks;
    uint k_start = chunk * params.chunk, k_end = min(k_start + params.chunk, params.k);

    a_open(params.a_start, offset(params.a.batch, matrix), params.a.rows, top, params.m, params.a.columns);
    b_open(params.b_start, offset(params.b.batch, matrix), params.b.columns, left, params.n, params.b.rows);
#ifndef HALF
    if ((C_ACCESS & CHAINED) != 0) {
        for (uint k = k_start; k < k_end; k += params.chain) {
            multiply_chain(k, min(k + params.chain, k_end));
            add_earlier_chains(k == k_start);
        }
    } else
#endif
    multiply_chain(k_start, k_end);
    open_results(matrix, chunk);
    store_sums(uvec2(top, left));
}
