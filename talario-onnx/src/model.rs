//! A program with its weights.

use std::path::Path;

use rustc_hash::FxHashMap;
use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Device, Result, error};

use crate::{DataFile, Outputs, Session, Source, Value};

/// Tensors by name.
pub type Named = Vec<(String, Tensor)>;

/// A model that is ready to run.
pub struct Model {
    /// Its program, and what that keeps between runs.
    pub session: Session,
    /// In the order of the program's. None requires a gradient at first.
    pub weights: Vec<Tensor>,
    /// Where it was loaded.
    pub device: Device,
}

impl Model {
    /// Reads a file, and copies its weights to a device.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        Self::new(&Source::open(path.as_ref(), &mut ())?, device, &mut |_, file| file.weights()?.load(device))
    }

    /// The model of a source. `load` is given each file that has weights, and its number.
    pub fn new(
        source: &Source,
        device: &Device,
        load: &mut dyn FnMut(usize, &DataFile) -> Result<Named>,
    ) -> Result<Self> {
        let program = &source.program;
        program.expect_supported(&source.files[0].path.display().to_string())?;
        let mut tensors = FxHashMap::default();
        for (at, file) in source.files.iter().enumerate().filter(|(_, file)| file.has_weights()) {
            tensors.extend(load(at, file)?);
        }
        for (name, literal) in &source.literals {
            tensors.insert(name.clone(), literal.to_tensor(device)?);
        }
        let take = |name: &String| tensors.remove(name).ok_or_else(|| error!(Internal, "there is no weight {name:?}"));
        let weights = Limits::current().try_collect(program.weights.iter().map(|weight| &weight.name).map(take))?;
        Ok(Self { session: Session::new(program.clone()), weights, device: device.clone() })
    }

    /// The outputs for these inputs, both in the graph's order.
    pub fn run_values(&self, inputs: &[Value]) -> Result<Outputs> {
        self.session.run(&self.weights, inputs, &self.device)
    }
}
