// Every instruction that computes.

#include "float.glsl"
#include "word_ops.glsl"
#include "int_ops.glsl"

// How a reduction, a scan or a scatter combines two elements: by WORD_ADD, WORD_MUL, WORD_MAX or WORD_MIN, or by
// their INT_ twins.
uint64_t combine(uint op, uint64_t a, uint64_t b) {
    switch (op) {
    case WORD_ADD: return word_add(uint(a), uint(b));
    case WORD_MUL: return word_mul(uint(a), uint(b));
    case WORD_MAX: return word_max(uint(a), uint(b));
    case WORD_MIN: return word_min(uint(a), uint(b));
    case INT_ADD: return a + b;
    case INT_MUL: return a * b;
    case INT_MAX: return uint64_t(max(int64_t(a), int64_t(b)));
    default: return uint64_t(min(int64_t(a), int64_t(b)));
    }
}

// Folds the upper half of the lanes onto the lower until one is left. Those from `used` on hold nothing.
// The levels are spelled out, so that no driver leaves a loop that would keep the lanes in memory.
#define FOLD_LEVEL(op, lanes, used, upper) \
    [[unroll]] for (uint lane = 0; lane < upper; lane++) if (upper < used) lanes[lane] = combine(op, lanes[lane], lanes[lane + upper]);
#define FOLD_LANES(op, lanes, used) \
    FOLD_LEVEL(op, lanes, used, 16) FOLD_LEVEL(op, lanes, used, 8) FOLD_LEVEL(op, lanes, used, 4) FOLD_LEVEL(op, lanes, used, 2) FOLD_LEVEL(op, lanes, used, 1)
