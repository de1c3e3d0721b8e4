#version 460
// Attention and its gradient, in the order that talario-core lays down.
//
// Each product is of two square blocks in shared memory, and an invocation holds ROWS by 4 of its cells. A block of
// 64 rows is two of the order's tiles, and loads a quarter less for each multiply-add than one of 32.

#include "attention.glsl"

// The quads of a sum that are unrolled.
layout(constant_id = 11) const uint UNROLLED = 1;
layout(constant_id = 12) const uint THREADS = 128;

const uint TILE = ATTENTION_TILE, TILES = BLOCK / TILE;
const uint ROWS = BLOCK * BLOCK / 4 / THREADS, QUADS = BLOCK / 4;
// Features are taken in slabs as wide as a block.
const uint KEY_SLABS = (KEY_WIDTH + BLOCK - 1) / BLOCK, VALUE_SLABS = (VALUE_WIDTH + BLOCK - 1) / BLOCK;

// The left factor has the own rows, and the right one the other side's. One more quad puts rows in different banks.
const uint PITCH = QUADS + 1, LEFT = 0, RIGHT = BLOCK * PITCH;
shared vec4 blocks[2 * BLOCK * PITCH];
// For each tile of keys and each query, what its output so far is multiplied by.
shared float factors[TILES * BLOCK];

// This invocation's cells: the rows `top + 4 * i`, and one quad of each.
uint top, own_quad;
vec4 cells[ROWS];
// The slabs of the results: first those as wide as a key, then those as wide as a value.
vec4 sums[(KEY_SLABS + VALUE_SLABS) * ROWS];

#define EACH_ROW [[unroll]] for (uint i = 0; i < ROWS; i++)
#define EACH_LANE [[unroll]] for (uint j = 0; j < 4; j++)

void start() {
    // Neighbouring invocations read the same quad of one factor or the other, which halves the cost of a read.
    uint lane = gl_LocalInvocationID.x % 32, warp = gl_LocalInvocationID.x / 32;
    top = warp / TILES * 4 * ROWS + lane / 16 * 2 + lane % 2;
    own_quad = warp % TILES * 8 + lane / 2 % 8;
    [[unroll]] for (uint at = 0; at < (KEY_SLABS + VALUE_SLABS) * ROWS; at++) sums[at] = vec4(0.0);
}

// The four rows of the right factor that an invocation reads lie apart, so that its neighbours' lie side by side.
uint right_row(uint row) {
    return RIGHT + (row % 4 * QUADS + row / 4) * PITCH;
}

// This invocation's share of a slab. Past the edge it has -0, which times a weight of 0 leaves any sum as it is.
void fetch(out vec4 share[ROWS], Rows rows, uint first, uint count, uint width, uint slab) {
    uint quad = slab * QUADS + gl_LocalInvocationID.x % QUADS;
    EACH_ROW {
        uint row = first + i * (THREADS / QUADS) + gl_LocalInvocationID.x / QUADS;
        share[i] = row < count && 4 * quad < width ? load_quad(rows, row, quad) : vec4(F(SIGN));
    }
}

void publish(vec4 share[ROWS], bool is_right) {
    EACH_ROW {
        uint row = i * (THREADS / QUADS) + gl_LocalInvocationID.x / QUADS;
        blocks[(is_right ? right_row(row) : LEFT + row * PITCH) + gl_LocalInvocationID.x % QUADS] = share[i];
    }
}

// Makes the cells the left factor.
void publish_cells() {
    EACH_ROW blocks[LEFT + (top + 4 * i) * PITCH + own_quad] = cells[i];
}

// Sets the cells to the products of the own rows and the other side's, over their features.
// With `is_staged`, the right factor has the other side's rows already.
void multiply(uint own, uvec2 own_rows, uint other, uvec2 other_rows, uint width, bool is_staged) {
    EACH_ROW cells[i] = vec4(0.0);
    [[dont_unroll]] for (uint slab = 0; slab * BLOCK < width; slab++) {
        vec4 left[ROWS], right[ROWS];
        fetch(left, rows_of(own), own_rows.x, own_rows.y, width, slab);
        if (!is_staged) fetch(right, rows_of(other), other_rows.x, other_rows.y, width, slab);
        barrier();
        publish(left, false);
        if (!is_staged) publish(right, true);
        barrier();
        [[dont_unroll]] for (uint first = 0; first < min(BLOCK, width - slab * BLOCK) / 4; first += UNROLLED) {
            [[unroll]] for (uint step = 0; step < UNROLLED; step++) {
                vec4 b[4];
                EACH_LANE b[j] = blocks[RIGHT + (j * QUADS + own_quad) * PITCH + first + step];
                EACH_ROW {
                    vec4 a = blocks[LEFT + (top + 4 * i) * PITCH + first + step];
                    EACH_LANE {
                        precise vec4 chains = fma(vec4(a[j]), vec4(b[0][j], b[1][j], b[2][j], b[3][j]), cells[i]);
                        cells[i] = chains;
                    }
                }
            }
        }
    }
}

// Whether the order visits the tile that has this own row and this other row.
bool is_visited(uint own, uint other, bool owns_keys) {
    if (other >= (owns_keys ? queries : keys)) return false;
    return !CAUSAL || (owns_keys ? own / TILE <= other / TILE : other / TILE <= own / TILE);
}

// NVIDIA's compiler does not unroll a loop that has a barrier, and keeps an array in memory if such a loop indexes it.
// So the slab that is at work is picked from `sums` by a loop of its own.
#define IN_SLAB(slabs, slab) [[unroll]] for (uint at = 0; at < slabs; at++) if (slabs == 1 || at == slab) EACH_ROW

// Adds to one slab of the results: the left factor times the right, summed over the other side's rows.
void accumulate(uint first_slab, uint slabs, uint slab, uint own, uint other, bool owns_keys) {
    precise vec4 chains[ROWS];
    IN_SLAB(slabs, slab) chains[i] = sums[(first_slab + at) * ROWS + i];
    [[dont_unroll]] for (uint tile = 0; tile < TILES; tile++) {
        if (!is_visited(own + top, other + tile * TILE, owns_keys)) continue;
        if (!BACKWARD) EACH_ROW chains[i] *= factors[tile * BLOCK + top + 4 * i];
        [[dont_unroll]] for (uint first = tile * TILE / 4; first < (tile + 1) * TILE / 4; first += UNROLLED) {
            [[unroll]] for (uint step = 0; step < UNROLLED; step++) {
                vec4 b[4];
                EACH_LANE b[j] = blocks[RIGHT + (j * QUADS + first + step) * PITCH + own_quad];
                EACH_ROW {
                    vec4 a = blocks[LEFT + (top + 4 * i) * PITCH + first + step];
                    EACH_LANE chains[i] = fma(vec4(a[j]), b[j], chains[i]);
                }
            }
        }
    }
    IN_SLAB(slabs, slab) sums[(first_slab + at) * ROWS + i] = chains[i];
}

// Forward, each row is multiplied by its factor.
void store(uint first_slab, uint slabs, uint operand, uint first, uint count, uint width) {
    Rows rows = rows_of(operand);
    [[unroll]] for (uint slab = 0; slab < slabs; slab++) EACH_ROW {
        uint row = first + top + 4 * i, quad = slab * QUADS + own_quad;
        precise vec4 values = sums[(first_slab + slab) * ROWS + i];
        if (!BACKWARD) values *= factors[top + 4 * i];
        if (row < count && 4 * quad < width) store_quad(rows, row, quad, values);
    }
}

float exp_of_difference(float a, float b) {
    return F(word_exp(float_sub(U(a), U(b))));
}

// The running softmax of the query that has this invocation's number.
float largest, total;

// Turns that query's scores in the left factor into weights. Its total is a sum in order, so one invocation does it all.
void weigh(uint query, uint key) {
    uint row = gl_LocalInvocationID.x;
    [[dont_unroll]] for (uint tile = 0; row < BLOCK && tile < TILES; tile++) {
        if (!is_visited(query + row, key + tile * TILE, false)) continue;
        uint first = LEFT + row * PITCH + tile * TILE / 4;
        float earlier = largest;
        [[unroll]] for (uint quad = 0; quad < TILE / 4; quad++) {
            vec4 x = blocks[first + quad];
            EACH_LANE largest = largest < x[j] ? x[j] : largest;
        }
        float base = largest == MINUS_INFINITY ? 0.0 : largest, factor = exp_of_difference(earlier, base);
        factors[tile * BLOCK + row] = factor;
        precise float sum = total * factor;
        [[dont_unroll]] for (uint done = 0; done < TILE / 4; done += UNROLLED) {
            [[unroll]] for (uint step = 0; step < UNROLLED; step++) {
                precise vec4 x = blocks[first + done + step];
                EACH_LANE {
                    x[j] = exp_of_difference(x[j], base);
                    sum += x[j];
                    if (DROPOUT) x[j] *= keep(query + row, key + tile * TILE + 4 * (done + step) + j);
                }
                blocks[first + done + step] = x;
            }
        }
        total = sum;
    }
}

// Publishes the cells, and adds their product with the other side's rows of an operand to the results.
void add_product(uint first_slab, uint own, uint operand, uint other, uint width, bool owns_keys) {
    uint slabs = (width + BLOCK - 1) / BLOCK;
    for (uint slab = 0; slab < slabs; slab++) {
        vec4 right[ROWS];
        fetch(right, rows_of(operand), other, owns_keys ? queries : keys, width, slab);
        barrier();
        if (slab == 0) publish_cells();
        if (slab == 0 && !BACKWARD) {
            barrier();
            weigh(own, other);
        }
        publish(right, true);
        barrier();
        accumulate(first_slab, slabs, slab, own, other, owns_keys);
    }
}

void forward(uint query) {
    start();
    largest = MINUS_INFINITY;
    total = 0.0;
    for (uint key = 0; key < keys_seen(query); key += BLOCK) {
        multiply(QUERY, uvec2(query, queries), KEY, uvec2(key, keys), KEY_WIDTH, false);
        EACH_ROW EACH_LANE cells[i][j] = score(cells[i][j], query + top + 4 * i, key + 4 * own_quad + j);
        add_product(KEY_SLABS, query, VALUE, key, VALUE_WIDTH, false);
    }
    barrier();
    uint row = gl_LocalInvocationID.x;
    if (row < BLOCK) {
        factors[row] = total == 0.0 ? 0.0 : F(float_div(ONE, U(total)));
        Rows logsumexp = rows_of(LOGSUMEXP);
        if (query + row < queries) logsumexp.data.at[(query + row) * logsumexp.stride] = F(total == 0.0 ? EXPONENT : float_add(U(largest), word_log(U(total))));
    }
    barrier();
    store(KEY_SLABS, VALUE_SLABS, OUTPUT, query, queries, VALUE_WIDTH);
}

// Adds what one pair of blocks gives to the gradients of the own rows.
void differentiate(uint own, uint other, bool owns_keys) {
    uvec2 own_rows = uvec2(own, owns_keys ? keys : queries), other_rows = uvec2(other, owns_keys ? queries : keys);
#define CELL_QUERY (owns_keys ? other + 4 * own_quad + j : own + top + 4 * i)
#define CELL_KEY (owns_keys ? own + top + 4 * i : other + 4 * own_quad + j)
#define IS_PAST_THE_END (other + 4 * own_quad + j >= other_rows.y)
    vec4 probabilities[ROWS];
    multiply(owns_keys ? KEY : QUERY, own_rows, owns_keys ? QUERY : KEY, other_rows, KEY_WIDTH, false);
    Rows logsumexp = rows_of(LOGSUMEXP), delta = rows_of(DELTA);
    EACH_ROW EACH_LANE {
        float probability = exp_of_difference(score(cells[i][j], CELL_QUERY, CELL_KEY), number_of(logsumexp, CELL_QUERY));
        probabilities[i][j] = IS_PAST_THE_END ? 0.0 : probability;
    }
    if (owns_keys) {
        EACH_ROW EACH_LANE cells[i][j] = DROPOUT ? F(float_mul(U(probabilities[i][j]), U(keep(CELL_QUERY, CELL_KEY)))) : probabilities[i][j];
        add_product(KEY_SLABS, own, GRADIENT, other, VALUE_WIDTH, true);
    }
    multiply(owns_keys ? VALUE : GRADIENT, own_rows, owns_keys ? GRADIENT : VALUE, other_rows, VALUE_WIDTH, owns_keys && VALUE_SLABS == 1);
    EACH_ROW EACH_LANE {
        precise float slope = cells[i][j];
        if (DROPOUT) slope *= keep(CELL_QUERY, CELL_KEY);
        slope = probabilities[i][j] * (slope - number_of(delta, CELL_QUERY)) * scale;
        cells[i][j] = IS_PAST_THE_END ? 0.0 : slope;
    }
    add_product(0, own, owns_keys ? QUERY : KEY, other, KEY_WIDTH, owns_keys);
}

void differentiate_queries(uint query) {
    start();
    for (uint key = 0; key < keys_seen(query); key += BLOCK) differentiate(query, key, false);
    store(0, KEY_SLABS, FOR_QUERY, query, queries, KEY_WIDTH);
}

void differentiate_keys(uint key) {
    start();
    for (uint query = CAUSAL ? key : 0; query < queries; query += BLOCK) differentiate(key, query, true);
    store(0, KEY_SLABS, FOR_KEY, key, keys, KEY_WIDTH);
    store(KEY_SLABS, VALUE_SLABS, FOR_VALUE, key, keys, VALUE_WIDTH);
}
