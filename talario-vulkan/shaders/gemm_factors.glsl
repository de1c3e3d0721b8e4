#define FACTOR(name) a_##name
#define ACCESS A_ACCESS
#define TILE TILE_M
#include "gemm_factor.glsl"

#define FACTOR(name) b_##name
#define ACCESS B_ACCESS
#define TILE TILE_N
#include "gemm_factor.glsl"
