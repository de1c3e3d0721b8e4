// A pointwise program, for the shaders that run one. There is a function for each kind of instruction, and
// `run_program` calls them all. When a pipeline is made, those calls are replaced by one for each line of the program,
// with the lines' arguments in specialization constants. Inlining then leaves straight-line code. A loop over the lines
// would be simpler, but drivers do not unroll it for a long program.
//
// The shader declares ELEMENTS, the number that an invocation computes at once, and defines these for each.

// Where it is in an operand. One past the end stands for a real one, so that no branch keeps loads from overlapping.
uint position(uint operand, uint element);
uint row_major_index(uint element);
bool is_inside(uint element);

// The constants below 16 are the shader's own, and the lines follow these three.
layout(constant_id = 16) const uint INPUTS = 0;
// Two bits for each operand: the logarithm of the size of its elements, and how it is accessed.
layout(constant_id = 17) const uint SIZES = 0;
layout(constant_id = 18) const uint MODES = 0;

const uint IN_MEMORY = 0;
// It has one number for all of an invocation's elements.
const uint UNIFORM = 1;
// It is `attached`, which the rest of the shader computes or consumes.
const uint ATTACHED = 2;
// Every four elements are one aligned vector of words.
const uint IN_QUADS = 3;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Program {
    uint64_t operands[MAX_OPERANDS];
    uint64_t scalars[MAX_SCALARS];
    uint shape[MAX_RANK];
    uint count;
    uint strides[][MAX_RANK];
};

layout(buffer_reference, std430, buffer_reference_align = 16) buffer WordQuads { uvec4 at[]; };

Program program;
uint attached[ELEMENTS];

// From its low byte up, each holds an opcode and three arguments.
uint lines[MAX_INSTRUCTIONS];
uint line;
uint64_t values[MAX_INSTRUCTIONS][ELEMENTS];

#define ARGUMENT(n) (lines[line] >> 8 * (n + 1) & 255)
#define VALUE(n) values[ARGUMENT(n)][element]
#define EACH_ELEMENT [[unroll]] for (uint element = 0; element < ELEMENTS; element++)
#define INSTRUCTION(name, value) void name() { EACH_ELEMENT values[line][element] = uint64_t(value); line++; }

uint element_size(uint operand) {
    return 1u << (SIZES >> 2 * operand & 3);
}

uint mode(uint operand) {
    return MODES >> 2 * operand & 3;
}

void run_load() {
    uint operand = ARGUMENT(0), size = element_size(operand);
    uvec4 quad;
    EACH_ELEMENT {
        if (mode(operand) == ATTACHED) {
            values[line][element] = attached[element];
        } else if (mode(operand) == IN_QUADS) {
            if (element % 4 == 0) quad = WordQuads(program.operands[operand]).at[position(operand, element) / 4];
            values[line][element] = quad[element % 4];
        } else if (mode(operand) == UNIFORM && element > 0) {
            values[line][element] = values[line][0];
        } else {
            uint64_t bits = load_bits(program.operands[operand], size, position(operand, element));
            values[line][element] = size == 1 ? U(float(uint(bits))) : bits;
        }
    }
    line++;
}

void run_store() {
    uint operand = INPUTS + ARGUMENT(1), size = element_size(operand);
#ifdef FOLDS
    // The other lanes of the row may have yet to read what is there.
    if (mode(operand) == UNIFORM) barrier();
#endif
    uvec4 quad;
    EACH_ELEMENT {
        if (mode(operand) == ATTACHED) {
            attached[element] = uint(VALUE(0));
        } else if (mode(operand) == IN_QUADS) {
            quad[element % 4] = uint(VALUE(0));
            if (element % 4 == 3 && is_inside(element)) WordQuads(program.operands[operand]).at[position(operand, element - 3) / 4] = quad;
        } else if (is_inside(element) && (mode(operand) != UNIFORM || (element == 0 && row_major_index(0) % program.shape[1] == 0))) {
            store_bits(program.operands[operand], size, position(operand, element), size == 1 ? uint(F(uint(VALUE(0)))) : VALUE(0));
        }
    }
    line++;
}

INSTRUCTION(run_scalar, program.scalars[ARGUMENT(0)])
INSTRUCTION(run_index, row_major_index(element))

#ifdef FOLDS
void fold(uint op, uint identity);
#else
void fold(uint op, uint identity) {}
#endif

// The other instructions, `LINES` and `run_program`.
#include "instructions.glsl"

void run() {
    lines = LINES;
    line = 0;
    run_program();
}
