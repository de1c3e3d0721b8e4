#version 460
// Reduces each chunk of each result, with the lanes and the fold that talario-core lays down.

#include "common.glsl"
#include "arithmetic.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 0) const uint OP = WORD_ADD;
layout(constant_id = 1) const uint KEPT_RANK = 1;
layout(constant_id = 2) const uint REDUCED_RANK = 1;
// The chunks that a workgroup reduces. With one for each invocation, the lanes stay in registers.
layout(constant_id = 3) const uint ITEMS = 4;
// Whether neighbours in memory belong to neighbouring results, and not to neighbouring lanes.
layout(constant_id = 4) const bool BY_COLUMNS = false;
// That of the prologue, or 0 without one.
layout(constant_id = 5) const uint PROGRAM_RANK = 0;

const uint SIZE = OP < FIRST_INT_OP ? 4 : 8, ELEMENTS = 1;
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
};

// The extra column keeps the folds out of each other's banks.
shared uint64_t exchange[(ALONE ? 1 : ITEMS) * (LANES + 1)];

// Of the element that the prologue computes.
uint input_index;

uint row_major_index(uint element) {
    return input_index;
}

bool is_inside(uint element) {
    return true;
}

uint position(uint operand, uint element) {
    uint result;
    POSITION(result, input_index, max(PROGRAM_RANK, 1), program.shape, program.strides[operand])
    return result;
}

struct Chunk {
    // Where its result's first element is: in memory, or in the prologue's order.
    uint origin;
    uint start;
    uint end;
};

Chunk find_chunk(uint item) {
    Chunk chunk;
    POSITION(chunk.origin, item % params.results, KEPT_RANK, params.kept_shape, params.kept_strides)
    if (PROGRAM_RANK > 0) chunk.origin = item % params.results * params.len;
    chunk.start = item / params.results * REDUCE_CHUNK;
    chunk.end = min(chunk.start + REDUCE_CHUNK, params.len);
    return chunk;
}

// Past the end it gives the identity, without a branch that would keep loads from overlapping.
uint64_t element(Chunk chunk, uint index) {
    uint at = min(index, chunk.end - 1), place;
    POSITION(place, at, REDUCED_RANK, params.reduced_shape, params.reduced_strides)
    input_index = chunk.origin + at;
    run();
    uint64_t value = PROGRAM_RANK > 0 ? attached[0] : load_bits(params.source, SIZE, chunk.origin + place);
    return index < chunk.end ? value : params.identity;
}

void main() {
    program = Program(first_program);
    uint thread = gl_LocalInvocationID.x, first_item = workgroup() * ITEMS, items = params.results * params.chunks;
    if (!ALONE) {
        [[unroll]] for (uint slot = thread; slot < ITEMS * LANES; slot += gl_WorkGroupSize.x) {
            uint item = BY_COLUMNS ? slot % ITEMS : slot / LANES, lane = BY_COLUMNS ? slot / ITEMS : slot % LANES;
            Chunk chunk = find_chunk(min(first_item + item, items - 1));
            uint64_t total = params.identity;
            for (uint index = chunk.start + lane; index < chunk.end; index += 4 * LANES) {
                [[unroll]] for (uint turn = 0; turn < 4; turn++) total = combine(OP, total, element(chunk, index + turn * LANES));
            }
            exchange[item * (LANES + 1) + lane] = total;
        }
        barrier();
    }
    uint item = first_item + thread;
    if (thread >= ITEMS || item >= items) return;

    uint64_t lanes[LANES];
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) lanes[lane] = ALONE ? params.identity : exchange[thread * (LANES + 1) + lane];
    if (ALONE) {
        Chunk chunk = find_chunk(item);
        for (uint index = chunk.start; index < chunk.end; index += LANES) {
            [[unroll]] for (uint lane = 0; lane < LANES; lane++) lanes[lane] = combine(OP, lanes[lane], element(chunk, index + lane));
        }
    }
    [[unroll]] for (uint upper = LANES / 2; upper > 0; upper /= 2) {
        [[unroll]] for (uint lane = 0; lane < upper; lane++) lanes[lane] = combine(OP, lanes[lane], lanes[lane + upper]);
    }
    store_bits(params.partials, SIZE, item % params.results * params.chunks + item / params.results, lanes[0]);
}
