//! The classes that PHP sees.

mod custom;
mod engine;
mod files;
mod native;
pub mod operators;
mod ops;
mod progress;
mod protocols;
mod subscripts;
mod tensor;

use crate::method::{Class, ROWS_CLASS, TENSOR_CLASS};

pub fn all() -> Vec<Class> {
    let class = |name, doc, interfaces, methods| Class { name, doc, interfaces, methods };
    vec![
        class(
            TENSOR_CLASS,
            "An n-dimensional array on a device, which can record how it was computed.",
            protocols::INTERFACES,
            ops::methods("Tensor")
                .chain(tensor::methods())
                .chain(protocols::methods())
                .chain(subscripts::methods())
                .collect(),
        ),
        class(ROWS_CLASS, "@internal", &["Iterator<int, \\Talario\\Tensor>"], protocols::iterator_methods()),
        class(
            "Talario\\NN\\Functional",
            "The functions of torch.nn.functional.",
            &[],
            ops::methods("Functional").collect(),
        ),
        class("Talario\\Internal\\Progress", "@internal", &[], progress::methods()),
        class("Talario\\Engine", "Devices, threads, the seed and the grad mode.", &[], engine::methods()),
        class("Talario\\SafeTensorsIO", "Named tensors in safetensors files.", &[], files::safetensors_methods()),
        class(
            "Talario\\Internal\\Native",
            "@internal",
            &[],
            ops::methods("Update").chain(native::methods()).chain(custom::methods()).collect(),
        ),
    ]
}
