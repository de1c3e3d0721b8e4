// How a reduction, a scan or a scatter combines two elements.

// One of WORD_ADD, WORD_MUL, WORD_MAX and WORD_MIN, or their INT_ twins.
layout(constant_id = 0) const uint OP = WORD_ADD;

const uint OP_SIZE = OP < FIRST_INT_OP ? 4 : 8;

uint64_t combine(uint64_t a, uint64_t b) {
    switch (OP) {
    case WORD_ADD: return word_add(uint(a), uint(b));
    case WORD_MUL: return word_mul(uint(a), uint(b));
    case WORD_MAX: return word_max(uint(a), uint(b));
    case WORD_MIN: return word_min(uint(a), uint(b));
    case INT_ADD: return a + b;
    case INT_MUL: return a * b;
    case INT_MAX: return uint64_t(max(int64_t(a), int64_t(b)));
    default: return uint64_t(min(int64_t(a), int64_t(b)));
    }
}
