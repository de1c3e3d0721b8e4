#version 460
// Quantised weights times many rows, on any device.

#include "quantized_gemm.glsl"
