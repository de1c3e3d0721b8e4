#version 460
// The four passes of pooling, with an invocation for each element that is written.

#include "common.glsl"
#include "float.glsl"

layout(local_size_x = 128) in;

const uint MAX = 0, MAX_GRADIENT = 1, AVERAGE = 2, AVERAGE_GRADIENT = 3;
const uint INSIDE = 0, PADDED = 1, FIXED = 2;

layout(constant_id = 0) const uint PASS = MAX;
layout(constant_id = 1) const uint DIVISOR = INSIDE;
// A layer's window does not change from call to call, and constants make the divisions by it cheap.
layout(constant_id = 2) const int KERNEL_Y = 1;
layout(constant_id = 3) const int KERNEL_X = 1;
layout(constant_id = 4) const int STRIDE_Y = 1;
layout(constant_id = 5) const int STRIDE_X = 1;
layout(constant_id = 6) const int DILATION_Y = 1;
layout(constant_id = 7) const int DILATION_X = 1;
// Whether the windows are spread evenly over the input instead.
layout(constant_id = 8) const bool ADAPTIVE = false;
layout(constant_id = 9) const bool HAS_POSITIONS = true;

// Vectors are (row, column). They are not const, since spirv-opt miscompiles vector specialization constants.
ivec2 KERNEL = ivec2(KERNEL_Y, KERNEL_X), STRIDE = ivec2(STRIDE_Y, STRIDE_X), DILATION = ivec2(DILATION_Y, DILATION_X);

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    Floats source;
    Floats target;
    Ints positions;
    ivec2 input_size;
    ivec2 output_size;
    ivec2 padding;
    uint count;
    float divisor;
};

ivec2 span() {
    return (KERNEL - 1) * DILATION + 1;
}

// The cells of a grid of `size` that overlap one cell of another grid over the same area.
void overlapped(ivec2 cell, ivec2 own_size, ivec2 size, out ivec2 first, out ivec2 end) {
    u64vec2 start = u64vec2(cell) * u64vec2(size), cells = u64vec2(own_size);
    first = ivec2(start / cells);
    end = ivec2((start + u64vec2(size) + cells - 1ul) / cells);
}

// The input coordinates that a window covers, to be stepped through by the dilation.
void taps(ivec2 window, out ivec2 first, out ivec2 end) {
    if (ADAPTIVE) {
        overlapped(window, params.output_size, params.input_size, first, end);
        return;
    }
    ivec2 start = window * STRIDE - params.padding;
    first = start + (max(-start, 0) + DILATION - 1) / DILATION * DILATION;
    end = min(start + span(), params.input_size);
}

float divided(float value, ivec2 window) {
    ivec2 first, end;
    taps(window, first, end);
    ivec2 size = DIVISOR == INSIDE ? end - first : min(KERNEL, params.input_size + 2 * params.padding - window * STRIDE);
    return F(float_div(U(value), U(DIVISOR == FIXED ? params.divisor : float(size.x * size.y))));
}

void forward(uint index, int plane, ivec2 window) {
    ivec2 first, end, size = params.input_size;
    taps(window, first, end);
    precise float result = F(PASS == MAX ? EXPONENT | SIGN : 0);
    int best = -1;
    for (int y = first.x; y < end.x; y += DILATION_Y) {
        for (int x = first.y; x < end.y; x += DILATION_X) {
            float value = params.source.at[(plane * size.x + y) * size.y + x];
            if (PASS == AVERAGE) {
                result += value;
            } else if (best < 0 || value > result || (U(value) & ~SIGN) > EXPONENT) {
                result = value;
                best = y * size.y + x;
            }
        }
    }
    params.target.at[index] = PASS == MAX ? result : divided(result, window);
    if (PASS == MAX && HAS_POSITIONS) params.positions.at[index] = best;
}

void backward(uint index, int plane, ivec2 pixel) {
    // The windows whose span holds the pixel.
    ivec2 padded = pixel + params.padding, size = params.output_size;
    ivec2 first = (max(padded - span() + 1, 0) + STRIDE - 1) / STRIDE, end = min(padded / STRIDE + 1, size);
    // Mesa 22 reads the first component of a vector in a buffer, whichever is named.
    ivec2 input_size = params.input_size;
    if (ADAPTIVE) overlapped(pixel, input_size, size, first, end);
    int position = pixel.x * input_size.y + pixel.y;
    precise float sum = 0.0;
    for (int y = first.x; y < end.x; y++) {
        for (int x = first.y; x < end.y; x++) {
            int at = (plane * size.x + y) * size.y + x;
            float gradient = params.source.at[at];
            if (PASS == AVERAGE_GRADIENT) {
                sum += divided(gradient, ivec2(y, x));
            } else if (params.positions.at[at] == position) {
                sum += gradient;
            }
        }
    }
    params.target.at[index] = sum;
}

void kernel() {
    uint index = workgroup() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (index >= params.count) return;
    bool is_forward = PASS == MAX || PASS == AVERAGE;
    uvec2 size = is_forward ? params.output_size : params.input_size;
    uint row = index / size.y;
    ivec2 at = ivec2(row % size.x, index % size.y);
    if (is_forward) forward(index, int(row / size.x), at); else backward(index, int(row / size.x), at);
}
