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

bool is_inside(uint element) {
    return cells[element / 4].x < params.m && cells[element / 4].y + element % 4 < params.n;
}

uint position(uint operand, uint element) {
    return mode(operand) == UNIFORM ? 0 : places[element];
}

void store_results(uint matrix, uint chunk) {
    bool in_vectors = (C_ACCESS & VECTOR) != 0;
    uint start = uint(offset(params.c.batch, matrix)) + chunk * params.chunk_stride;
    [[unroll]] for (uint quad = 0; quad < RESULT_QUADS; quad++) {
        uint row = min(cells[quad].x, params.m - 1), first = in_vectors ? min(cells[quad].y, params.n - 4) : cells[quad].y;
        precise vec4 totals = results[quad];
        [[unroll]] for (uint i = 0; i < 4; i++) {
            uint column = min(first + i, params.n - 1), element = 4 * quad + i;
            places[element] = in_vectors && i > 0 ? places[element - 1] + 1 : start + row * params.c.rows.inner_stride + offset(params.c.columns, column);
            if (BIAS) {
                int at = offset(params.bias.batch, matrix) + int(row) * params.bias.rows.inner_stride + int(column) * params.bias.columns.inner_stride;
                totals[i] += Floats(params.bias_start).at[at];
            }
        }
        if (RELU) totals = uintBitsToFloat(mix(floatBitsToUint(totals), uvec4(0), lessThanEqual(totals, vec4(0.0))));
        results[quad] = totals;
    }
    EACH_ELEMENT attached[element] = U(results[element / 4][element % 4]);
    program = Program(first_program);
    run_program();

    if ((C_ACCESS & OVERWRITTEN) != 0) return;
    EACH_ELEMENT {
        if (!in_vectors && is_inside(element)) Floats(params.c_start).at[places[element]] = results[element / 4][element % 4];
        if (in_vectors && element % 4 == 0 && is_inside(element)) Quads(params.c_start).at[places[element] / 4] = results[element / 4];
    }
}
