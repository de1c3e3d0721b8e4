// How one factor gets from memory to shared memory. It is included once for A and once for B.
// A factor's "lines" are A's rows or B's columns. Lines past the edge repeat the last, and are never stored.

#define ALONG_K ((ACCESS & QUADS_ALONG_K) != 0)
#define IS_16_BIT ((ACCESS & (BFLOAT16 | FLOAT16)) != 0)
#define IN_OCTETS ((ACCESS & OCTETS) != 0)
// The elements of one fetch, the fetches in a row of the slab, and those of an invocation.
#define WIDTH (IN_OCTETS ? 8 : 4)
#define FETCHES_ACROSS ((ALONG_K ? SLAB : TILE) / WIDTH)
#define FETCHES (TILE * SLAB / WIDTH / THREADS)
// Elements that are loaded one by one lie this far apart, so that neighbouring invocations load neighbours.
#ifdef HALF
#define SPREAD 1
#else
#define SPREAD ((ACCESS & (QUADS_ALONG_K | VECTOR)) == 0 ? FETCHES_ACROSS : 1)
#endif

Words FACTOR(data);
Axis FACTOR(steps);
// Where this invocation's lines start: one for each fetch along k, or else the four of its quads.
// Each is an offset, and for a window also a y and an x.
ivec3 FACTOR(lines)[ALONG_K ? FETCHES : 4];
ivec2 FACTOR(plane);
int FACTOR(pixel_stride);
// As they were loaded, so that nothing waits for them until they are published.
uvec4 FACTOR(fetched)[FETCHES];

// The (line, step) in the slab where one of this invocation's fetches starts.
uvec2 FACTOR(corner)(uint fetch) {
    uint thread = gl_LocalInvocationID.x;
    uint along = thread % FETCHES_ACROSS * (SPREAD > 1 ? 1 : WIDTH), beside = thread / FETCHES_ACROSS + fetch * (THREADS / FETCHES_ACROSS);
    return ALONG_K ? uvec2(beside, along) : uvec2(along, beside);
}

ivec3 FACTOR(in_window)(Axis axis, uint index, bool has_quads, ivec2 origin) {
    ivec3 at = locate(axis, index);
    at = ((ACCESS & CHANNELS_LAST) != 0 && has_quads ? at.zxy : at) + ivec3(0, origin);
    at.x += (at.y * FACTOR(plane).y + at.z) * ((ACCESS & CHANNELS_LAST) != 0 ? FACTOR(pixel_stride) : 1);
    return at;
}

void FACTOR(open)(uint64_t start, int matrix_offset, Axis lines, uint first_line, uint line_count, Axis steps) {
    FACTOR(data) = Words(start + (IS_16_BIT ? 2ul : 4ul) * uint(matrix_offset));
    FACTOR(steps) = steps;
    FACTOR(plane) = params.plane;
    FACTOR(pixel_stride) = params.pixel_stride;
    uint last = line_count - ((ACCESS & (QUADS_ALONG_K | VECTOR)) == VECTOR ? WIDTH : 1);
    [[unroll]] for (uint i = 0; i < (ALONG_K ? FETCHES : 4); i++) {
        uint line = min(first_line + (ALONG_K ? FACTOR(corner)(i).x : FACTOR(corner)(0).x + i * SPREAD), last);
        FACTOR(lines)[i] = (ACCESS & WINDOW) != 0 ? FACTOR(in_window)(lines, line, !ALONG_K, params.origin) : ivec3(offset(lines, line), 0, 0);
    }
}

ivec3 FACTOR(step_at)(uint k) {
    if ((ACCESS & WINDOW) != 0) return FACTOR(in_window)(FACTOR(steps), k, ALONG_K, ivec2(0));
    int stride = (ACCESS & (QUADS_ALONG_K | VECTOR)) == (QUADS_ALONG_K | VECTOR) ? 1 : FACTOR(steps).inner_stride;
    return ivec3((ACCESS & NESTED) != 0 ? offset(FACTOR(steps), k) : int(k) * stride, 0, 0);
}

// As unsigned numbers, negative coordinates are past the end too.
bool FACTOR(is_padding)(ivec3 at) {
    return (ACCESS & WINDOW) != 0 && any(greaterThanEqual(uvec2(at.yz), uvec2(FACTOR(plane))));
}

uint FACTOR(element)(uint at) {
    return IS_16_BIT ? uint(Halves(FACTOR(data)).at[at]) : FACTOR(data).at[at];
}

uvec4 FACTOR(vector)(uint at) {
    return IS_16_BIT && !IN_OCTETS ? uvec4(HalfQuads(FACTOR(data)).at[at / 4], 0, 0) : WordQuads(FACTOR(data)).at[at / WIDTH];
}

// Fetches the slab that ends at `k_end`, with zeros for its first `skipped` steps.
void FACTOR(fetch)(uint k_end, uint skipped) {
    [[unroll]] for (uint fetch = 0; fetch < FETCHES; fetch++) {
        uint step = FACTOR(corner)(fetch).y;
        if ((ACCESS & VECTOR) != 0) {
            ivec3 at = FACTOR(lines)[ALONG_K ? fetch : 0] + FACTOR(step_at)(k_end - SLAB + step);
            bool is_padding = FACTOR(is_padding)(at);
            FACTOR(fetched)[fetch] = step < skipped || is_padding ? uvec4(0) : FACTOR(vector)(at.x);
        } else {
            [[unroll]] for (uint i = 0; i < 4; i++) {
                uint own_step = ALONG_K ? step + i : step;
                ivec3 at = FACTOR(lines)[ALONG_K ? fetch : i] + FACTOR(step_at)(k_end - SLAB + own_step);
                bool is_padding = FACTOR(is_padding)(at);
                FACTOR(fetched)[fetch][i] = own_step < skipped || is_padding ? 0 : FACTOR(element)(at.x);
            }
        }
    }
}

vec4 FACTOR(values)(uint fetch) {
    uvec4 bits = FACTOR(fetched)[fetch];
    if (IS_16_BIT && (ACCESS & VECTOR) != 0) bits = unpacked(bits.xy);
    if ((ACCESS & BFLOAT16) != 0) bits <<= 16;
    if ((ACCESS & FLOAT16) != 0) bits = uvec4(word_from_half(bits.x), word_from_half(bits.y), word_from_half(bits.z), word_from_half(bits.w));
    return uintBitsToFloat(bits);
}

#ifdef HALF

// The slab lies as it is fetched, since a fragment can be loaded either way. Two more quads keep a row on the
// 16 bytes that this needs, and put rows in different banks.
#define PITCH ((ALONG_K ? SLAB : TILE) / 4 + 2)

shared uvec2 FACTOR(slabs)[SIDES * (ALONG_K ? TILE : SLAB) * PITCH];

const bool FACTOR(is_ready) = (ACCESS & (HALF_ACCESS | VECTOR)) == (HALF_ACCESS | VECTOR);

uint FACTOR(pitch)() {
    return PITCH;
}

uint FACTOR(place)(uint side, uint line, uint step) {
    return ALONG_K ? (side * TILE + line) * PITCH + step / 4 : (side * SLAB + step) * PITCH + line / 4;
}

void FACTOR(publish)(uint side) {
    [[unroll]] for (uint fetch = 0; fetch < FETCHES; fetch++) {
        uvec2 corner = FACTOR(corner)(fetch);
        uint at = FACTOR(place)(side, corner.x, corner.y);
        FACTOR(slabs)[at] = FACTOR(is_ready) ? FACTOR(fetched)[fetch].xy : halves(FACTOR(values)(fetch));
        if (IN_OCTETS) FACTOR(slabs)[at + 1] = FACTOR(fetched)[fetch].zw;
    }
}

#else

// An invocation reads four lines at one step, or if it has only one output, four steps of a line.
#ifdef SMALL
const bool FACTOR(by_lines) = ALONG_K;
#else
const bool FACTOR(by_lines) = false;
#endif

// Four more floats keep quads aligned, and put rows in different banks.
#define PITCH ((FACTOR(by_lines) ? SLAB : TILE) + 4)

shared float FACTOR(slabs)[SIDES * (FACTOR(by_lines) ? TILE : SLAB) * PITCH];

uint FACTOR(place)(uint side, uint line, uint step) {
    return FACTOR(by_lines) ? (side * TILE + line) * PITCH + step : (side * SLAB + step) * PITCH + line;
}

void FACTOR(publish)(uint side) {
    [[unroll]] for (uint fetch = 0; fetch < FETCHES; fetch++) {
        uvec2 corner = FACTOR(corner)(fetch);
        vec4 values = FACTOR(values)(fetch);
        [[unroll]] for (uint i = 0; i < 4; i++) {
            FACTOR(slabs)[FACTOR(place)(side, corner.x + (ALONG_K ? 0 : i * SPREAD), corner.y + (ALONG_K ? i : 0))] = values[i];
        }
    }
}

// Four neighbouring lines at one step.
vec4 FACTOR(quad)(uint side, uint step, uint quad) {
    uint first = ((side * SLAB + step) * (PITCH / 4) + quad) * 4;
    return vec4(FACTOR(slabs)[first], FACTOR(slabs)[first + 1], FACTOR(slabs)[first + 2], FACTOR(slabs)[first + 3]);
}

#endif

#undef FACTOR
#undef ACCESS
#undef TILE
