// What the exact and the fast attention shaders share: their operands, and how the work is divided.
//
// A workgroup owns a block of queries or, for the gradients of keys and values, a block of keys. It goes through the
// other side a block at a time, so no sum crosses workgroups. "Own" and "other" rows are those of the two sides.

#include "common.glsl"
#include "float.glsl"
#include "word_ops.glsl"
#include "axis.glsl"

layout(local_size_x_id = 0) in;

layout(constant_id = 1) const bool BACKWARD = false;
layout(constant_id = 2) const bool CAUSAL = false;
layout(constant_id = 3) const bool MASKED = false;
layout(constant_id = 4) const bool DROPOUT = false;
// Whether every four features of each operand are one aligned vector.
layout(constant_id = 5) const bool ALIGNED = false;
layout(constant_id = 6) const uint KEY_WIDTH = 32;
layout(constant_id = 7) const uint VALUE_WIDTH = 32;
// The rows that a workgroup owns.
layout(constant_id = 8) const uint BLOCK = 32;
// A bit for each operand that is of that type, and not float32.
layout(constant_id = 9) const uint BFLOAT16 = 0;
layout(constant_id = 10) const uint FLOAT16 = 0;

const uint QUERY = 0, KEY = 1, VALUE = 2, OUTPUT = 3, GRADIENT = 3, LOGSUMEXP = 4, DELTA = 5, FOR_QUERY = 6, FOR_KEY = 7, FOR_VALUE = 8, MASK = 9;

#define MINUS_INFINITY F(EXPONENT | SIGN)

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t operands[10];
    uint64_t scale;
    uint64_t drop_below;
    uint64_t keep_factor;
    uint64_t random_key;
    Matrix matrices[10];
    uint heads;
    uint queries;
    uint keys;
};

uint head, queries, keys;
float scale;

// One head of an operand.
struct Rows {
    Floats data;
    uint stride;
    uint operand;
};

bool is_among(uint operand, uint set) {
    return (set >> operand & 1) != 0;
}

Rows rows_of(uint operand) {
    uint64_t size = is_among(operand, BFLOAT16 | FLOAT16) ? 2 : 4;
    uint64_t start = params.operands[operand] + size * uint(offset(params.matrices[operand].batch, head));
    return Rows(Floats(start), params.matrices[operand].rows.inner_stride, operand);
}

// Four elements of a 16-bit operand, as two words.
uvec2 load_pairs(Rows rows, uint row, uint quad) {
    uint at = row * rows.stride + 4 * quad;
    if (ALIGNED) return HalfQuads(rows.data).at[at / 4];
    Halves data = Halves(rows.data);
    return paired(uvec4(uint(data.at[at]), uint(data.at[at + 1]), uint(data.at[at + 2]), uint(data.at[at + 3])));
}

vec4 load_quad(Rows rows, uint row, uint quad) {
    if (is_among(rows.operand, BFLOAT16 | FLOAT16)) {
        uvec4 bits = unpacked(load_pairs(rows, row, quad));
        if (is_among(rows.operand, BFLOAT16)) return uintBitsToFloat(bits << 16);
        return uintBitsToFloat(uvec4(word_from_half(bits.x), word_from_half(bits.y), word_from_half(bits.z), word_from_half(bits.w)));
    }
    uint at = row * rows.stride + 4 * quad;
    if (ALIGNED) return Quads(rows.data).at[at / 4];
    return vec4(rows.data.at[at], rows.data.at[at + 1], rows.data.at[at + 2], rows.data.at[at + 3]);
}

void store_quad(Rows rows, uint row, uint quad, vec4 values) {
    uint at = row * rows.stride + 4 * quad;
    if (ALIGNED) Quads(rows.data).at[at / 4] = values;
    else [[unroll]] for (uint i = 0; i < 4; i++) rows.data.at[at + i] = values[i];
}

// From an operand that has one number for each query. A query past the end stands for the last.
float number_of(Rows rows, uint query) {
    return rows.data.at[min(query, queries - 1) * rows.stride];
}

// The score from the product of a query and a key. It is minus infinity for a key that is later, or past the end.
float score(float product, uint query, uint key) {
    precise float x = product * scale;
    if (MASKED) {
        Rows mask = rows_of(MASK);
        x += mask.data.at[min(query, queries - 1) * mask.stride + min(key, keys - 1) * params.matrices[MASK].columns.inner_stride];
    }
    return key >= keys || CAUSAL && key > query ? MINUS_INFINITY : x;
}

// What dropout multiplies a weight by.
float keep(uint query, uint key) {
    uint counter = (head * queries + query) * keys + key;
    uint bits = word_random_bits(counter, uint(params.random_key), uint(params.random_key >> 32));
    return F(word_unit_interval(bits)) < F(uint(params.drop_below)) ? 0.0 : F(uint(params.keep_factor));
}

// The end of the keys that the block of queries from here sees.
uint keys_seen(uint query) {
    return CAUSAL ? min(keys, query + BLOCK) : keys;
}

// Each is given the first row of its block.
void forward(uint query);
void differentiate_queries(uint query);
void differentiate_keys(uint key);

void kernel() {
    head = workgroup() % params.heads;
    queries = params.queries;
    keys = params.keys;
    scale = F(uint(params.scale));
    // The first keys and the last queries have the most work, so they start first.
    uint block = workgroup() / params.heads, key_blocks = BACKWARD ? (keys + BLOCK - 1) / BLOCK : 0;
    uint blocks = key_blocks + (queries + BLOCK - 1) / BLOCK;
    if (block >= blocks) return;
    if (!BACKWARD) forward((blocks - 1 - block) * BLOCK);
    else if (block < key_blocks) differentiate_keys(block * BLOCK);
    else differentiate_queries((blocks - 1 - block) * BLOCK);
}
