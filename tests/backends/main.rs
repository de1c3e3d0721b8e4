//! One suite for every backend. `TALARIO_REQUIRE_EXACT_VULKAN=1` makes it fail unless an exact Vulkan device took part.

mod autograd;
mod chains;
mod checkpoints;
mod decoding;
mod errors;
mod higher_order;
mod kernels;
mod linear;
mod ops;
mod other_gpus;
mod planner;
mod precision;
mod products;
mod random;
mod support;
mod training;
mod winograd;
