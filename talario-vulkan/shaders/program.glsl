// A pointwise program, for the shaders that run one. There is a function for each kind of instruction, and
// `run_program` calls them all. When a pipeline is made, those calls are replaced by one for each line of the program
// and each element, with the results of earlier calls as arguments. Inlining then leaves straight-line code. A loop
// over the lines or an array of values would be simpler, but drivers keep those of a long program in memory.
//
// The shader declares ELEMENTS, the number that an invocation computes at once, and defines these for each.

// Where it is in an operand. One past the end stands for a real one, so that no branch keeps loads from overlapping.
uint position(uint operand, uint element);
uint row_major_index(uint element);
bool is_inside(uint element);

// The constants below 16 are the shader's own.
// Two bits for each operand: the logarithm of the size of its elements, and how it is accessed.
layout(constant_id = 16) const uint SIZES = 0;
layout(constant_id = 17) const uint MODES = 0;

const uint IN_MEMORY = 0;
// It has one number for all of an invocation's elements.
const uint UNIFORM = 1;
// It is `attached`, which the rest of the shader computes or consumes.
const uint ATTACHED = 2;
// Every four elements are one aligned vector of floats, of either size.
const uint IN_QUADS = 3;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Program {
    uint64_t operands[MAX_OPERANDS];
    uint64_t scalars[MAX_SCALARS];
    uint shape[MAX_RANK];
    uint count;
    uint strides[][MAX_RANK];
};

Program program;
uint attached[ELEMENTS];

// The words of the quad that is being loaded or stored.
uvec4 words;

#define EACH_ELEMENT [[unroll]] for (uint element = 0; element < ELEMENTS; element++)
// Being `const` makes a parameter a value, and not a pointer.
#define INSTRUCTION(name) uint64_t name(const uint element, const uint operand, const uint64_t a, const uint64_t b, const uint64_t c)

uint element_size(uint operand) {
    return 1u << (SIZES >> 2 * operand & 3);
}

uint mode(uint operand) {
    return MODES >> 2 * operand & 3;
}

uvec4 load_quad(uint operand, uint quad) {
    uint64_t start = program.operands[operand];
    return element_size(operand) == 2 ? unpacked(HalfQuads(start).at[quad]) : WordQuads(start).at[quad];
}

void store_quad(uint operand, uint quad) {
    if (element_size(operand) == 2) HalfQuads(program.operands[operand]).at[quad] = paired(words);
    else WordQuads(program.operands[operand]).at[quad] = words;
}

INSTRUCTION(run_load) {
    if (mode(operand) == ATTACHED) return attached[element];
    if (mode(operand) == IN_QUADS) {
        if (element % 4 == 0) words = load_quad(operand, position(operand, element) / 4);
        return words[element % 4];
    }
    uint64_t bits = load_bits(program.operands[operand], element_size(operand), position(operand, element));
    return element_size(operand) == 1 ? U(float(uint(bits))) : bits;
}

INSTRUCTION(run_store) {
    uint size = element_size(operand);
#ifdef FOLDS
    // The other lanes of the row may have yet to read what is there.
    if (mode(operand) == UNIFORM) barrier();
#endif
    if (mode(operand) == ATTACHED) {
        attached[element] = uint(a);
    } else if (mode(operand) == IN_QUADS) {
        words[element % 4] = uint(a);
        if (element % 4 == 3 && is_inside(element)) store_quad(operand, position(operand, element - 3) / 4);
    } else if (is_inside(element) && (mode(operand) != UNIFORM || row_major_index(0) % program.shape[1] == 0)) {
        store_bits(program.operands[operand], size, position(operand, element), size == 1 ? uint(F(uint(a))) : a);
    }
    return 0;
}

INSTRUCTION(run_scalar) { return program.scalars[operand]; }
INSTRUCTION(run_index) { return row_major_index(element); }

// It is given each element in turn, and for the last it returns the total of the row.
#ifdef FOLDS
uint fold(uint op, uint identity, uint element, uint value);
#else
uint fold(uint op, uint identity, uint element, uint value) { return value; }
#endif

// The other instructions, and `run_program`.
#include "instructions.glsl"
