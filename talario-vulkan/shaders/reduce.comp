#version 460
// Reduces each chunk of each result, with the lanes and the fold that talario-core lays down.

#include "common.glsl"
#include "float.glsl"
#include "word_ops.glsl"
#include "combine.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 1) const uint KEPT_RANK = 1;
layout(constant_id = 2) const uint REDUCED_RANK = 1;
// The chunks that a workgroup reduces. With one for each invocation, the lanes stay in registers.
layout(constant_id = 3) const uint ITEMS = 4;
// Whether neighbours in memory belong to neighbouring results, and not to neighbouring lanes.
layout(constant_id = 4) const bool BY_COLUMNS = false;

const bool ALONE = ITEMS == 128;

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

struct Chunk {
    // Where its result's first element is.
    uint origin;
    uint start;
    uint end;
};

Chunk find_chunk(uint item) {
    Chunk chunk;
    POSITION(chunk.origin, item % params.results, KEPT_RANK, params.kept_shape, params.kept_strides)
    chunk.start = item / params.results * REDUCE_CHUNK;
    chunk.end = min(chunk.start + REDUCE_CHUNK, params.len);
    return chunk;
}

// Past the end it gives the identity, without a branch that would keep loads from overlapping.
uint64_t element(Chunk chunk, uint index) {
    uint position;
    POSITION(position, min(index, chunk.end - 1), REDUCED_RANK, params.reduced_shape, params.reduced_strides)
    uint64_t value = load_bits(params.source, OP_SIZE, chunk.origin + position);
    return index < chunk.end ? value : params.identity;
}

void main() {
    uint thread = gl_LocalInvocationID.x, first_item = workgroup() * ITEMS, items = params.results * params.chunks;
    if (!ALONE) {
        [[unroll]] for (uint slot = thread; slot < ITEMS * LANES; slot += gl_WorkGroupSize.x) {
            uint item = BY_COLUMNS ? slot % ITEMS : slot / LANES, lane = BY_COLUMNS ? slot / ITEMS : slot % LANES;
            Chunk chunk = find_chunk(min(first_item + item, items - 1));
            uint64_t total = params.identity;
            for (uint index = chunk.start + lane; index < chunk.end; index += 4 * LANES) {
                [[unroll]] for (uint turn = 0; turn < 4; turn++) total = combine(total, element(chunk, index + turn * LANES));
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
            [[unroll]] for (uint lane = 0; lane < LANES; lane++) lanes[lane] = combine(lanes[lane], element(chunk, index + lane));
        }
    }
    [[unroll]] for (uint upper = LANES / 2; upper > 0; upper /= 2) {
        [[unroll]] for (uint lane = 0; lane < upper; lane++) lanes[lane] = combine(lanes[lane], lanes[lane + upper]);
    }
    store_bits(params.partials, OP_SIZE, item % params.results * params.chunks + item / params.results, lanes[0]);
}
