#version 460
// Attention to a cache, in the order that talario-core lays down.
//
// A workgroup computes one slab of the features of one head, from a block of keys at a time. An invocation computes one
// key's score, and then one feature of the result. All of them fetch, so that neighbours read neighbouring memory.

#include "common.glsl"
#include "float.glsl"
#include "word_ops.glsl"

const uint THREADS = 128, TILE = ATTENTION_TILE;

layout(local_size_x = THREADS) in;

layout(constant_id = 0) const uint WIDTH = 64;
layout(constant_id = 1) const uint SLAB = 64;
layout(constant_id = 2) const uint BLOCK = 32;
layout(constant_id = 3) const bool BIASED = false;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    Floats result;
    Quads queries;
    Quads newest[2];
    Quads cache;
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
shared vec4 block[BLOCK * (QUADS + 1)];
shared vec4 query[WIDTH / 4];
shared uint slots[BLOCK];
shared float scores[BLOCK], weights[BLOCK];

uint thread, sequence, shared_head;
// The visible positions, from first to last.
uint first, last;

bool is_visible(uint position) {
    return first <= position && position <= last;
}

uint slot_of(uint position) {
    return uint(min(uint64_t(params.table.at[sequence * params.positions + min(position, last)]), uint64_t(params.slots - 1)));
}

Quads cached(uint side, uint slot) {
    return Quads(uint64_t(params.cache) + uint64_t((side * params.shared_heads + shared_head) * params.slots + slot) * (4 * WIDTH));
}

Quads newest(uint side) {
    return Quads(uint64_t(params.newest[side]) + uint64_t(sequence * params.shared_heads + shared_head) * (4 * WIDTH));
}

// What is not visible is -0, which times a weight of 0 leaves any sum as it is.
void fetch(out vec4 share[SHARE], uint side, uint start, uint slab) {
    uint quad = slab * QUADS + thread % QUADS;
    Quads fresh = newest(side), earliest = cached(side, 0);
    [[unroll]] for (uint i = 0; i < SHARE; i++) {
        uint row = i * (THREADS / QUADS) + thread / QUADS;
        Quads source = start + row == last ? fresh : Quads(uint64_t(earliest) + uint64_t(slots[row]) * (4 * WIDTH));
        vec4 values = source.at[min(quad, WIDTH / 4 - 1)];
        share[i] = is_visible(start + row) ? values : vec4(F(SIGN));
    }
}

void publish(vec4 share[SHARE]) {
    [[unroll]] for (uint i = 0; i < SHARE; i++) block[(i * (THREADS / QUADS) + thread / QUADS) * (QUADS + 1) + thread % QUADS] = share[i];
}

// The product of the query and this invocation's key.
float product(uint start) {
    precise float chain = 0.0;
    for (uint slab = 0; slab < SLABS; slab++) {
        vec4 keys[SHARE];
        fetch(keys, KEYS, start, slab);
        if (slab > 0) barrier();
        publish(keys);
        barrier();
        [[unroll]] for (uint quad = 0; quad < QUADS; quad++) {
            if (slab * QUADS + quad >= WIDTH / 4) continue;
            vec4 q = query[slab * QUADS + quad], k = block[thread % BLOCK * (QUADS + 1) + quad];
            [[unroll]] for (uint j = 0; j < 4; j++) chain = fma(q[j], k[j], chain);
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
    sequence = head / params.heads;
    shared_head = head % params.heads / group;
    if (sequence >= params.sequences) return;
    last = uint(min(uint64_t(params.last_positions.at[sequence]), uint64_t(params.positions - 1)));
    first = last + 1 - min(last + 1, uint(params.window));
    if (thread < WIDTH / 4) query[thread] = params.queries.at[head * (WIDTH / 4) + thread];

    precise float total = 0.0, sum = 0.0;
    float largest = MINUS_INFINITY;
    uint start = first / TILE * TILE, slot = slot_of(start + thread);
    for (; start <= last; start += BLOCK) {
        if (thread < BLOCK) slots[thread] = slot;
        slot = slot_of(start + BLOCK + thread);
        barrier();
        vec4 values[SHARE];
        fetch(values, VALUES, start, slab);
        precise float score = product(start) * F(uint(params.scale));
        if (BIASED) score += params.bias.at[head * params.positions + min(start + thread, last)];
        if (thread < BLOCK) scores[thread] = is_visible(start + thread) ? score : MINUS_INFINITY;
        barrier();
        publish(values);

        float factors[TILES], own_base;
        [[unroll]] for (uint tile = 0; tile < TILES; tile++) {
            float earlier = largest, peaks[4] = {largest, largest, largest, largest};
            [[unroll]] for (uint key = 0; key < TILE; key++) {
                float x = scores[tile * TILE + key];
                peaks[key % 4] = peaks[key % 4] < x ? x : peaks[key % 4];
            }
            largest = max(max(peaks[0], peaks[1]), max(peaks[2], peaks[3]));
            float base = largest == MINUS_INFINITY ? 0.0 : largest;
            factors[tile] = exp_of_difference(earlier, base);
            if (thread / TILE == tile) own_base = base;
        }
        if (thread < BLOCK) weights[thread] = exp_of_difference(scores[thread], own_base);
        barrier();

        [[unroll]] for (uint tile = 0; tile < TILES; tile++) {
            if (thread >= SLAB || start + tile * TILE > last) continue;
            total *= factors[tile];
            sum *= factors[tile];
            [[unroll]] for (uint key = tile * TILE; key < (tile + 1) * TILE; key++) {
                total += weights[key];
                sum = fma(weights[key], block[key * (QUADS + 1) + thread / 4][thread % 4], sum);
            }
        }
    }

    uint feature = slab * SLAB + thread;
    if (thread < SLAB && feature < WIDTH) {
        params.result.at[head * WIDTH + feature] = F(float_mul(U(sum), total == 0.0 ? 0 : float_div(ONE, U(total))));
    }
    // No workgroup uses what it reads from this slot, so none waits for it.
    uint side = thread / (WIDTH / 4), quad = thread % (WIDTH / 4);
    if (head % group == 0 && slab == 0 && side <= VALUES) cached(side, slot_of(last)).at[quad] = newest(side).at[quad];
}
