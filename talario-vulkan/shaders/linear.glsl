// `Linear` in talario-core: what its shaders share. Each declares ELEMENTS, the outputs that an invocation stores at once.

#include "common.glsl"
#include "arithmetic.glsl"
#include "program.glsl"

layout(local_size_x_id = 0) in;
const uint THREADS = gl_WorkGroupSize.x;

layout(constant_id = 1) const uint STORES = 0;
const uint BIAS = 1;
const uint DISCARDED = 2;  // only the epilogue reads the output

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t inputs;
    uint64_t weights;
    uint64_t outputs;
    uint64_t bias;
    uint m;
    uint n;
    uint k;
    uint pitch;
    uint chain;
    uint workgroups;
};

// Where a row of the weights starts. One past the last stands for that.
uint64_t weight_row(uint column) {
    return params.weights + uint64_t(min(column, params.n - 1)) * params.pitch;
}

// An invocation's sums, and the (row, column) of each.
float results[ELEMENTS];
uvec2 cells[ELEMENTS];
uvec2 size;

uint row_major_index(uint element) {
    uvec2 cell = min(cells[element], size - 1);
    return cell.x * size.y + cell.y;
}

bool is_inside(uint element) {
    return all(lessThan(cells[element], size));
}

uint position(uint operand, uint element) {
    return mode(operand) == UNIFORM ? 0 : row_major_index(element);
}

// Adds the bias, runs the epilogue and stores.
void store_results() {
    Floats outputs = Floats(params.outputs);
    size = uvec2(params.m, params.n);
    program = Program(first_program);
    EACH_ELEMENT {
        precise float total = results[element];
        if ((STORES & BIAS) != 0) total += Floats(params.bias).at[min(cells[element].y, size.y - 1)];
        results[element] = total;
        attached[element] = U(total);
    }
    run_program();
    EACH_ELEMENT if ((STORES & DISCARDED) == 0 && is_inside(element)) outputs.at[row_major_index(element)] = results[element];
}
