#version 460
// Copies [outer, len, inner] elements, with the middle dimension in reverse.

#include "common.glsl"

layout(local_size_x = 128) in;

layout(constant_id = 0) const uint SIZE = 4;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Params {
    uint64_t source;
    uint64_t target;
    uint count;
    uint len;
    uint inner;
};

void kernel() {
    uint index = workgroup() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (index >= params.count) return;
    uint along = index / params.inner % params.len;
    uint mirrored = index + (params.len - 1 - 2 * along) * params.inner;
    store_bits(params.target, SIZE, index, load_bits(params.source, SIZE, mirrored));
}
