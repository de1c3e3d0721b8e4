//! Training on many processes under Open MPI's `mpirun`, with the same bits for any number of them.
//!
//! ```
//! use talario::distributed::{Shards, World};
//! use talario::nn::{Functional as F, Linear, Module};
//! use talario::optim::{Optimizer, Sgd};
//! use talario::Tensor;
//!
//! # fn main() -> talario::Result<()> {
//! let (world, device) = (World::join()?, talario::default_device()?);
//! let x = Tensor::randn([64, 3], &device)?;
//! let y = x.sum_with(1, true, None)?;
//!
//! let model = Linear::new(3, 1, &device)?;
//! let mut optimizer = Sgd::new(model.parameters(), 0.1)?;
//! let mut shards = Shards::new(&world, 8, 64, model.named_parameters(), model.named_buffers())?;
//! for _ in 0..100 {
//!     shards.backward(64, |rows| {
//!         let own = |all: &Tensor| all.narrow(0, rows.start as i64, rows.len() as i64);
//!         F::mse_loss(&model.forward(&own(&x)?)?, &own(&y)?)
//!     })?;
//!     optimizer.step()?;
//! }
//! assert!(F::mse_loss(&model.forward(&x)?, &y)?.item::<f32>()? < 1e-4);
//! # Ok(())
//! # }
//! ```

pub use talario_distributed::{ReduceOp, Shards, World};
