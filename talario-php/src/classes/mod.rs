//! The classes that PHP sees.

mod atomic;
mod audio;
mod autograd;
pub mod callbacks;
mod cells;
mod decoding;
mod devices;
mod digest;
mod distributed;
mod encodings;
mod engine;
mod files;
mod frames;
mod geometry;
mod gguf;
mod grammars;
mod hub;
mod images;
mod modules;
mod onnx;
pub mod operators;
mod ops;
mod optimizers;
mod pretrained;
mod profile;
pub mod progress;
mod protocols;
mod quantized;
mod regression_metrics;
mod scores;
mod splits;
mod statistics;
mod storage;
mod subscripts;
mod tables;
mod tensor;
mod trees;

use crate::method::{Class, HANDLE_CLASS, Method, ROWS_CLASS, TENSOR_CLASS};
use crate::stubs;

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
        class(HANDLE_CLASS, "@internal", &[], Vec::new()),
        class("Talario\\Internal\\Tables", "@internal", &[], tables::methods()),
        class("Talario\\Internal\\Frames", "@internal", &[], frames::methods()),
        class("Talario\\Internal\\Statistics", "@internal", &[], statistics::methods()),
        class("Talario\\Internal\\Encodings", "@internal", &[], encodings::methods()),
        class("Talario\\Internal\\Digest", "@internal", &[], digest::methods()),
        class("Talario\\Internal\\Geometry", "@internal", &[], geometry::methods()),
        class("Talario\\Internal\\Trees", "@internal", &[], trees::methods()),
        class("Talario\\Internal\\RegressionMetrics", "@internal", &[], regression_metrics::methods()),
        class("Talario\\Internal\\Scores", "@internal", &[], scores::methods()),
        class("Talario\\Internal\\Splits", "@internal", &[], splits::methods()),
        class("Talario\\Internal\\Published", "@internal", &[], pretrained::methods()),
        class("Talario\\Internal\\Quantized", "@internal", &[], quantized::methods()),
        class("Talario\\Internal\\GgufFile", "@internal", &[], gguf::methods()),
        class("Talario\\Internal\\Onnx", "@internal", &[], onnx::methods()),
        class("Talario\\Internal\\Grammars", "@internal", &[], grammars::methods()),
        class("Talario\\Internal\\Audio", "@internal", &[], audio::methods()),
        class("Talario\\Internal\\Images", "@internal", &[], images::methods()),
        class("Talario\\Internal\\Collectives", "@internal", &[], distributed::collectives()),
        class("Talario\\Internal\\ShardSums", "@internal", &[], distributed::shard_sums()),
        class("Talario\\Engine", "Devices, threads, the seed and the grad mode.", &[], engine::methods()),
        class("Talario\\SafeTensorsIO", "Named tensors in safetensors files.", &[], files::safetensors_methods()),
        class("Talario\\Internal\\Native", "@internal", &[], native_methods()),
    ]
}

/// What the Composer package needs of the engine, and users do not.
fn native_methods() -> Vec<Method> {
    ops::methods("Update")
        .chain(optimizers::methods())
        .chain(devices::methods())
        .chain(decoding::methods())
        .chain(storage::methods())
        .chain(files::internal_methods())
        .chain(autograd::methods())
        .chain(atomic::methods())
        .chain(hub::methods())
        .chain(modules::methods())
        .chain([profile::method(), stubs::method()])
        .collect()
}
