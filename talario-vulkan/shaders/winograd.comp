#version 460
// The tile transforms of Winograd's convolution, with an invocation for each tile of each plane.
// `TileTransform` in talario-core lays down the arithmetic.

#include "common.glsl"
#include "axis.glsl"

layout(local_size_x = 128) in;

const uint INPUT = 0, FILTER = 1, FLIPPED_FILTER = 2, OUTPUT_GRADIENT = 3, OUTPUT = 4, FILTER_GRADIENT = 5;

layout(constant_id = 0) const uint TRANSFORM = INPUT;

const int SIDE = 6, STEP = 4;
const float A = 0.625, B = 1.5;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    Floats planes;
    Floats matrices;
    Floats images;
    // The filters, or the output's gradient.
    Floats factors;
    // The matrices are column-major, so neighbouring invocations take neighbouring rows.
    Divisor rows;
    Divisor tiles;
    Divisor tiles_across;
    uint count;
    int height;
    int width;
    int padding_y;
    int padding_x;
    uint stack_stride;
    uint channel_stride;
    uint pitch;
    float scale_0;
    float scale_a;
    float scale_b;
    // The rest is for an inverse transform's fallback.
    uint image_channels;
    int image_height;
    int image_width;
    int image_padding_y;
    int image_padding_x;
    uint factor_shape[4];
    uint factor_strides[2];
    bool is_flipped;
};

float fused(float factor, float x, float addend) { precise float r = fma(factor, x, addend); return r; }
float times(float factor, float x) { precise float r = factor * x; return r; }
float plus(float x, float y) { precise float r = x + y; return r; }
float minus(float x, float y) { precise float r = x - y; return r; }

// A polynomial's values at a point and at its negative, from its even and its odd part.
vec2 at_point(float point, float even, float odd) {
    return vec2(fused(point, odd, even), fused(-point, odd, even));
}

// Elements past a tile's side mean nothing.
float[SIDE] transformed(float v[SIDE]) {
    if (TRANSFORM == INPUT) {
        float first = fused(A * A * B * B, v[0], fused(-(A * A + B * B), v[2], v[4]));
        float last = fused(A * A * B * B, v[1], fused(-(A * A + B * B), v[3], v[5]));
        vec2 a = at_point(A, fused(-B * B, v[2], v[4]), fused(-B * B, v[1], v[3]));
        vec2 b = at_point(B, fused(-A * A, v[2], v[4]), fused(-A * A, v[1], v[3]));
        return float[](first, a.x, a.y, b.x, b.y, last);
    }
    if (TRANSFORM == OUTPUT_GRADIENT) {
        vec2 a = at_point(A, fused(A * A, v[2], v[0]), fused(A * A, v[3], v[1]));
        vec2 b = at_point(B, fused(B * B, v[2], v[0]), fused(B * B, v[3], v[1]));
        return float[](v[0], a.x, a.y, b.x, b.y, v[3]);
    }
    float n0 = params.scale_0, na = params.scale_a, nb = params.scale_b;
    if (TRANSFORM < OUTPUT) {
        vec2 a = at_point(A, fused(A * A, v[2], v[0]), v[1]), b = at_point(B, fused(B * B, v[2], v[0]), v[1]);
        return float[](times(n0, v[0]), times(na, a.x), times(na, a.y), times(nb, b.x), times(nb, b.y), v[2]);
    }
    float sa = plus(v[1], v[2]), da = minus(v[1], v[2]), sb = plus(v[3], v[4]), db = minus(v[3], v[4]);
    if (TRANSFORM == OUTPUT) {
        v[0] = plus(plus(v[0], sa), sb);
        v[1] = fused(A, da, times(B, db));
        v[2] = fused(A * A, sa, times(B * B, sb));
        v[3] = fused(A * A * A, da, fused(B * B * B, db, v[5]));
    } else {
        v[0] = fused(n0, v[0], plus(times(na, sa), times(nb, sb)));
        v[1] = fused(A, times(na, da), times(B, times(nb, db)));
        v[2] = fused(A * A, times(na, sa), fused(B * B, times(nb, sb), v[5]));
    }
    return v;
}

bool is_inside(int y, int x) {
    return uint(y) < params.height && uint(x) < params.width;
}

// The pixel under one tap of the window at an output's row and column.
float tapped(uint plane, int row, int column, int tap) {
    uint y = row - params.image_padding_y + tap / 3, x = column - params.image_padding_x + tap % 3;
    if (y >= params.image_height || x >= params.image_width) return 0.0;
    return params.images.at[(plane * params.image_height + y) * params.image_width + x];
}

// An output by the definition that `Correlation` lays down.
float correlated(uint stack, uint channel, int row, int column) {
    float sum = 0.0;
    for (uint from = 0; from < params.image_channels && !isnan(sum); from++) {
        uint taps = from * params.factor_strides[0] + channel * params.factor_strides[1];
        [[unroll]] for (int tap = 0; tap < 9; tap++) {
            float pixel = tapped(stack * params.image_channels + from, row, column, tap);
            sum = fused(pixel, params.factors.at[taps + (params.is_flipped ? 8 - tap : tap)], sum);
        }
    }
    return sum;
}

// The same for the gradient of one filter.
float[9] filter_gradient(uint to, uint from) {
    float sums[9] = float[](0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0);
    uint images = params.factor_shape[0], width = params.factor_shape[3];
    bool are_nan = false;
    for (uint line = 0; line < params.factor_shape[2] * images && !are_nan; line++) {
        uint row = line / images, image = line % images;
        uint first = image * params.factor_strides[0] + to * params.factor_strides[1] + row * width;
        for (uint column = 0; column < width; column++) {
            float gradient = params.factors.at[first + column];
            [[unroll]] for (int tap = 0; tap < 9; tap++) {
                float pixel = tapped(image * params.image_channels + from, int(row), int(column), tap);
                sums[tap] = fused(pixel, gradient, sums[tap]);
            }
        }
        are_nan = true;
        [[unroll]] for (int tap = 0; tap < 9; tap++) are_nan = are_nan && isnan(sums[tap]);
    }
    return sums;
}

bool is_finite(float x) {
    return (floatBitsToUint(x) & 0x7f800000u) != 0x7f800000u;
}

void kernel() {
    uint index = workgroup() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (index >= params.count) return;
    uint channel = quotient(index, params.rows), row = index - channel * params.rows.value;
    uint stack = quotient(row, params.tiles), tile = row - stack * params.tiles.value;
    uint down = quotient(tile, params.tiles_across), across = tile - down * params.tiles_across.value;
    int top = int(down) * STEP - params.padding_y, left = int(across) * STEP - params.padding_x;
    uint plane = stack * params.stack_stride + channel * params.channel_stride;

    bool is_inverse = TRANSFORM >= OUTPUT;
    int side = TRANSFORM == INPUT ? SIDE : TRANSFORM == OUTPUT || TRANSFORM == OUTPUT_GRADIENT ? STEP : 3;
    float rows[SIDE][SIDE];
    [[unroll]] for (int x = 0; x < SIDE; x++) {
        float column[SIDE];
        [[unroll]] for (int y = 0; y < SIDE; y++) {
            int pixel_y = top + (TRANSFORM == FLIPPED_FILTER ? 2 - y : y);
            int pixel_x = left + (TRANSFORM == FLIPPED_FILTER ? 2 - x : x);
            column[y] = 0.0;
            if (is_inverse) {
                column[y] = params.matrices.at[(y * SIDE + x) * params.pitch + index];
            } else if (y < side && x < side && is_inside(pixel_y, pixel_x)) {
                column[y] = params.planes.at[plane + pixel_y * params.width + pixel_x];
            }
        }
        column = transformed(column);
        [[unroll]] for (int y = 0; y < SIDE; y++) rows[y][x] = column[y];
    }
    // A bit for each pixel of the tile.
    uint spoiled = 0;
    [[unroll]] for (int y = 0; y < SIDE; y++) {
        float values[SIDE] = transformed(rows[y]);
        [[unroll]] for (int x = 0; x < SIDE; x++) {
            if (!is_inverse) {
                params.matrices.at[(y * SIDE + x) * params.pitch + index] = values[x];
            } else if (y < side && x < side && is_inside(top + y, left + x)) {
                params.planes.at[plane + (top + y) * params.width + left + x] = values[x];
                if (!is_finite(values[x])) spoiled |= 1u << (y * STEP + x);
            }
        }
    }
    if (TRANSFORM == FILTER_GRADIENT && spoiled != 0) {
        float sums[9] = filter_gradient(stack, channel);
        [[unroll]] for (int tap = 0; tap < 9; tap++) {
            if ((spoiled >> (tap / 3 * STEP + tap % 3) & 1) != 0) params.planes.at[plane + tap] = sums[tap];
        }
    }
    for (; TRANSFORM == OUTPUT && spoiled != 0; spoiled &= spoiled - 1) {
        int y = top + findLSB(spoiled) / STEP, x = left + findLSB(spoiled) % STEP;
        params.planes.at[plane + y * params.width + x] = correlated(stack, channel, y, x);
    }
}
