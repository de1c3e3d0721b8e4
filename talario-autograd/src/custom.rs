//! Gradients that the user defines.

use talario_core::arena::Shared;
use talario_core::profile::Origin;
use talario_core::{Array, DType, Device, Layout, Result, Shape, bail, ensure};

use crate::tape::{Entry, Saved, Sink, applying, is_grad_enabled};
use crate::{Tensor, Tensors};

/// Gives `outputs`, which were computed from `inputs` off the tape, a gradient. `name` is for messages.
///
/// `rule` takes the saved tensors and a gradient for each output, and returns one for each input that has any.
/// An unused output gets a gradient of zeros. For derivatives of higher order, the ops of `rule` are differentiated.
pub fn with_custom_gradient(
    name: &str,
    inputs: &[Tensor],
    outputs: &[Tensor],
    saved: &[Tensor],
    rule: impl Fn(&[Tensor], &[Tensor]) -> Result<Vec<Option<Tensor>>> + 'static,
) -> Result<Tensors> {
    Origin { op: "a custom function", is_gradient: false }.records(|| attach(name, inputs, outputs, saved, rule))
}

/// Where a saved tensor came from, which decides how a second derivative goes through it.
#[derive(Clone, Copy)]
enum Provenance {
    /// An input, a tensor that is on the tape by itself, or one whose dtype has no gradient.
    Known,
    /// The output at this position.
    Output(usize),
    /// It was computed off the tape, perhaps from the inputs.
    Unknown,
}

struct Call {
    name: String,
    inputs: Vec<(Shape, Device)>,
    /// One entry stands for all outputs. Its gradient is theirs, laid end to end in these places.
    places: Vec<Layout>,
    saved: Vec<(Saved, Provenance)>,
}

fn attach(
    name: &str,
    inputs: &[Tensor],
    outputs: &[Tensor],
    saved: &[Tensor],
    rule: impl Fn(&[Tensor], &[Tensor]) -> Result<Vec<Option<Tensor>>> + 'static,
) -> Result<Tensors> {
    let Some(first) = outputs.iter().find(|output| output.dtype().is_float() && is_grad_enabled()) else {
        return Ok(outputs.iter().map(Tensor::detach).collect());
    };
    let (mut places, mut len) = (Vec::new(), 0);
    for output in outputs {
        let (device, own) = (first.device(), output.device());
        ensure!(own == device, Device, "the results are on different devices, {device} and {own}");
        places.push(Layout { offset: len, ..Layout::contiguous(output.shape())? });
        len += output.numel();
    }
    let provenance = |tensor: &Tensor| {
        if !tensor.dtype().is_float() || tensor.requires_grad() || inputs.iter().any(|input| input.is(tensor)) {
            return Provenance::Known;
        }
        outputs.iter().position(|output| output.is(tensor)).map_or(Provenance::Unknown, Provenance::Output)
    };
    let edges: Vec<_> = inputs.iter().map(Tensor::entry).collect();
    let call = Call {
        name: name.into(),
        inputs: inputs.iter().map(|input| (input.shape(), input.device())).collect(),
        places: places.clone(),
        saved: saved.iter().map(|tensor| (Saved::new(tensor), provenance(tensor))).collect(),
    };
    let shape = Layout::contiguous(Shape::new(&[len])?)?.shape;
    let joint = Entry::computed_as(shape, DType::Float32, edges, move |gradient, sink| {
        let gradients = rule(&call.saved_tensors()?, &call.split(gradient)?)?;
        call.give(&gradients, gradient, sink)
    });

    let place_on_tape = |(output, place): (&Tensor, Layout)| {
        // A result that shares an input's storage is copied. The tape would not see that a write to it changes the
        // input.
        let aliased = inputs.iter().any(|input| input.array().shares_storage(&output.array()));
        Ok(output_of(Some(&joint), place, if aliased { output.array().copy()? } else { output.array().clone() }))
    };
    outputs.iter().zip(places).map(place_on_tape).collect()
}

fn output_of(joint: Option<&Shared<Entry>>, place: Layout, array: Array) -> Tensor {
    let entry = joint.filter(|_| array.dtype().is_float()).map(|joint| {
        Entry::computed(&array, [Some(joint.clone())], move |gradient, sink| sink.give_part(0, |_| place, gradient))
    });
    Tensor::on_tape(array, entry)
}

impl Call {
    fn saved_tensors(&self) -> Result<Tensors> {
        let restore = |(at, (saved, provenance)): (usize, &(Saved, Provenance))| {
            match *provenance {
            Provenance::Output(output) if is_grad_enabled() => {
                Ok(output_of(applying().as_ref(), self.places[output], saved.array()?))
            }
            Provenance::Unknown if is_grad_enabled() => Ok(self.refusing(
                saved.array()?,
                None,
                format!(
                    "saved tensor {at} is neither an argument nor a result of forward; return it too, compute it again in backward, or save it as bool if it is a mask"
                ),
            )),
            _ => saved.tensor(),
        }
        };
        self.saved.iter().enumerate().map(restore).collect()
    }

    /// The gradient of each output. In a pass that is recorded they are all on the tape, so what the rule returns is
    /// too, unless it has left the tape.
    fn split(&self, joint: &Tensor) -> Result<Tensors> {
        let mut joint = joint.packed()?;
        if is_grad_enabled() && !joint.requires_grad() {
            joint = joint.into_detached().requires_grad_(true)?.clone();
        }
        Ok(self.places.iter().map(|&place| joint.part(move |_| place)).collect())
    }

    fn give(&self, gradients: &[Option<Tensor>], joint: &Tensor, sink: &mut Sink<'_>) -> Result<()> {
        for (input, (gradient, (shape, device))) in gradients.iter().zip(&self.inputs).enumerate() {
            let Some(gradient) = gradient else { continue };
            sink.give(input, || {
                let (own, home) = (gradient.shape(), gradient.device());
                let fits = Layout::contiguous(*shape)?.broadcast_to(&own).is_ok();
                ensure!(fits, Autograd, "the gradient of an input of shape {shape} has shape {own}");
                ensure!(home == *device, Autograd, "the gradient of an input on {device} is on {home}");
                Ok(match is_grad_enabled() {
                    false => gradient.detach(),
                    true if gradient.requires_grad() => gradient.clone(),
                    true => self.refusing(
                        gradient.float()?.array().clone(),
                        joint.entry(),
                        "its backward returned a gradient that was not computed from the one it was given by ops on the tape".into(),
                    ),
                })
            })?;
        }
        Ok(())
    }

    /// A tensor that may depend on anything that the outputs or `also` do, in a way that is not known.
    fn refusing(&self, array: Array, also: Option<Shared<Entry>>, reason: String) -> Tensor {
        let name = self.name.clone();
        let entry = Entry::computed(&array, [applying(), also], move |_, _| {
            bail!(Autograd, "{name} has no second derivative: {reason}")
        });
        Tensor::on_tape(array, Some(entry))
    }
}
