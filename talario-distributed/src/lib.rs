//! Talario's training on many processes, over Open MPI.
