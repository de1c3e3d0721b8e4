// What every shader starts with. Each has a `Params` block that mirrors a struct in src/kernels.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

const uint MAX_RANK = 8;

layout(buffer_reference, std430, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Halves { uint16_t at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Ints { int64_t at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Quads { vec4 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer HalfQuads { uvec2 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer WordQuads { uvec4 at[]; };

// The first index that was out of range, for the host to read.
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Fault {
    int64_t index;
    uint extent;
    uint source;
    uint epoch;
};

// A fault is waiting if the flag holds the epoch. The host clears it by starting a new epoch.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Faults {
    Words flag;
    Fault first;
    uint epoch;
    // It is 2, but no compiler can know that.
    uint two;
};

layout(buffer_reference) readonly buffer Params;

layout(push_constant) uniform Push {
    Params params;
    Faults faults;
    uint64_t first_program;
    uint first_workgroup;
};

void report_fault(uint source, int64_t index, uint extent) {
    if (atomicExchange(faults.flag.at[0], faults.epoch) != faults.epoch) {
        faults.first.index = index;
        faults.first.extent = extent;
        faults.first.source = source;
        faults.first.epoch = faults.epoch;
    }
}

// lavapipe 22 allows all the loops of an invocation 65,535 turns together, and then silently ends each after one turn.
// So where this is set, a last loop of two turns finds out whether that has happened.
layout(constant_id = 100) const bool CHECKS_LOOPS = false;
const uint LOOP_ENDED_EARLY = ~0u;

// Each shader defines this.
void kernel();

void main() {
    kernel();
    if (CHECKS_LOOPS) {
        uint turns = 0;
        while (turns < faults.two) turns++;
        if (turns != 2) report_fault(LOOP_ENDED_EARLY, 0, 0);
    }
}

// A kernel may be cut into several dispatches.
uint workgroup() {
    return first_workgroup + gl_WorkGroupID.x;
}

// An element of 1, 2, 4 or 8 bytes, as bits.
uint64_t load_bits(uint64_t address, uint size, uint at) {
    switch (size) {
    case 1: return uint(Bytes(address).at[at]);
    case 2: return uint(Halves(address).at[at]);
    case 4: return Words(address).at[at];
    default: return uint64_t(Ints(address).at[at]);
    }
}

void store_bits(uint64_t address, uint size, uint at, uint64_t bits) {
    switch (size) {
    case 1: Bytes(address).at[at] = uint8_t(uint(bits)); break;
    case 2: Halves(address).at[at] = uint16_t(uint(bits)); break;
    case 4: Words(address).at[at] = uint(bits); break;
    default: Ints(address).at[at] = int64_t(bits);
    }
}

// Four 16-bit elements, from two words to a word each, and back.
uvec4 unpacked(uvec2 pairs) {
    return pairs.xxyy >> uvec4(0, 16, 0, 16) & 0xffffu;
}

uvec2 paired(uvec4 halves) {
    return halves.xz & 0xffffu | halves.yw << 16;
}

// The position of a row-major index over the dimensions from `first` to below `end` of a strided view. Both are constants.
#define POSITION_WITHIN(result, index, first, end, shape, strides) {    \
    uint rest = index;                                                  \
    result = 0;                                                         \
    [[unroll]] for (uint dim = end - 1; dim > first; dim--) {           \
        result += rest % shape[dim] * strides[dim];                     \
        rest /= shape[dim];                                             \
    }                                                                   \
    result += rest * strides[first];                                    \
}

#define POSITION(result, index, rank, shape, strides) POSITION_WITHIN(result, index, 0, rank, shape, strides)
