//! Talario's CPU backend: SIMD kernels for the instruction set found at run time, on a pool of threads.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable.
//!
//! ```
//! use talario_core::Device;
//! use talario_cpu::{Cpu, InstructionSet};
//!
//! for set in InstructionSet::available() {
//!     assert!(Device::new(Cpu::new(set)).info().name.contains(set.name()));
//! }
//! # Ok::<(), talario_core::Error>(())
//! ```

mod backend;
mod float_mode;
mod kernels;
mod memory;
mod program;
mod simd;
mod threads;
mod workers;

pub use backend::Cpu;
pub use memory::free_memory;
pub use simd::InstructionSet;
pub use threads::{MAX_THREADS, set_threads, threads};
pub use workers::Workers;
