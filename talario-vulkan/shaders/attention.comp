#version 460
// Attention and its gradient, in the order that talario-core lays down.
//
// A workgroup has one tile of queries or, for the gradients of keys and values, one of keys. So every sum is one
// invocation's own. An invocation holds 2 rows by 4 columns of each tile.

#include "common.glsl"
#include "float.glsl"
#include "word_ops.glsl"
#include "axis.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 0) const bool BACKWARD = false;
layout(constant_id = 1) const bool CAUSAL = false;
layout(constant_id = 2) const bool MASKED = false;
layout(constant_id = 3) const bool DROPOUT = false;
layout(constant_id = 4) const uint KEY_WIDTH = 32;
layout(constant_id = 5) const uint VALUE_WIDTH = 32;
layout(constant_id = 6) const bool UNROLL = true;

const uint TILE = ATTENTION_TILE;
const uint KEY_SLABS = (KEY_WIDTH + TILE - 1) / TILE, VALUE_SLABS = (VALUE_WIDTH + TILE - 1) / TILE;
const uint QUERY = 0, KEY = 1, VALUE = 2, OUTPUT = 3, GRADIENT = 3, KEPT = 4, DELTA = 5, FOR_QUERY = 6, FOR_KEY = 7, FOR_VALUE = 8, MASK = 9;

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

// Three tiles, each with a row for each step of a sum.
const uint PITCH = TILE + 4, LEFT = 0, RIGHT = TILE * PITCH, WEIGHTS = 2 * TILE * PITCH;
shared float tiles[3 * TILE * PITCH];

uint head, top, left;
// The slabs of the results: first those as wide as a key, then those as wide as a value.
vec4 sums[KEY_SLABS + VALUE_SLABS][2];

#define EACH_CELL [[unroll]] for (uint i = 0; i < 2; i++) [[unroll]] for (uint j = 0; j < 4; j++)

Floats rows_of(uint operand) {
    return Floats(params.operands[operand] + 4ul * uint(offset(params.matrices[operand].batch, head)));
}

uint row_at(uint operand, uint row) {
    return row * params.matrices[operand].rows.inner_stride;
}

uint rows_from(uint first, uint count) {
    return min(TILE, count - first);
}

// Rows and columns past the edge repeat the last, and are never used.
void load(uint tile, uint operand, uint first, uint count, uint width, uint slab, bool transposed) {
    Floats data = rows_of(operand);
    uint column = gl_LocalInvocationID.x % TILE;
    [[unroll]] for (uint turn = 0; turn < TILE * TILE / gl_WorkGroupSize.x; turn++) {
        uint row = turn * (gl_WorkGroupSize.x / TILE) + gl_LocalInvocationID.x / TILE;
        float value = data.at[row_at(operand, min(first + row, count - 1)) + min(slab * TILE + column, width - 1)];
        tiles[tile + (transposed ? column * PITCH + row : row * PITCH + column)] = value;
    }
}

void add_step(uint a, uint b, uint step, inout vec4 chains[2]) {
    uint at = b + step * PITCH + left;
    vec4 factors = vec4(tiles[at], tiles[at + 1], tiles[at + 2], tiles[at + 3]);
    [[unroll]] for (uint i = 0; i < 2; i++) {
        precise vec4 chain = fma(vec4(tiles[a + step * PITCH + top + i]), factors, chains[i]);
        chains[i] = chain;
    }
}

void multiply(uint a, uint b, uint steps, inout vec4 chains[2]) {
    if (UNROLL && steps == TILE) {
        [[unroll]] for (uint step = 0; step < TILE; step++) add_step(a, b, step, chains);
    } else {
        [[dont_unroll]] for (uint step = 0; step < steps; step++) add_step(a, b, step, chains);
    }
}

// The products of a tile of rows that go with the queries, and a tile of rows that go with the keys.
vec4[2] products(uint a, uint query, uint b, uint key, uint width) {
    vec4 chains[2] = vec4[](vec4(0.0), vec4(0.0));
    for (uint slab = 0; slab * TILE < width; slab++) {
        barrier();
        load(LEFT, a, query, params.queries, width, slab, true);
        load(RIGHT, b, key, params.keys, width, slab, true);
        barrier();
        multiply(LEFT, RIGHT, rows_from(slab * TILE, width), chains);
    }
    return chains;
}

vec4[2] scores(uint query, uint key) {
    precise vec4 x[2] = products(QUERY, query, KEY, key, KEY_WIDTH);
    EACH_CELL {
        uint row = min(query + top + i, params.queries - 1), column = min(key + left + j, params.keys - 1);
        x[i][j] *= F(uint(params.scale));
        if (MASKED) x[i][j] += rows_of(MASK).at[row_at(MASK, row) + column * params.matrices[MASK].columns.inner_stride];
        if (CAUSAL && column > row) x[i][j] = F(EXPONENT | SIGN);
    }
    return x;
}

float keep(uint query, uint key) {
    uint counter = (head * params.queries + query) * params.keys + key;
    uint bits = word_random_bits(counter, uint(params.random_key), uint(params.random_key >> 32));
    return F(word_unit_interval(bits)) < F(uint(params.drop_below)) ? 0.0 : F(uint(params.keep_factor));
}

float exp_of_difference(float a, float b) {
    return F(word_exp(float_sub(U(a), U(b))));
}

// Makes these the left factor of `accumulate`, which then sums over the keys or over the queries.
void publish(vec4 cells[2], bool over_keys) {
    barrier();
    EACH_CELL tiles[WEIGHTS + (over_keys ? (left + j) * PITCH + top + i : (top + i) * PITCH + left + j)] = cells[i][j];
}

void accumulate(uint first_slab, uint operand, uint first, uint count, uint width) {
    [[unroll]] for (uint slab = 0; slab * TILE < width; slab++) {
        barrier();
        load(RIGHT, operand, first, count, width, slab, false);
        barrier();
        multiply(WEIGHTS, RIGHT, rows_from(first, count), sums[first_slab + slab]);
    }
}

void store(uint first_slab, uint operand, uint first, uint count, uint width) {
    Floats data = rows_of(operand);
    [[unroll]] for (uint slab = 0; slab * TILE < width; slab++) EACH_CELL {
        uint row = first + top + i, column = slab * TILE + left + j;
        if (row < count && column < width) data.at[row_at(operand, row) + column] = sums[first_slab + slab][i][j];
    }
}

void rescale(uint row, float factor) {
    [[unroll]] for (uint slab = KEY_SLABS; slab < KEY_SLABS + VALUE_SLABS; slab++) {
        precise vec4 scaled = sums[slab][row] * factor;
        sums[slab][row] = scaled;
    }
}

uint keys_seen(uint query) {
    return CAUSAL ? min(params.keys, query + TILE) : params.keys;
}

void forward(uint query) {
    vec2 largest = vec2(F(EXPONENT | SIGN));
    precise vec2 total = vec2(0.0);
    for (uint key = 0; key < keys_seen(query); key += TILE) {
        uint count = rows_from(key, params.keys);
        precise vec4 cells[2] = scores(query, key);
        publish(cells, true);
        barrier();
        vec2 earlier = largest;
        for (uint step = 0; step < count; step++) {
            vec2 score = vec2(tiles[WEIGHTS + step * PITCH + top], tiles[WEIGHTS + step * PITCH + top + 1]);
            largest = mix(largest, score, lessThan(largest, score));
        }
        [[unroll]] for (uint i = 0; i < 2; i++) {
            float base = U(largest[i]) == (EXPONENT | SIGN) ? 0.0 : largest[i], factor = exp_of_difference(earlier[i], base);
            total[i] *= factor;
            rescale(i, factor);
            [[unroll]] for (uint j = 0; j < 4; j++) cells[i][j] = exp_of_difference(cells[i][j], base);
        }
        publish(cells, true);
        barrier();
        for (uint step = 0; step < count; step++) total += vec2(tiles[WEIGHTS + step * PITCH + top], tiles[WEIGHTS + step * PITCH + top + 1]);
        if (DROPOUT) {
            EACH_CELL cells[i][j] *= keep(query + top + i, key + left + j);
            publish(cells, true);
        }
        accumulate(KEY_SLABS, VALUE, key, params.keys, VALUE_WIDTH);
    }
    [[unroll]] for (uint i = 0; i < 2; i++) {
        rescale(i, total[i] == 0.0 ? 0.0 : F(float_div(ONE, U(total[i]))));
        uint kept = total[i] == 0.0 ? EXPONENT : float_add(U(largest[i]), word_log(U(total[i])));
        if (left == 0 && query + top + i < params.queries) rows_of(KEPT).at[row_at(KEPT, query + top + i)] = F(kept);
    }
    store(KEY_SLABS, OUTPUT, query, params.queries, VALUE_WIDTH);
}

// The weights that the values were given, and the gradients of the scores.
void differentiate(uint query, uint key, out vec4 weights[2], out vec4 slopes[2]) {
    vec4 x[2] = scores(query, key), along_values[2] = products(GRADIENT, query, VALUE, key, VALUE_WIDTH);
    EACH_CELL {
        uint row = min(query + top + i, params.queries - 1);
        float probability = exp_of_difference(x[i][j], rows_of(KEPT).at[row_at(KEPT, row)]);
        precise float weight = probability, slope = along_values[i][j];
        if (DROPOUT) {
            float factor = keep(row, key + left + j);
            weight *= factor;
            slope *= factor;
        }
        slope = probability * (slope - rows_of(DELTA).at[row_at(DELTA, row)]) * F(uint(params.scale));
        weights[i][j] = weight;
        slopes[i][j] = slope;
    }
}

void main() {
    // The tiles of all heads are taken from the last query and the first key on, since those have the most work.
    uint tile = workgroup() / params.heads, query_tiles = (params.queries + TILE - 1) / TILE;
    head = workgroup() % params.heads;
    top = gl_LocalInvocationID.x / 8 * 2;
    left = gl_LocalInvocationID.x % 8 * 4;
    [[unroll]] for (uint slab = 0; slab < KEY_SLABS + VALUE_SLABS; slab++) sums[slab] = vec4[](vec4(0.0), vec4(0.0));

    vec4 weights[2], slopes[2];
    if (tile < query_tiles) {
        uint query = (query_tiles - 1 - tile) * TILE;
        if (!BACKWARD) {
            forward(query);
            return;
        }
        for (uint key = 0; key < keys_seen(query); key += TILE) {
            differentiate(query, key, weights, slopes);
            publish(slopes, true);
            accumulate(0, KEY, key, params.keys, KEY_WIDTH);
        }
        store(0, FOR_QUERY, query, params.queries, KEY_WIDTH);
    } else if (BACKWARD && (tile - query_tiles) * TILE < params.keys) {
        uint key = (tile - query_tiles) * TILE;
        for (uint query = CAUSAL ? key : 0; query < params.queries; query += TILE) {
            differentiate(query, key, weights, slopes);
            publish(weights, false);
            accumulate(KEY_SLABS, GRADIENT, query, params.queries, VALUE_WIDTH);
            publish(slopes, false);
            accumulate(0, QUERY, query, params.queries, KEY_WIDTH);
        }
        store(0, FOR_KEY, key, params.keys, KEY_WIDTH);
        store(KEY_SLABS, FOR_VALUE, key, params.keys, VALUE_WIDTH);
    }
}
