//! Models in the ONNX format. One is lowered to ordinary ops, so it runs on any device and can be trained.
//!
//! ```no_run
//! use talario::onnx::OnnxModel;
//! use talario::{Tensor, no_grad};
//!
//! let device = talario::default_device()?;
//! let model = OnnxModel::load("model.onnx", &device)?;
//! let images = Tensor::randn([8, 3, 224, 224], &device)?;
//! let outputs = no_grad(|| model.run(&[("input", images.into())]))?;
//! let classes = outputs["logits"].tensor()?.argmax_with(Some(1), false)?;
//! # Ok::<(), talario::Error>(())
//! ```
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::path::Path;

use talario_core::{bail, ensure};
use talario_onnx::{Model, Port, Source, Type, Value as Held};

use crate::nn::{Members, Module};
use crate::{Device, Result, Shape, Tensor};

/// An imported model. Its weights have the names of the file's initializers.
pub struct OnnxModel(Model);

/// An input or an output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// Integers of a type that is no dtype, such as int32, are int64.
    Tensor(Tensor),
    /// A tensor of strings, in row-major order.
    Strings(Shape, Vec<String>),
    /// A sequence of values.
    Sequence(Vec<Value>),
    /// A sequence of maps that share their keys, as scikit-learn's probabilities are: the keys, and a row for each map.
    Maps(Box<Value>, Tensor),
    /// An optional without a value.
    None,
}

impl OnnxModel {
    /// Loads a file. If it has anything that is not supported, one error lists all of that.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        Self::new(Model::load(path, device)?)
    }

    /// Like [`OnnxModel::load`], but on the CPU, weights in external files are those files' own pages.
    ///
    /// # Safety
    /// Nothing may write to those files or truncate them while a weight lives.
    pub unsafe fn map(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        Self::new(Model::new(&Source::open(path.as_ref(), &mut ())?, device, &mut |_, file| match file.is_external {
            // SAFETY: the same contract.
            true => unsafe { file.weights()?.map(device) },
            false => file.weights()?.load(device),
        })?)
    }

    fn new(model: Model) -> Result<Self> {
        for (weight, tensor) in model.session.program.weights.iter().zip(&model.weights) {
            tensor.requires_grad_(weight.is_parameter)?;
        }
        Ok(Self(model))
    }

    /// The names of the inputs, in order.
    pub fn input_names(&self) -> Vec<&str> {
        self.0.session.program.inputs.iter().map(|port| &*port.name).collect()
    }

    /// The names of the outputs, in order.
    pub fn output_names(&self) -> Vec<&str> {
        self.0.session.program.outputs.iter().map(|port| &*port.name).collect()
    }

    /// Computes every output. An optional input may be left out.
    pub fn run(&self, inputs: &[(&str, Value)]) -> Result<HashMap<String, Value>> {
        let names = self.input_names();
        if let Some((name, _)) = inputs.iter().find(|(name, _)| !names.contains(name)) {
            bail!(Argument, "the model has no input {name:?}; it takes {names:?}");
        }
        let find = |Port { name, ty }: &Port| match inputs.iter().find(|(own, _)| own == name) {
            Some((_, value)) => value.held(),
            None if matches!(ty, Type::Optional(_)) => Ok(Held::Absent),
            None => bail!(Argument, "the input {name:?} is missing; the model takes {names:?}"),
        };
        let inputs: Vec<_> = self.0.session.program.inputs.iter().map(find).collect::<Result<_>>()?;
        let named = |(name, output): (&str, &Held)| Ok((name.to_owned(), Value::of(output, &self.0.device)?));
        self.output_names().into_iter().zip(&self.0.run_values(&inputs)?).map(named).collect()
    }
}

impl Module for OnnxModel {
    /// The output of a model that takes one tensor and gives one.
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let outputs = self.0.run_values(&[input.clone().into()])?;
        ensure!(outputs.len() == 1, Argument, "the model has {} outputs; use run()", outputs.len());
        outputs[0].tensor(&input.device())
    }

    fn members(&self) -> Members<'_> {
        let weights = self.0.session.program.weights.iter().zip(&self.0.weights);
        weights.fold(Members::new(), |members, (weight, tensor)| match weight.is_parameter {
            true => members.parameter(&weight.name, tensor),
            false => members.buffer(&weight.name, tensor),
        })
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl Value {
    /// The tensor, or an error for any other kind of value.
    pub fn tensor(&self) -> Result<&Tensor> {
        let Self::Tensor(tensor) = self else { bail!(DType, "the value is not a tensor of numbers") };
        Ok(tensor)
    }

    fn held(&self) -> Result<Held> {
        Ok(match self {
            Self::Tensor(tensor) => tensor.clone().into(),
            Self::Strings(shape, strings) => {
                ensure!(
                    shape.numel() == strings.len(),
                    Shape,
                    "{} strings do not have the shape {shape}",
                    strings.len()
                );
                Held::Strings(*shape, strings[..].into())
            }
            Self::Sequence(items) => Held::sequence(items.iter().map(Self::held).collect::<Result<Vec<_>>>()?)?,
            Self::Maps(..) => bail!(DType, "maps cannot be an input"),
            Self::None => Held::Absent,
        })
    }

    fn of(held: &Held, device: &Device) -> Result<Self> {
        Ok(match held {
            Held::Tensor(..) | Held::Host(_) => Self::Tensor(held.tensor(device)?),
            Held::Strings(shape, strings) => Self::Strings(*shape, strings.to_vec()),
            Held::Sequence(items) => {
                Self::Sequence(items.iter().map(|item| Self::of(item, device)).collect::<Result<_>>()?)
            }
            Held::Maps(maps) => Self::Maps(Box::new(Self::of(&maps.0, &maps.1.device())?), maps.1.clone()),
            Held::Absent => Self::None,
        })
    }
}
