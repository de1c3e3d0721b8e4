#version 460
// Quantised weights times a few rows, on any device.

#include "quantized_matvec.glsl"
