#version 460
// Quantised weights times a few rows, with the integer dot product.

#define INTEGER_DOT
#include "quantized_matvec.glsl"
