#version 460
// Matmul and convolution on cooperative matrices of bfloat16, for `Precision::Fast`.

#extension GL_EXT_bfloat16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#define HALF bfloat16_t
#define HALF_QUAD bf16vec4
#include "gemm.glsl"
