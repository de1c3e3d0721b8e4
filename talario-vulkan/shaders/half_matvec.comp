#version 460
// 16-bit weights times a few rows, as fast as memory gives the weights, and in the order of any other product.
//
// A workgroup has CHAINS chains at a time: ACROSS neighbours along k, of each of its columns. All invocations move a
// slab of those to shared memory in wide loads, and fetch the next while one invocation for each chain and row goes
// through it.

const uint ELEMENTS = 1;

#include "linear.glsl"

layout(constant_id = 2) const bool BFLOAT16 = false;
layout(constant_id = 3) const uint ROWS = 1;
layout(constant_id = 4) const uint CHAINS = 32;
layout(constant_id = 5) const uint ACROSS = 1;
layout(constant_id = 6) const uint SLAB = 128;
layout(constant_id = 7) const bool UNROLL = true;

const uint COLUMNS = CHAINS / ACROSS;
// The 16-byte vectors in a chain's slab, of weights and of input, and how many of each an invocation moves.
const uint OCTETS = SLAB / 8;
const uint QUADS = SLAB / 4;
const uint OWN_OCTETS = (CHAINS * OCTETS + THREADS - 1) / THREADS;
const uint OWN_QUADS = (ROWS * ACROSS * QUADS + THREADS - 1) / THREADS;

// The spare vectors put neighbouring chains in other banks.
shared uvec4 weights[CHAINS * (OCTETS + 1)];
shared vec4 inputs[ROWS * ACROSS * (QUADS + 1)];
shared float chains[ROWS * CHAINS];

uvec4 next_weights[OWN_OCTETS];
vec4 next_inputs[OWN_QUADS];
float sum;

// Fetches the slab that is `done` terms into the chains from `start` on. Past a chain's end the products are -0, which
// changes no sum.
void fetch_slab(uint start, uint done) {
    uint chain = params.chain, k = params.k;
    [[unroll]] for (uint i = 0; i < OWN_OCTETS; i++) {
        uint at = i * THREADS + gl_LocalInvocationID.x, own = at / OCTETS;
        uint within = done + at % OCTETS * 8, term = start + own / COLUMNS * chain + within;
        next_weights[i] = uvec4(0);
        if (own < CHAINS && within < chain && term < k) {
            next_weights[i] = WordQuads(weight_row(workgroup() * COLUMNS + own % COLUMNS)).at[term / 8];
        }
    }
    [[unroll]] for (uint i = 0; i < OWN_QUADS; i++) {
        uint at = i * THREADS + gl_LocalInvocationID.x, own = at / QUADS;
        uint within = done + at % QUADS * 4, term = start + own % ACROSS * chain + within;
        next_inputs[i] = vec4(F(SIGN));
        if (own / ACROSS < params.m && within < chain && term < k) {
            next_inputs[i] = Quads(params.inputs).at[(own / ACROSS * k + term) / 4];
        }
    }
}

void publish_slab() {
    [[unroll]] for (uint i = 0; i < OWN_OCTETS; i++) {
        uint at = i * THREADS + gl_LocalInvocationID.x;
        if (at < CHAINS * OCTETS) weights[at + at / OCTETS] = next_weights[i];
    }
    [[unroll]] for (uint i = 0; i < OWN_QUADS; i++) {
        uint at = i * THREADS + gl_LocalInvocationID.x;
        if (at < ROWS * ACROSS * QUADS) inputs[at + at / QUADS] = next_inputs[i];
    }
}

// Takes the invocation's chain eight terms further.
void multiply_octet(uint octet, const bool unpacks) {
    uint own = gl_LocalInvocationID.x % CHAINS, row = gl_LocalInvocationID.x / CHAINS;
    uvec4 pairs = weights[own * (OCTETS + 1) + octet];
    uint first = (row * ACROSS + own / COLUMNS) * (QUADS + 1) + 2 * octet;
    vec4 x[2] = {inputs[first], inputs[first + 1]};
    [[unroll]] for (uint i = 0; i < 4; i++) {
        vec2 pair = BFLOAT16 ? F(uvec2(pairs[i] << 16, pairs[i] & 0xffff0000u))
            : unpacks ? unpackHalf2x16(pairs[i])
            : F(uvec2(word_from_half(pairs[i] & 0xffffu), word_from_half(pairs[i] >> 16)));
        precise float next = fma(x[i / 2][i % 2 * 2 + 1], pair.y, fma(x[i / 2][i % 2 * 2], pair.x, sum));
        sum = next;
    }
}

void kernel() {
    if (workgroup() >= params.workgroups) return;
    uint thread = gl_LocalInvocationID.x, chain = params.chain, k = params.k;
    // Vulkan lets the device's own conversion flush subnormals, so it is tried on one.
    bool unpacks = BFLOAT16 || unpackHalf2x16(faults.two).x != 0.0;
    precise float total = F(SIGN);
    fetch_slab(0, 0);
    for (uint start = 0; start < k; start += ACROSS * chain) {
        sum = 0.0;
        for (uint done = 0; done < chain; done += SLAB) {
            publish_slab();
            barrier();
            bool is_last = done + SLAB >= chain;
            fetch_slab(is_last ? start + ACROSS * chain : start, is_last ? 0 : done + SLAB);
            if (thread < ROWS * CHAINS) {
                if (UNROLL && unpacks) {
                    [[unroll]] for (uint octet = 0; octet < OCTETS; octet++) multiply_octet(octet, true);
                } else {
                    [[dont_unroll]] for (uint octet = 0; octet < OCTETS; octet++) multiply_octet(octet, unpacks);
                }
                if (is_last) chains[thread] = sum;
            }
            barrier();
        }
        // They are next written after another barrier.
        if (thread < ROWS * COLUMNS) {
            [[unroll]] for (uint i = 0; i < ACROSS; i++) {
                if (start + i * chain < k) total += chains[thread / COLUMNS * CHAINS + i * COLUMNS + thread % COLUMNS];
            }
        }
    }
    if (thread >= ROWS * COLUMNS) return;
    results[0] = total;
    cells[0] = uvec2(thread / COLUMNS, workgroup() * COLUMNS + thread % COLUMNS);
    store_results();
}
