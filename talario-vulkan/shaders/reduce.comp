#version 460
// Reduces each chunk of each result, with the lanes and the fold that talario-core lays down.

#include "common.glsl"
#include "arithmetic.glsl"

layout(local_size_x_id = 10) in;

layout(constant_id = 0) const uint OP = WORD_ADD;
// With a prologue, these are the two parts of its shape.
layout(constant_id = 1) const uint KEPT_RANK = 1;
layout(constant_id = 2) const uint REDUCED_RANK = 1;
// The chunks that a workgroup reduces. With one for each invocation, the lanes stay in registers.
layout(constant_id = 3) const uint ITEMS = 4;
// Whether neighbours in memory belong to neighbouring results, and not to neighbouring lanes.
layout(constant_id = 4) const bool BY_COLUMNS = false;
layout(constant_id = 5) const bool PROLOGUE = false;
// The elements that a lane asks for before it waits.
layout(constant_id = 6) const uint ELEMENTS = 4;
// The lanes that a chunk reaches, rounded up to a power of two.
layout(constant_id = 7) const uint WIDTH = LANES;
// Whether they all go to one lane. An invocation then has a chunk of its own.
layout(constant_id = 8) const bool IN_ORDER = false;
// Whether the sum is divided. The upper half of a lane then sums scaled terms, in case the lower half overflows.
layout(constant_id = 9) const bool MEAN = false;

const float SHRINK = 0.5 / REDUCE_CHUNK;

const uint SIZE = OP < FIRST_INT_OP ? 4 : 8;
const bool ALONE = ITEMS == 128;

#include "program.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t source;
    uint64_t partials;
    uint64_t identity;
    uint kept_shape[MAX_RANK];
    uint kept_strides[MAX_RANK];
    uint reduced_shape[MAX_RANK];
    uint reduced_strides[MAX_RANK];
    uint results;
    uint chunks;
    uint len;
    uint divisor;
};

// The extra column keeps the folds out of each other's banks.
shared uint64_t exchange[(ALONE ? 1 : ITEMS) * (LANES + 1)];

// The result that the prologue computes for, and its elements.
uint own_result, own_indices[ELEMENTS];

uint row_major_index(uint element) {
    return own_result * params.len + own_indices[element];
}

bool is_inside(uint element) {
    return true;
}

uint position(uint operand, uint element) {
    uint origin, place;
    POSITION(origin, own_result, KEPT_RANK, program.shape, program.strides[operand])
    POSITION_WITHIN(place, own_indices[element], KEPT_RANK, KEPT_RANK + REDUCED_RANK, program.shape, program.strides[operand])
    return origin + place;
}

struct Chunk {
    // Where its result's first element is.
    uint origin;
    uint start;
    uint end;
};

Chunk find_chunk(uint item) {
    Chunk chunk;
    own_result = item % params.results;
    POSITION(chunk.origin, own_result, KEPT_RANK, params.kept_shape, params.kept_strides)
    chunk.start = item / params.results * REDUCE_CHUNK;
    chunk.end = min(chunk.start + REDUCE_CHUNK, params.len);
    return chunk;
}

// Past the end it repeats the last element, without a branch that would keep loads from overlapping.
uint64_t fetch(Chunk chunk, uint index) {
    uint place;
    POSITION(place, min(index, chunk.end - 1), REDUCED_RANK, params.reduced_shape, params.reduced_strides)
    return load_bits(params.source, SIZE, chunk.origin + place);
}

uint64_t take(uint64_t total, Chunk chunk, uint index, uint64_t value) {
    uint64_t term = index < chunk.end ? value : params.identity;
    if (!MEAN) return combine(OP, total, term);
    uint shrunk = float_add(uint(total >> 32), float_mul(uint(term), U(SHRINK)));
    return uint64_t(shrunk) << 32 | float_add(uint(total), uint(term));
}

uint64_t reduce_lane(Chunk chunk, uint lane) {
    uint64_t total = params.identity;
    for (uint first = chunk.start + lane; first < chunk.end; first += ELEMENTS * LANES) {
        EACH_ELEMENT own_indices[element] = min(first + element * LANES, chunk.end - 1);
        run_program();
        EACH_ELEMENT {
            uint index = first + element * LANES;
            total = take(total, chunk, index, PROLOGUE ? attached[element] : fetch(chunk, index));
        }
    }
    return total;
}

void kernel() {
    program = Program(first_program);
    uint thread = gl_LocalInvocationID.x, first_item = workgroup() * ITEMS, items = params.results * params.chunks;
    if (!ALONE) {
        [[dont_unroll]] for (uint slot = thread; slot < ITEMS * LANES; slot += gl_WorkGroupSize.x) {
            uint item = BY_COLUMNS ? slot % ITEMS : slot / LANES, lane = BY_COLUMNS ? slot / ITEMS : slot % LANES;
            exchange[item * (LANES + 1) + lane] = reduce_lane(find_chunk(min(first_item + item, items - 1)), lane);
        }
        barrier();
    }
    uint item = first_item + thread;
    if (thread >= ITEMS || item >= items) return;

    uint64_t lanes[LANES];
    [[unroll]] for (uint lane = 0; lane < WIDTH; lane++) lanes[lane] = ALONE ? params.identity : exchange[thread * (LANES + 1) + lane];
    if (ALONE) {
        Chunk chunk = find_chunk(item);
        for (uint first = chunk.start; first < chunk.end; first += LANES) {
            [[unroll]] for (uint lane = 0; lane < WIDTH; lane++) {
                lanes[IN_ORDER ? 0 : lane] = take(lanes[IN_ORDER ? 0 : lane], chunk, first + lane, fetch(chunk, first + lane));
            }
        }
    }
    uint64_t shrunk[LANES];
    [[unroll]] for (uint lane = 0; lane < WIDTH; lane++) shrunk[lane] = lanes[lane] >> 32;
    FOLD_LANES(OP, lanes, (IN_ORDER ? 1 : WIDTH))
    if (MEAN) {
        FOLD_LANES(OP, shrunk, WIDTH)
        bool is_finite = (uint(lanes[0]) & EXPONENT) != EXPONENT;
        uint divisor = is_finite ? params.divisor : float_mul(params.divisor, U(SHRINK));
        lanes[0] = float_div(uint(is_finite ? lanes[0] : shrunk[0]), divisor);
    }
    store_bits(params.partials, SIZE, item % params.results * params.chunks + item / params.results, lanes[0]);
}
