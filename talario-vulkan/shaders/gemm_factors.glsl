layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer HalfQuads { uvec2 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer FullQuads { uvec4 at[]; };

#define FACTOR(name) a_##name
#define ACCESS A_ACCESS
#define TILE TILE_M
#include "gemm_factor.glsl"

#define FACTOR(name) b_##name
#define ACCESS B_ACCESS
#define TILE TILE_N
#include "gemm_factor.glsl"
