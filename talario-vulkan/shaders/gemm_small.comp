#version 460
// Matmul and convolution in float32, with too few outputs to fill a GPU.

#define SMALL
#include "gemm.glsl"
