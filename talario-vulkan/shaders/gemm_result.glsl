// How results get from registers to memory, RESULT_QUADS quads at a time: the bias, the ReLU, the epilogue.

const uint ELEMENTS = 4 * RESULT_QUADS;

#include "program.glsl"

// Each quad, and the (row, column) where it starts.
vec4 results[RESULT_QUADS];
uvec2 cells[RESULT_QUADS];
// C is contiguous, so these are both the elements' places in it and their indices in the epilogue.
uint places[ELEMENTS];

uint row_major_index(uint element) {
    return places[element];
}

// What the stores need of the parameters. After each store, a compiler would have to load them again.
uvec2 size;
Floats c, bias;
Axis c_columns;
uint c_start, c_row_stride;
ivec2 bias_strides;

void open_results(uint matrix, uint chunk) {
    size = uvec2(params.m, params.n);
    c = Floats(params.c_start);
    c_columns = params.c.columns;
    c_start = uint(offset(params.c.batch, matrix)) + chunk * params.chunk_stride;
    c_row_stride = params.c.rows.inner_stride;
    if (BIAS) {
        bias = Floats(params.bias_start + 4ul * uint(offset(params.bias.batch, matrix)));
        bias_strides = ivec2(params.bias.rows.inner_stride, params.bias.columns.inner_stride);
    }
    program = Program(first_program);
}

bool is_inside(uint element) {
    return cells[element / 4].x < size.x && cells[element / 4].y + element % 4 < size.y;
}

uint position(uint operand, uint element) {
    return mode(operand) == UNIFORM ? 0 : places[element];
}

void store_results() {
    bool in_vectors = (C_ACCESS & VECTOR) != 0;
    [[unroll]] for (uint quad = 0; quad < RESULT_QUADS; quad++) {
        uint row = min(cells[quad].x, size.x - 1), first = in_vectors ? min(cells[quad].y, size.y - 4) : cells[quad].y;
        precise vec4 totals = results[quad];
        [[unroll]] for (uint i = 0; i < 4; i++) {
            uint column = in_vectors ? first + i : min(first + i, size.y - 1), element = 4 * quad + i;
            if (in_vectors && i > 0) places[element] = places[element - 1] + 1;
            else places[element] = c_start + row * c_row_stride + ((C_ACCESS & NESTED) != 0 ? offset(c_columns, column) : column);
            if (BIAS && (C_ACCESS & BIAS_IN_QUADS) == 0) totals[i] += bias.at[int(row) * bias_strides.x + int(column) * bias_strides.y];
        }
        if ((C_ACCESS & BIAS_IN_QUADS) != 0) totals += Quads(bias).at[(row * bias_strides.x + first) / 4];
        if (RELU) totals = uintBitsToFloat(mix(floatBitsToUint(totals), uvec4(0), lessThanEqual(totals, vec4(0.0))));
        results[quad] = totals;
    }
    EACH_ELEMENT attached[element] = U(results[element / 4][element % 4]);
    run_program();

    if ((C_ACCESS & DISCARDED) != 0) return;
    EACH_ELEMENT {
        if (!in_vectors && is_inside(element)) c.at[places[element]] = results[element / 4][element % 4];
        if (in_vectors && element % 4 == 0 && is_inside(element)) Quads(c).at[places[element] / 4] = results[element / 4];
    }
}
