// Attention on cooperative matrices. Factors are rounded to HALF, and sums and the softmax stay float32.
// HALF_OPERANDS has a bit for each operand that is of that type already.
//
// Each subgroup owns FRAGMENT_M rows of the block, which it keeps in registers. Vulkan does not say which invocation
// holds which cell of a fragment, so scores go through shared memory to the PARTS invocations that share their row.

#include "attention.glsl"

// The other side's rows that are taken at a time.
layout(constant_id = 11) const uint SPAN = 32;
// One matrix instruction takes FRAGMENT_M by FRAGMENT_K of A, and FRAGMENT_K by FRAGMENT_N of B.
layout(constant_id = 12) const uint FRAGMENT_M = 16;
layout(constant_id = 13) const uint FRAGMENT_N = 16;
layout(constant_id = 14) const uint FRAGMENT_K = 16;
layout(constant_id = 15) const uint SUBGROUP = 32;

const uint PARTS = SUBGROUP / FRAGMENT_M, THREADS = BLOCK * PARTS, OWN_QUADS = SPAN / 4 / PARTS;

#define Left coopmat<HALF, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA>
#define Right coopmat<HALF, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

// The operands come in two widths: that of a key, and that of a value. Arrays have the first kind, and then the second.
const uint KEYS = 0, VALUES = 1;

uint width_of(uint kind) {
    return kind == KEYS ? KEY_WIDTH : VALUE_WIDTH;
}

// Two more quads keep a row on the 16 bytes that fragments need, and put rows in different banks.
const uint PITCH = SPAN / 4 + 2;
shared uvec2 others[SPAN * ((KEY_WIDTH + VALUE_WIDTH) / 4 + 4)];
shared vec4 exchange[BLOCK * PITCH];
shared uvec2 weights[BLOCK * PITCH];
shared float per_invocation[THREADS];
shared float per_row[2 * BLOCK];

uint pitch_of(uint kind) {
    return width_of(kind) / 4 + 2;
}

uint place(uint kind, uint row, uint feature) {
    return kind * SPAN * pitch_of(KEYS) + row * pitch_of(kind) + feature / 4;
}

Left own_rows[(KEY_WIDTH + VALUE_WIDTH) / FRAGMENT_K];
Sums sums[(KEY_WIDTH + VALUE_WIDTH) / FRAGMENT_N];

// The subgroup's first row, this invocation's row, and its part of that: the quads `part + PARTS * i`.
uint thread, top, row, part;
vec4 cells[OWN_QUADS];

#define EACH_QUAD [[unroll]] for (uint i = 0; i < OWN_QUADS; i++)
#define EACH_LANE [[unroll]] for (uint j = 0; j < 4; j++)
#define COLUMN (4 * (part + PARTS * i) + j)

void start() {
    thread = gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID;
    top = gl_SubgroupID * FRAGMENT_M;
    row = thread / PARTS;
    part = thread % PARTS;
    [[unroll]] for (uint at = 0; at < (KEY_WIDTH + VALUE_WIDTH) / FRAGMENT_N; at++) sums[at] = Sums(0.0);
}

// This invocation's share of SPAN rows of each kind. They are fetched while the rows before them are at work,
// and just after a barrier, since one waits for loads.
const uint KEY_FETCHES = (SPAN * KEY_WIDTH / 4 + THREADS - 1) / THREADS;
uvec2 fetched[KEY_FETCHES + (SPAN * VALUE_WIDTH / 4 + THREADS - 1) / THREADS];

void fetch(uint kind, uint operand, uint first, uint count) {
    Rows rows = rows_of(operand);
    uint quads = width_of(kind) / 4;
    [[unroll]] for (uint done = 0; done < SPAN * quads; done += THREADS) {
        // Without a branch around them, the loads overlap.
        uint inside = min(first + (done + thread) / quads, count - 1), quad = (done + thread) % quads;
        fetched[kind * KEY_FETCHES + done / THREADS] = is_among(operand, HALF_OPERANDS) ? load_pairs(rows, inside, quad) : halves(load_quad(rows, inside, quad));
    }
}

// Puts the fetched rows into `others`, with zeros past the end.
void publish(uint kind, uint first, uint count) {
    uint quads = width_of(kind) / 4;
    [[unroll]] for (uint done = 0; done < SPAN * quads; done += THREADS) {
        uint line = (done + thread) / quads, quad = (done + thread) % quads;
        uvec2 pairs = first + line < count ? fetched[kind * KEY_FETCHES + done / THREADS] : uvec2(0);
        if (SPAN * quads % THREADS == 0 || line < SPAN) others[place(kind, line, 4 * quad)] = pairs;
    }
}

void fetch_both(uint key_wide, uint value_wide, uint first, uint count) {
    fetch(KEYS, key_wide, first, count);
    fetch(VALUES, value_wide, first, count);
}

void publish_both(uint first, uint count) {
    publish(KEYS, first, count);
    publish(VALUES, first, count);
}

void load_own_rows(uint kind, uint operand, uint first, uint count) {
    fetch(kind, operand, first, count);
    for (uint done = 0; done < BLOCK; done += SPAN) {
        barrier();
        publish(kind, first + done, count);
        barrier();
        fetch(kind, operand, first + done + SPAN, count);
        [[unroll]] for (uint k = 0; k < width_of(kind); k += FRAGMENT_K) {
            if (top / SPAN == done / SPAN) coopMatLoad(own_rows[(kind * KEY_WIDTH + k) / FRAGMENT_K], others, place(kind, top - done, k), pitch_of(kind), BY_ROWS);
        }
    }
}

// Sets the cells to the products of the own rows and the published ones, over their features.
void multiply(uint kind) {
    subgroupBarrier();
    [[unroll]] for (uint column = 0; column < SPAN; column += FRAGMENT_N) {
        Sums products = Sums(0.0);
        [[unroll]] for (uint k = 0; k < width_of(kind); k += FRAGMENT_K) {
            Right other;
            coopMatLoad(other, others, place(kind, column, k), pitch_of(kind), BY_COLUMNS);
            products = coopMatMulAdd(own_rows[(kind * KEY_WIDTH + k) / FRAGMENT_K], other, products);
        }
        coopMatStore(products, exchange, top * PITCH + column / 4, PITCH, BY_ROWS);
    }
    subgroupBarrier();
    EACH_QUAD cells[i] = exchange[row * PITCH + part + PARTS * i];
}

// Adds the cells times the published rows to the results.
void accumulate(uint kind) {
    subgroupBarrier();
    EACH_QUAD weights[row * PITCH + part + PARTS * i] = halves(cells[i]);
    subgroupBarrier();
    [[unroll]] for (uint k = 0; k < SPAN; k += FRAGMENT_K) {
        Left own;
        coopMatLoad(own, weights, top * PITCH + k / 4, PITCH, BY_ROWS);
        [[unroll]] for (uint column = 0; column < width_of(kind); column += FRAGMENT_N) {
            Right other;
            coopMatLoad(other, others, place(kind, k, column), pitch_of(kind), BY_ROWS);
            uint at = (kind * KEY_WIDTH + column) / FRAGMENT_N;
            sums[at] = coopMatMulAdd(own, other, sums[at]);
        }
    }
}

// Writes the results, each row times its factor.
void store(uint kind, uint operand, uint first, uint count, float factor) {
    Rows rows = rows_of(operand);
    for (uint column = 0; column < width_of(kind); column += FRAGMENT_N) {
        subgroupBarrier();
        // A loop with a barrier is not unrolled, so indexing by its counter would keep the sums in memory.
        [[unroll]] for (uint at = 0; at < width_of(kind); at += FRAGMENT_N) {
            if (at == column) coopMatStore(sums[(kind * KEY_WIDTH + at) / FRAGMENT_N], exchange, top * PITCH, PITCH, BY_ROWS);
        }
        subgroupBarrier();
        [[unroll]] for (uint done = 0; done < FRAGMENT_N / 4; done += PARTS) {
            uint quad = done + part;
            if (first + row < count && quad < FRAGMENT_N / 4) store_quad(rows, first + row, column / 4 + quad, exchange[row * PITCH + quad] * factor);
        }
    }
}

// Turns the cells from products into scores. Most blocks lie before the diagonal and the end, and need no test.
void score_cells(uint own, uint other, bool owns_keys) {
    uint query = owns_keys ? other : own, last_key = owns_keys ? own + BLOCK - 1 : other + SPAN - 1;
    if (!MASKED && last_key < keys && (!CAUSAL || last_key <= query)) {
        EACH_QUAD cells[i] *= scale;
    } else {
        EACH_QUAD EACH_LANE cells[i][j] = owns_keys ? score(cells[i][j], other + COLUMN, own + row) : score(cells[i][j], own + row, other + COLUMN);
    }
}

// The largest or the sum of what the invocations of this row give.
float across_row(float value, bool is_sum) {
    subgroupBarrier();
    per_invocation[thread] = value;
    subgroupBarrier();
    float all = per_invocation[row * PARTS];
    [[unroll]] for (uint at = 1; at < PARTS; at++) all = is_sum ? all + per_invocation[row * PARTS + at] : max(all, per_invocation[row * PARTS + at]);
    return all;
}

void forward(uint query) {
    start();
    load_own_rows(KEYS, QUERY, query, queries);
    float largest = MINUS_INFINITY, total = 0.0;
    fetch_both(KEY, VALUE, 0, keys);
    for (uint key = 0; key < keys_seen(query); key += SPAN) {
        barrier();
        publish_both(key, keys);
        barrier();
        fetch_both(KEY, VALUE, key + SPAN, keys);
        multiply(KEYS);
        score_cells(query, key, false);
        float earlier = largest;
        EACH_QUAD EACH_LANE largest = max(largest, cells[i][j]);
        largest = across_row(largest, false);
        float base = largest == MINUS_INFINITY ? 0.0 : largest, factor = exp(earlier - base);
        total *= factor;
        EACH_QUAD EACH_LANE {
            cells[i][j] = exp(cells[i][j] - base);
            total += cells[i][j];
            if (DROPOUT) cells[i][j] *= keep(query + row, key + COLUMN);
        }
        if (part == 0) per_row[row] = factor;
        subgroupBarrier();
        // With a stride of 0, every column has the rows' factors.
        Sums factors;
        coopMatLoad(factors, per_row, top, 0, BY_COLUMNS);
        [[unroll]] for (uint at = KEY_WIDTH / FRAGMENT_N; at < (KEY_WIDTH + VALUE_WIDTH) / FRAGMENT_N; at++) sums[at] *= factors;
        accumulate(VALUES);
    }
    total = across_row(total, true);
    Rows logsumexp = rows_of(LOGSUMEXP);
    if (part == 0 && query + row < queries) logsumexp.data.at[(query + row) * logsumexp.stride] = total == 0.0 ? F(EXPONENT) : largest + log(total);
    store(VALUES, OUTPUT, query, queries, total == 0.0 ? 0.0 : 1.0 / total);
}

// Adds what the published rows give to the gradients of the own rows. `per_row` has each query's `logsumexp`, and then its `delta`.
void differentiate(uint own, uint other, bool owns_keys) {
#define KEEP (owns_keys ? keep(other + COLUMN, own + row) : keep(own + row, other + COLUMN))
    multiply(KEYS);
    score_cells(own, other, owns_keys);
    vec4 probabilities[OWN_QUADS];
    EACH_QUAD EACH_LANE probabilities[i][j] = exp(cells[i][j] - per_row[owns_keys ? COLUMN : row]);
    if (owns_keys) {
        EACH_QUAD EACH_LANE cells[i][j] = DROPOUT ? probabilities[i][j] * KEEP : probabilities[i][j];
        accumulate(VALUES);
    }
    multiply(VALUES);
    EACH_QUAD EACH_LANE cells[i][j] = probabilities[i][j] * ((DROPOUT ? cells[i][j] * KEEP : cells[i][j]) - per_row[BLOCK + (owns_keys ? COLUMN : row)]);
    accumulate(KEYS);
}

// The `logsumexp` and the `delta` of one query.
vec2 numbers;

// A query past the end has an infinite `logsumexp`, and so no weights.
void fetch_numbers(uint query) {
    bool is_inside = thread < BLOCK && query + thread < queries;
    numbers = is_inside ? vec2(number_of(rows_of(LOGSUMEXP), query + thread), number_of(rows_of(DELTA), query + thread)) : vec2(F(EXPONENT), 0.0);
}

void publish_numbers() {
    if (thread >= BLOCK) return;
    per_row[thread] = numbers.x;
    per_row[BLOCK + thread] = numbers.y;
}

void differentiate_queries(uint query) {
    start();
    fetch_numbers(query);
    publish_numbers();
    load_own_rows(KEYS, QUERY, query, queries);
    load_own_rows(VALUES, GRADIENT, query, queries);
    fetch_both(KEY, VALUE, 0, keys);
    for (uint key = 0; key < keys_seen(query); key += SPAN) {
        barrier();
        publish_both(key, keys);
        barrier();
        fetch_both(KEY, VALUE, key + SPAN, keys);
        differentiate(query, key, false);
    }
    store(KEYS, FOR_QUERY, query, queries, scale);
}

void differentiate_keys(uint key) {
    start();
    load_own_rows(KEYS, KEY, key, keys);
    load_own_rows(VALUES, VALUE, key, keys);
    uint first = CAUSAL ? key : 0;
    fetch_both(QUERY, GRADIENT, first, queries);
    fetch_numbers(first);
    for (uint query = first; query < queries; query += SPAN) {
        barrier();
        publish_numbers();
        publish_both(query, queries);
        barrier();
        fetch_numbers(query + SPAN);
        fetch_both(QUERY, GRADIENT, query + SPAN, queries);
        differentiate(key, query, true);
    }
    store(KEYS, FOR_KEY, key, keys, scale);
    store(VALUES, FOR_VALUE, key, keys, 1.0);
}
