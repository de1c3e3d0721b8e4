#version 460
// Attention and its gradient on cooperative matrices of bfloat16, for `Precision::Fast`.

#include "bfloat16.glsl"
#define HALF_OPERANDS BFLOAT16
#include "attention_cooperative.glsl"
