// The integer instructions, as `IntOp` in talario-core defines them.

int64_t integer_power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    int64_t result = 1;
    for (uint64_t bits = uint64_t(exponent); bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) result *= base;
        base *= base;
    }
    return result;
}

// This works on the bits. A conversion out of range is undefined, and Mesa drops a round trip through float.
int64_t saturating_int(uint bits) {
    const uint TWO_TO_THE_63 = 0x5f000000u;
    uint magnitude = bits & ~SIGN;
    if (magnitude < ONE || magnitude > EXPONENT) return 0;
    if (magnitude >= TWO_TO_THE_63) return bits == magnitude ? 0x7fffffffffffffffl : -0x7fffffffffffffffl - 1l;
    // The leading bit goes to the top of the word, and then down to its place.
    int64_t whole = int64_t(uint64_t(magnitude << 8 | SIGN) << 32 >> (127 + 63 - (magnitude >> 23)));
    return bits == magnitude ? whole : -whole;
}

// SPIR-V leaves a zero divisor, overflow and a signed remainder undefined.
int64_t quotient(int64_t a, int64_t b) {
    return b == 0 ? 0l : b == -1 ? -a : a / b;
}

uint float_rem(uint signed_a, uint signed_b) {
    const uint HIDDEN_BIT = MANTISSA + 1, STEP = 40;
    uint sign_bit = signed_a & SIGN, a = signed_a & ~SIGN, b = signed_b & ~SIGN;
    if (a >= EXPONENT || b > EXPONENT || b < HIDDEN_BIT) return NOT_A_NUMBER;
    if (a < b) return sign_bit | (a < HIDDEN_BIT ? 0 : a);
    uint64_t rest = a & MANTISSA | HIDDEN_BIT, divisor = b & MANTISSA | HIDDEN_BIT;
    uint gap = (a >> 23) - (b >> 23);
    do {
        rest = (rest << min(gap, STEP)) % divisor;
        gap -= min(gap, STEP);
    } while (gap != 0);
    int scaled = int(U(float(uint(rest)))) + (int(b >> 23) - 150 << 23);
    return sign_bit | (rest == 0 || scaled < int(HIDDEN_BIT) ? 0 : uint(scaled));
}

int64_t sort_key(uint bits) {
    uint magnitude = bits & ~SIGN;
    int64_t key = magnitude <= MANTISSA ? 0 : magnitude;
    return magnitude > EXPONENT ? int64_t(SIGN) : bits == magnitude ? key : -key;
}

int64_t truth(bool holds) {
    return holds ? ONE : 0u;
}

int64_t apply_int(uint op, int64_t a, int64_t b, int64_t c) {
    switch (op) {
    case INT_ADD: return a + b;
    case INT_SUB: return a - b;
    case INT_MUL: return a * b;
    case INT_AND: return a & b;
    case INT_OR: return a | b;
    case INT_XOR: return a ^ b;
    case INT_SHIFT_LEFT: return uint64_t(b) < 64ul ? a << (b & 63l) : 0l;
    case INT_SHIFT_RIGHT: return a >> min(uint64_t(b), 63ul);
    case INT_DIV: return quotient(a, b);
    case INT_REM: return b == 0 ? 0l : a - quotient(a, b) * b;
    case INT_FLOAT_REM: return float_rem(uint(a), uint(b));
    case INT_SORT_KEY: return sort_key(uint(a));
    case INT_POW: return integer_power(a, b);
    case INT_UNSIGNED_REM: return int64_t(uint64_t(a) % max(uint64_t(b), 1ul));
    case INT_MAX: return max(a, b);
    case INT_MIN: return min(a, b);
    case INT_EQUAL: return truth(a == b);
    case INT_NOT_EQUAL: return truth(a != b);
    case INT_LESS: return truth(a < b);
    case INT_LESS_EQUAL: return truth(a <= b);
    case INT_SELECT: return uint(a) != 0 ? b : c;
    case INT_FROM_FLOAT: return saturating_int(uint(a));
    case INT_TO_FLOAT: return U(float(a));
    case INT_FROM_WORDS: return a | b << 32;
    case INT_LOW_WORD: return uint(a);
    }
    return 0;
}
