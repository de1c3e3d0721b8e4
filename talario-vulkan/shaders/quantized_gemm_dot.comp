#version 460
// Quantised weights times many rows, with the integer dot product.

#define INTEGER_DOT
#include "quantized_gemm.glsl"
