#version 460
// Attention and its gradient on cooperative matrices of float16, for `Precision::Fast`.

#include "float16.glsl"
#define HALF_OPERANDS FLOAT16
#include "attention_cooperative.glsl"
