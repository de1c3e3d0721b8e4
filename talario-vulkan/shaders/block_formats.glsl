// `BlockFormat` in talario-core: from the blocks of each format to groups of one shape.
//
// Fetching a group and decoding it are two steps, so that other work can go between them while the loads are in flight.

layout(constant_id = 2) const uint FORMAT = 0;
const uint Q4_0 = 0, Q4_1 = 1, Q5_0 = 2, Q5_1 = 3, Q8_0 = 4, Q4_K = 5, Q5_K = 6, Q6_K = 7;

const bool HAS_MINIMUM = FORMAT == Q4_1 || FORMAT == Q5_1 || FORMAT == Q4_K || FORMAT == Q5_K;
const bool HAS_FIFTHS = FORMAT == Q5_0 || FORMAT == Q5_1 || FORMAT == Q5_K;
const int ZERO_POINT = FORMAT == Q4_0 ? 8 : FORMAT == Q5_0 ? 16 : FORMAT == Q6_K ? 32 : 0;
const uint BLOCK_BYTES = FORMAT < Q8_0 ? 18 + 2 * FORMAT : FORMAT == Q8_0 ? 34 : FORMAT == Q4_K ? 144 : FORMAT == Q5_K ? 176 : 210;

// 1 in each byte.
const uint BYTES = 0x01010101u;

// 32 weights.
struct Group {
    // A byte each. They are signed only in Q8_0, and are otherwise below 64.
    uvec4 numbers[2];
    float scale;
    float minimum;
    // In Q6_K, what each half is multiplied by.
    ivec2 multipliers;
};

// The words that a group is in. A format leaves some unused, and those take no registers.
struct Fetched {
    uint words[20];
    // Whether the block starts in the middle of a word, as 16 bits or 0.
    uint skew;
};

// Three formats have blocks that may start in the middle of a word. The words that they are in are loaded whole.
Fetched fetch_group(uint64_t row, uint group) {
    Fetched fetched;
    uint64_t block = row + (FORMAT < Q4_K ? group : group / 8) * BLOCK_BYTES;
    Words words = Words(block & ~3ul);
    uint own = group % 8;
    fetched.skew = BLOCK_BYTES % 4 == 0 ? 0 : 8 * (uint(block) & 2);
    if (FORMAT < Q4_K) {
        [[unroll]] for (uint i = 0; i < (BLOCK_BYTES + 2) / 4; i++) fetched.words[i] = words.at[i];
    } else if (FORMAT == Q6_K) {
        [[unroll]] for (uint i = 0; i < 9; i++) {
            fetched.words[i] = words.at[own / 4 * 16 + own % 2 * 8 + i];
            fetched.words[9 + i] = words.at[32 + own / 4 * 8 + i];
        }
        fetched.words[18] = uint(Halves(block).at[96 + own]);
        fetched.words[19] = uint(Halves(block).at[104]);
    } else {
        // The scales, the nibbles, and the fifth bits.
        uint nibbles = (HAS_FIFTHS ? 3 : 1) + own / 2 * 2;
        [[unroll]] for (uint i = 0; i < (HAS_FIFTHS ? 5 : 3); i++) {
            uvec4 quad = WordQuads(block).at[i == 0 ? 0 : i < 3 ? nibbles + i - 1 : i - 2];
            [[unroll]] for (uint j = 0; j < 4; j++) fetched.words[4 * i + j] = quad[j];
        }
    }
    return fetched;
}

// The 32 bits that start up to 32 bits into a pair of words.
uint funnel(uint low, uint high, uint shift) {
    return uint(packUint2x32(uvec2(low, high)) >> shift);
}

float low_half(uint word) {
    return F(word_from_half(word & 0xffffu));
}

Group decode_group(Fetched fetched, uint group) {
    Group decoded;
    uint words[20] = fetched.words, numbers[8], own = group % 8;
    decoded.minimum = 0.0;
    decoded.multipliers = ivec2(1);
    if (FORMAT < Q4_K) {
        decoded.scale = low_half(words[0] >> fetched.skew);
        if (HAS_MINIMUM) decoded.minimum = low_half(words[0] >> 16);
        // What follows those: any word of fifth bits, and then the numbers.
        uint rest[8];
        [[unroll]] for (uint i = 0; i < (BLOCK_BYTES - 2) / 4; i++) {
            rest[i] = HAS_MINIMUM ? words[i + 1] : funnel(words[i], words[i + 1], 16 + fetched.skew);
        }
        [[unroll]] for (uint i = 0; i < 8; i++) {
            numbers[i] = FORMAT == Q8_0 ? rest[i] : rest[i % 4 + uint(HAS_FIFTHS)] >> i / 4 * 4 & 15 * BYTES;
            // The product has bit j at bit 4 of byte j.
            if (HAS_FIFTHS) numbers[i] |= (rest[0] >> 4 * i & 15) * 0x02040810u & 16 * BYTES;
        }
    } else if (FORMAT == Q6_K) {
        decoded.scale = low_half(words[19]);
        decoded.multipliers = ivec2(bitfieldExtract(int(words[18]), 0, 8), bitfieldExtract(int(words[18]), 8, 8));
        [[unroll]] for (uint i = 0; i < 8; i++) {
            uint low = funnel(words[i], words[i + 1], fetched.skew + own % 4 / 2 * 4) & 15 * BYTES;
            numbers[i] = low | (funnel(words[9 + i], words[10 + i], fetched.skew + own % 4 * 2) & 3 * BYTES) << 4;
        }
    } else {
        // The last four groups have their low bits in the fourth word, and their high bits above those of the first four.
        uvec2 factors = uvec2(words[1], words[2]);
        if (own >= 4) factors = factors >> 2 & 48 * BYTES | uvec2(words[3], words[3] >> 4) & 15 * BYTES;
        factors = factors >> own % 4 * 8 & 63;
        precise vec2 scaled = vec2(low_half(words[0]), low_half(words[0] >> 16 ^ 0x8000u)) * vec2(factors);
        decoded.scale = scaled.x;
        decoded.minimum = scaled.y;
        [[unroll]] for (uint i = 0; i < 8; i++) {
            numbers[i] = words[4 + i] >> own % 2 * 4 & 15 * BYTES;
            if (HAS_FIFTHS) numbers[i] |= (words[12 + i] >> own & BYTES) << 4;
        }
    }
    [[unroll]] for (uint i = 0; i < 8; i++) decoded.numbers[i / 4][i % 4] = numbers[i];
    return decoded;
}

ivec4 signed_bytes(uint word) {
    return ivec4(uvec4(word) << uvec4(24, 16, 8, 0)) >> 24;
}
