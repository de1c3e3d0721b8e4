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

// A conversion out of range is undefined, so those cases are decided on the bits.
int64_t saturating_int(uint bits) {
    const uint TWO_TO_THE_63 = 0x5f000000u;
    uint magnitude = bits & ~SIGN;
    if (magnitude < TWO_TO_THE_63) return int64_t(F(bits));
    return magnitude > EXPONENT ? 0l : bits == magnitude ? 0x7fffffffffffffffl : -0x7fffffffffffffffl - 1l;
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
