//! Gradients that the user defines.

use talario_core::kernel::fill;
use talario_core::profile::Origin;
use talario_core::{DType, Layout, Result, Scalar, Shape, ensure};

use crate::tape::{Entry, Saved, no_grad};
use crate::{Tensor, Tensors};

/// Gives `outputs`, which were computed from `inputs` off the tape, a gradient.
///
/// `rule` takes the saved tensors and a gradient for each output, and returns one for each input that has any.
/// An unused output gets a gradient of zeros.
pub fn with_custom_gradient(
    inputs: &[Tensor],
    outputs: &[Tensor],
    saved: &[Tensor],
    rule: impl Fn(&[Tensor], &[Tensor]) -> Result<Vec<Option<Tensor>>> + 'static,
) -> Result<Tensors> {
    Origin { op: "a custom function", is_gradient: false }.records(|| attach(inputs, outputs, saved, rule))
}

fn attach(
    inputs: &[Tensor],
    outputs: &[Tensor],
    saved: &[Tensor],
    rule: impl Fn(&[Tensor], &[Tensor]) -> Result<Vec<Option<Tensor>>> + 'static,
) -> Result<Tensors> {
    let Some(first) = outputs.iter().find(|output| output.dtype().is_float()) else {
        return Ok(outputs.iter().map(Tensor::detach).collect());
    };
    // One entry stands for all outputs. Its gradient is theirs, laid end to end.
    let (mut places, mut len) = (Vec::new(), 0);
    for output in outputs {
        let (device, own) = (first.device(), output.device());
        ensure!(own == device, Device, "the results are on different devices, {device} and {own}");
        places.push(Layout { offset: len, ..Layout::contiguous(output.shape())? });
        len += output.numel();
    }
    let joint = fill(Shape::new(&[len])?, Scalar::Int(0), DType::Float32, &first.device())?;

    let edges: Vec<_> = inputs.iter().map(Tensor::entry).collect();
    let expected: Vec<_> = inputs.iter().map(|input| (input.shape(), input.device())).collect();
    let (saved, layouts): (Vec<_>, _) =
        (saved.iter().map(|tensor| Saved::new(&tensor.array())).collect(), places.clone());
    let entry = Entry::computed(&joint, edges, move |gradient, sink| {
        let saved: Result<Tensors> = saved.iter().map(|saved| Ok(Tensor::new(saved.array()?.clone()))).collect();
        let gradient = if gradient.layout().offset == 0 { gradient.contiguous()? } else { gradient.copy()? };
        let given: Tensors = layouts.iter().map(|&place| Tensor::new(gradient.view(place))).collect();
        let gradients = no_grad(|| rule(&saved?, &given))?;
        for (input, (gradient, (shape, device))) in gradients.iter().zip(&expected).enumerate() {
            let Some(gradient) = gradient else { continue };
            sink.give(input, || {
                let (own, fits) =
                    (gradient.shape(), Layout::contiguous(*shape)?.broadcast_to(&gradient.shape()).is_ok());
                ensure!(fits, Autograd, "the gradient of an input of shape {shape} has shape {own}");
                ensure!(
                    gradient.device() == *device,
                    Autograd,
                    "the gradient of an input on {device} is on {}",
                    gradient.device()
                );
                Ok(gradient.array().clone())
            })?;
        }
        Ok(())
    });
    let joint = Tensor::new(joint);
    joint.inner().entry.replace(Some(entry));

    let place_on_tape = |(output, place): (&Tensor, Layout)| {
        // A result that shares an input's storage is copied. The tape would not see that a write to it changes the
        // input.
        let aliased = inputs.iter().any(|input| input.array().shares_storage(&output.array()));
        let array = if aliased { output.array().copy()? } else { output.array().clone() };
        Ok(Tensor::with_gradient(array, [Some(&joint)], move |gradient, sink| sink.give_part(0, |_| place, gradient)))
    };
    outputs.iter().zip(places).map(place_on_tape).collect()
}
