// The arithmetic of a product with quantised weights. With INTEGER_DOT it uses the device's dot product of four bytes.

#ifdef INTEGER_DOT
#extension GL_EXT_integer_dot_product : require
#endif

#include "linear.glsl"
#include "block_formats.glsl"

const float STEP_PER_PEAK = 1.0 / 127.0;
// Floats around this one are 1 apart, so adding it rounds to an integer, whose low byte the sum then ends in.
const float ROUNDER = 12582912.0;

// 32 elements of the input, rounded to bytes.
struct Rounded {
    uvec4 integers[2];
    float step;
    // Of all the integers.
    float sum;
    // What the zero point takes from a dot product: in Q6_K from that of each half.
    ivec2 offsets;
};

// Adds the products of 16 signed bytes.
int dot_bytes(uvec4 a, uvec4 b, int sum) {
    [[unroll]] for (uint i = 0; i < 4; i++) {
#ifdef INTEGER_DOT
        sum += dotPacked4x8EXT(int(a[i]), int(b[i]));
#else
        ivec4 products = signed_bytes(a[i]) * signed_bytes(b[i]);
        sum += products.x + products.y + products.z + products.w;
#endif
    }
    return sum;
}

// A row past the last stands for that.
Rounded round_group(uint row, uint group) {
    Quads inputs = Quads(params.inputs);
    uint first = min(row, params.m - 1) * (params.k / 4) + 8 * group;
    vec4 quads[8];
    // As integers, the magnitudes have NaN last.
    uvec4 peaks = uvec4(0);
    [[unroll]] for (uint i = 0; i < 8; i++) {
        quads[i] = inputs.at[first + i];
        peaks = max(peaks, U(quads[i]) & ~SIGN);
    }
    uint peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
    uint step = peak < EXPONENT ? float_mul(peak, U(STEP_PER_PEAK)) : NOT_A_NUMBER;
    float inverse = step == 0 ? 0.0 : F(float_div(ONE, step));

    Rounded rounded;
    [[unroll]] for (uint i = 0; i < 8; i++) {
        precise vec4 sums = fma(quads[i], vec4(inverse), vec4(ROUNDER));
        uvec4 bytes = (U(sums) & 255) << uvec4(0, 8, 16, 24);
        rounded.integers[i / 4][i % 4] = bytes.x | bytes.y | bytes.z | bytes.w;
    }
    ivec2 sums = ivec2(dot_bytes(rounded.integers[0], uvec4(BYTES), 0), dot_bytes(rounded.integers[1], uvec4(BYTES), 0));
    rounded.step = F(step);
    rounded.sum = float(sums.x + sums.y);
    rounded.offsets = -ZERO_POINT * (FORMAT == Q6_K ? sums : ivec2(sums.x + sums.y, 0));
    return rounded;
}

// What a group adds to its output, before that is multiplied by the step.
float term(Group weights, Rounded x) {
    int dot = dot_bytes(weights.numbers[0], x.integers[0], ZERO_POINT == 0 ? 0 : x.offsets.x);
    if (FORMAT == Q6_K) {
        dot = dot * weights.multipliers.x + dot_bytes(weights.numbers[1], x.integers[1], x.offsets.y) * weights.multipliers.y;
    } else {
        dot = dot_bytes(weights.numbers[1], x.integers[1], dot);
    }
    precise float scaled = HAS_MINIMUM ? fma(float(dot), weights.scale, weights.minimum * x.sum) : float(dot) * weights.scale;
    return scaled;
}
