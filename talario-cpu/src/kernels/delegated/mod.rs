//! The steps that an outside BLAS computes, when one is chosen. Those that it cannot express keep their own kernels.

mod axpy;
mod gemm;

use std::sync::Arc;

use talario_core::Result;
use talario_core::kernel::{Contraction, Kernel};
use talario_core::plan::Step;
use talario_tessero::Blas;

use super::Stage;
use super::pointwise::Pointwise;
use axpy::Rounding;

pub(crate) struct Delegate {
    pub blas: Arc<dyn Blas>,
    /// How the library's AXPY rounds, if it does so in one way throughout.
    axpy_rounding: Option<Rounding>,
}

impl Delegate {
    pub fn open(choice: &str) -> Result<Self> {
        // A library may start threads as it loads.
        let blas: Arc<dyn Blas> = talario_core::with_signals_blocked(|| talario_tessero::open(choice))?.into();
        Ok(Self { axpy_rounding: Rounding::of(&*blas)?, blas })
    }

    /// The stages that have the library carry out a step, if it can.
    pub fn stages(&self, step: &Step) -> Option<Vec<Box<dyn Stage>>> {
        let own: Box<dyn Stage> = match &step.kernel {
            Kernel::Product(kernel) => Box::new(gemm::Gemm::new(Contraction::of(kernel, step), self.blas.clone())?),
            Kernel::Pointwise { guarded } => Box::new(axpy::Axpy::new(step, *guarded, self)?),
            _ => return None,
        };
        let epilogue = step.epilogue.as_deref().map(|epilogue| Box::new(Pointwise::new(epilogue)) as _);
        Some(std::iter::once(own).chain(epilogue).collect())
    }
}
