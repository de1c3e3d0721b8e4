#version 460
// Attention to a cache, in the order that talario-core lays down.
//
// A workgroup computes one slab of the features of one head, from a block of keys at a time. An invocation computes one
// key's score, and then one feature of the result. Meanwhile all of them fetch the next block.

#include "common.glsl"
#include "float.glsl"
#include "word_ops.glsl"

layout(local_size_x_id = 4) in;
const uint THREADS = gl_WorkGroupSize.x, TILE = ATTENTION_TILE;

layout(constant_id = 0) const uint WIDTH = 64;
layout(constant_id = 1) const uint SLAB = 64;
layout(constant_id = 2) const uint BLOCK = 32;
layout(constant_id = 3) const bool BIASED = false;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    Floats result;
    Quads queries;
    uint64_t newest[2];
    uint64_t cache;
    Ints table;
    Ints last_positions;
    Floats bias;
    uint64_t scale;
    uint64_t window;
    uint sequences;
    uint heads;
    uint shared_heads;
    uint slots;
    uint positions;
};

#define MINUS_INFINITY F(EXPONENT | SIGN)

const uint KEYS = 0, VALUES = 1;
const uint QUADS = SLAB / 4, SLABS = (WIDTH + SLAB - 1) / SLAB, TILES = BLOCK / TILE;
// The quads of a block that each invocation fetches.
const uint SHARE = BLOCK * QUADS / THREADS;

// One more quad puts rows in different banks.
const uint PITCH = SLAB + 4;
shared float block[BLOCK * PITCH];
shared vec4 query[WIDTH / 4];
// The scores with minus infinity for NaN, whose own weight makes the total NaN.
shared float scores[BLOCK];
shared float weights[BLOCK];

uint thread;
// Those of this sequence and head.
Ints table;
uint64_t caches[2], newests[2], last_slot;
// The visible positions, from first to last.
uint first, last;

// This invocation's share of the next block, and the slots of the one after.
vec4 keys[SLABS * SHARE], values[SHARE];
uint64_t slots[SHARE];

#define EACH_SIDE [[unroll]] for (uint side = KEYS; side <= VALUES; side++)
#define EACH_SHARE [[unroll]] for (uint i = 0; i < SHARE; i++)

uint row_of(uint i) {
    return i * (THREADS / QUADS) + thread / QUADS;
}

bool is_visible(uint position) {
    return first <= position && position <= last;
}

// It is bounded only where it is used, so that nothing waits for the load before then.
uint64_t slot_of(uint position) {
    return uint64_t(table.at[min(position, last)]);
}

Quads cached(uint side, uint64_t slot) {
    return Quads(caches[side] + min(slot, last_slot) * (4 * WIDTH));
}

void fetch(uint start, uint own_slab) {
    uint quad = thread % QUADS;
    EACH_SHARE {
        bool is_newest = start + row_of(i) == last;
        Quads key = is_newest ? Quads(newests[KEYS]) : cached(KEYS, slots[i]);
        Quads value = is_newest ? Quads(newests[VALUES]) : cached(VALUES, slots[i]);
        [[unroll]] for (uint slab = 0; slab < SLABS; slab++) keys[slab * SHARE + i] = key.at[min(slab * QUADS + quad, WIDTH / 4 - 1)];
        values[i] = value.at[min(own_slab * QUADS + quad, WIDTH / 4 - 1)];
    }
    EACH_SHARE slots[i] = slot_of(start + BLOCK + row_of(i));
}

void publish(uint i, vec4 quad) {
    [[unroll]] for (uint j = 0; j < 4; j++) block[row_of(i) * PITCH + thread % QUADS * 4 + j] = quad[j];
}

// The product of the query and this invocation's key.
float product() {
    precise float chain = 0.0;
    for (uint slab = 0; slab < SLABS; slab++) {
        barrier();
        // An array stays in registers only if its indices are constants.
        [[unroll]] for (uint at = 0; at < SLABS; at++) if (at == slab) EACH_SHARE publish(i, keys[at * SHARE + i]);
        barrier();
        if (thread >= BLOCK) continue;
        [[unroll]] for (uint quad = 0; quad < QUADS; quad++) {
            if (slab * QUADS + quad >= WIDTH / 4) continue;
            vec4 q = query[slab * QUADS + quad];
            [[unroll]] for (uint j = 0; j < 4; j++) chain = fma(q[j], block[thread * PITCH + 4 * quad + j], chain);
        }
    }
    return chain;
}

float exp_of_difference(float a, float b) {
    return F(word_exp(float_sub(U(a), U(b))));
}

void kernel() {
    uint head = workgroup() / SLABS, slab = workgroup() % SLABS, group = params.heads / params.shared_heads;
    thread = gl_LocalInvocationID.x;
    uint sequence = head / params.heads, shared_head = head % params.heads / group;
    if (sequence >= params.sequences) return;
    table = Ints(uint64_t(params.table) + 8ul * (sequence * params.positions));
    last_slot = params.slots - 1;
    EACH_SIDE {
        caches[side] = params.cache + uint64_t((side * params.shared_heads + shared_head) * params.slots) * (4 * WIDTH);
        newests[side] = params.newest[side] + uint64_t(head / group) * (4 * WIDTH);
    }
    last = uint(min(uint64_t(params.last_positions.at[sequence]), uint64_t(params.positions - 1)));
    first = last + 1 - min(last + 1, uint(params.window));
    if (thread < WIDTH / 4) query[thread] = params.queries.at[head * (WIDTH / 4) + thread];

    precise float total = 0.0, sum = 0.0;
    float largest = MINUS_INFINITY;
    uint start = first / TILE * TILE;
    EACH_SHARE slots[i] = slot_of(start + row_of(i));
    for (fetch(start, slab); start <= last; start += BLOCK) {
        precise float score = product() * F(uint(params.scale));
        if (BIASED) score += params.bias.at[head * params.positions + min(start + thread, last)];
        score = is_visible(start + thread) ? score : MINUS_INFINITY;
        if (thread < BLOCK) scores[thread] = isnan(score) ? MINUS_INFINITY : score;
        barrier();
        // What is not visible is -0, which times a weight of 0 leaves any sum as it is.
        EACH_SHARE publish(i, is_visible(start + row_of(i)) ? values[i] : vec4(F(SIGN)));
        if (start + BLOCK <= last) fetch(start + BLOCK, slab);

        float factors[TILES], own_base = 0.0;
        if (thread < max(BLOCK, SLAB)) {
            [[unroll]] for (uint tile = 0; tile < TILES; tile++) {
                vec4 peaks = vec4(largest);
                [[unroll]] for (uint key = 0; key < TILE; key++) peaks[key % 4] = max(peaks[key % 4], scores[tile * TILE + key]);
                float earlier = largest;
                largest = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
                float base = largest == MINUS_INFINITY ? 0.0 : largest;
                factors[tile] = exp_of_difference(earlier, base);
                if (thread / TILE == tile) own_base = base;
            }
            if (thread < BLOCK) weights[thread] = exp_of_difference(score, own_base);
        }
        barrier();

        [[unroll]] for (uint tile = 0; tile < TILES; tile++) {
            if (thread >= SLAB || start + tile * TILE > last) continue;
            total *= factors[tile];
            sum *= factors[tile];
            [[unroll]] for (uint key = tile * TILE; key < (tile + 1) * TILE; key++) {
                float weight = weights[key];
                total += weight;
                sum = fma(weight, block[key * PITCH + thread], sum);
            }
        }
    }

    uint feature = slab * SLAB + thread;
    if (thread < SLAB && feature < WIDTH) {
        params.result.at[head * WIDTH + feature] = F(float_mul(U(sum), total == 0.0 ? 0 : float_div(ONE, U(total))));
    }
    // No workgroup uses what it reads from this slot, so none waits for it.
    if (head % group == 0 && slab == 0 && thread < WIDTH / 4) {
        EACH_SIDE cached(side, slot_of(last)).at[thread] = Quads(newests[side]).at[thread];
    }
}
