//! Talario's training on many processes, with the same bits for any number of them.
//!
//! Open MPI starts the processes and carries bytes between them. It adds nothing up, since its order of summation
//! depends on the number of processes.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable.

mod buffers;
mod cores;
mod launcher;
mod mpi;
mod network;
mod peers;
mod shards;
mod sparse;
mod sums;
mod transfer;
mod tree;
mod weighing;
mod world;

#[doc(hidden)]
pub use launcher::local_rank;
pub use shards::Shards;
pub use world::{ReduceOp, World};
