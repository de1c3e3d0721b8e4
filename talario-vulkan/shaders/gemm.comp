#version 460
// Matmul and implicit-GEMM convolution, in float32.

#include "gemm.glsl"
