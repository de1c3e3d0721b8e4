#version 460
// Matmul and convolution on cooperative matrices of bfloat16, for `Precision::Fast`.

#extension GL_EXT_bfloat16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#define HALF bfloat16_t
#define HALF_QUAD bf16vec4

// Vulkan leaves the direction of a conversion's rounding open, and NVIDIA's truncates, which would shrink every product.
vec4 rounded(vec4 values) {
    uvec4 bits = floatBitsToUint(values);
    return mix(uintBitsToFloat(bits + 0x7fffu + (bits >> 16 & 1u) & 0xffff0000u), values, isnan(values));
}

#include "gemm.glsl"
