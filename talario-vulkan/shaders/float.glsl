// IEEE float arithmetic on bit patterns: the primitives that word_ops.glsl is written in.
// `precise` keeps the compiler from fusing or reordering them.

#define F(bits) uintBitsToFloat(bits)
#define U(value) floatBitsToUint(value)

const uint SIGN = 0x80000000u;
const uint EXPONENT = 0x7f800000u;
const uint MANTISSA = 0x007fffffu;
const uint ONE = 0x3f800000u;
const uint NOT_A_NUMBER = 0x7fc00000u;

uint float_add(uint a, uint b) { precise float r = F(a) + F(b); return U(r); }
uint float_sub(uint a, uint b) { precise float r = F(a) - F(b); return U(r); }
uint float_mul(uint a, uint b) { precise float r = F(a) * F(b); return U(r); }
uint float_fma(uint a, uint b, uint c) { precise float r = fma(F(a), F(b), F(c)); return U(r); }

// Vulkan allows division 2.5 ULPs of error, and any amount at the ends of the range. So the mantissas are divided
// alone and refined, and of the two floats around the quotient, the one with the smaller exact residual is taken.
uint float_div(uint a, uint b) {
    float x = F((a & MANTISSA) | ONE), y = F((b & MANTISSA) | ONE);
    precise float reciprocal = 1.0 / y;
    precise float q = x * reciprocal;
    q = fma(fma(-q, y, x), reciprocal, q);
    precise float residual = fma(-q, y, x);
    uint neighbour = residual > 0.0 ? U(q) + 1 : U(q) - 1;
    precise float neighbour_residual = fma(-F(neighbour), y, x);
    uint quotient = abs(neighbour_residual) < abs(residual) ? neighbour : U(q);

    uint a_exponent = a & EXPONENT, b_exponent = b & EXPONENT;
    int exponent = int(quotient >> 23) + int(a_exponent >> 23) - int(b_exponent >> 23);
    bool infinite = exponent > 254 || a_exponent == EXPONENT || b_exponent == 0;
    bool zero = exponent < 1 || a_exponent == 0 || b_exponent == EXPONENT;
    if (a_exponent == 0 || b_exponent == EXPONENT) infinite = false;
    uint magnitude = infinite ? EXPONENT : zero ? 0 : (uint(exponent) << 23) | (quotient & MANTISSA);
    bool invalid = max(a & ~SIGN, b & ~SIGN) > EXPONENT
        || (a_exponent == b_exponent && (a_exponent == 0 || a_exponent == EXPONENT));
    return invalid ? NOT_A_NUMBER : magnitude | ((a ^ b) & SIGN);
}

// The root of the mantissa, refined, then rounded by Tuckerman's test against its two neighbours.
uint float_sqrt(uint a) {
    uint half_exponent = (((a & EXPONENT) >> 23) - 127u) & ~1u;
    float x = F((a & ~SIGN) - (half_exponent << 23));
    precise float reciprocal = inversesqrt(x);
    precise float s = x * reciprocal;
    s = fma(fma(-s, s, x), 0.5 * reciprocal, s);
    precise float above = fma(-s, F(U(s) + 1), x), below = fma(-s, F(U(s) - 1), x);
    uint root = (above > 0.0 ? U(s) + 1 : below <= 0.0 ? U(s) - 1 : U(s)) + (half_exponent << 22);
    return (a & EXPONENT) == 0 ? a & SIGN : a > EXPONENT ? NOT_A_NUMBER : a == EXPONENT ? a : root;
}
