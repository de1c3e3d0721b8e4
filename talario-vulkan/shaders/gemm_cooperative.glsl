// The GEMM's arithmetic on cooperative matrices. HALF_ACCESS is the access flag of a factor that is of type HALF already.

// One matrix instruction takes FRAGMENT_M by FRAGMENT_K of A, and FRAGMENT_K by FRAGMENT_N of B.
layout(constant_id = 12) const uint FRAGMENT_M = 16;
layout(constant_id = 13) const uint FRAGMENT_N = 16;
layout(constant_id = 14) const uint FRAGMENT_K = 16;
layout(constant_id = 15) const uint SUBGROUP = 32;

// The tile is shared among PARTS_M by PARTS_N subgroups, each of which holds DOWN by ACROSS fragments.
const uint THREADS = PARTS_M * PARTS_N * SUBGROUP;
const uint DOWN = TILE_M / PARTS_M / FRAGMENT_M, ACROSS = TILE_N / PARTS_N / FRAGMENT_N;
const uint FRAGMENT_QUADS = FRAGMENT_M * FRAGMENT_N / 4;
// The fragments that are stored together, so that a row of them is a whole line of the cache.
const uint AT_ONCE = 2 - ACROSS % 2;
const uint RESULT_QUADS = AT_ONCE * FRAGMENT_QUADS / SUBGROUP;

#include "gemm_factors.glsl"
#include "gemm_result.glsl"

#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>
#define EACH_FRAGMENT [[unroll]] for (uint i = 0; i < DOWN; i++) [[unroll]] for (uint j = 0; j < ACROSS; j++)

Sums sums[DOWN * ACROSS];

uvec2 corner(uint i, uint j) {
    return uvec2((gl_SubgroupID / PARTS_N * DOWN + i) * FRAGMENT_M, (gl_SubgroupID % PARTS_N * ACROSS + j) * FRAGMENT_N);
}

void clear_sums() {
    EACH_FRAGMENT sums[i * ACROSS + j] = Sums(0.0);
}

void multiply_slabs(uint side) {
    [[unroll]] for (uint step = 0; step < SLAB; step += FRAGMENT_K) {
        coopmat<HALF, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB> b[ACROSS];
        [[unroll]] for (uint j = 0; j < ACROSS; j++) {
            uint at = b_place(side, corner(0, j).y, step);
            if ((B_ACCESS & QUADS_ALONG_K) != 0) coopMatLoad(b[j], b_slabs, at, b_pitch(), gl_CooperativeMatrixLayoutColumnMajor);
            else coopMatLoad(b[j], b_slabs, at, b_pitch(), gl_CooperativeMatrixLayoutRowMajor);
        }
        [[unroll]] for (uint i = 0; i < DOWN; i++) {
            coopmat<HALF, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA> a;
            uint at = a_place(side, corner(i, 0).x, step);
            if ((A_ACCESS & QUADS_ALONG_K) != 0) coopMatLoad(a, a_slabs, at, a_pitch(), gl_CooperativeMatrixLayoutRowMajor);
            else coopMatLoad(a, a_slabs, at, a_pitch(), gl_CooperativeMatrixLayoutColumnMajor);
            [[unroll]] for (uint j = 0; j < ACROSS; j++) sums[i * ACROSS + j] = coopMatMulAdd(a, b[j], sums[i * ACROSS + j]);
        }
    }
}

// Vulkan does not say which invocation holds which element of a fragment, so results go out through shared memory.
// They reuse B's slab, since with less of that memory more workgroups run at once.
void store_sums(uvec2 origin) {
    const uint ROW_QUADS = FRAGMENT_N / 4;
    uint first = gl_SubgroupID * AT_ONCE * FRAGMENT_QUADS;
    // Unrolled, a long epilogue would outgrow the instruction cache and the registers.
    [[dont_unroll]] for (uint fragment = 0; fragment < DOWN * ACROSS; fragment += AT_ONCE) {
        subgroupBarrier();
        EACH_FRAGMENT if (i * ACROSS + j - j % AT_ONCE == fragment) {
            coopMatStore(sums[i * ACROSS + j], b_slabs, 2 * (first + j % AT_ONCE * FRAGMENT_QUADS), 2 * ROW_QUADS, gl_CooperativeMatrixLayoutRowMajor);
        }
        subgroupBarrier();
        [[unroll]] for (uint quad = 0; quad < RESULT_QUADS; quad++) {
            uint own = quad * SUBGROUP + gl_SubgroupInvocationID, row = own / (AT_ONCE * ROW_QUADS), column = own % (AT_ONCE * ROW_QUADS);
            uint at = first + column / ROW_QUADS * FRAGMENT_QUADS + row * ROW_QUADS + column % ROW_QUADS;
            results[quad] = uintBitsToFloat(uvec4(b_slabs[2 * at], b_slabs[2 * at + 1]));
            cells[quad] = origin + corner(fragment / ACROSS, fragment % ACROSS) + uvec2(row, 4 * column);
        }
        store_results();
    }
}
