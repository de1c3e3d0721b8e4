//! `Talario\Internal\Images`: transforms an image, or a queue of files on worker threads.

use std::cell::RefCell;

use talario::{DType, Result, Tensor};
use talario_core::random::Key;
use talario_core::{bail, error};
use talario_io::image::{Compose, Planes, Prefetcher};

use super::cells::{count, name};
use super::files::path;
use crate::method::{Method, Type};
use crate::settings;
use crate::value::{Outcome, Reply, reply};
use crate::zend::Call;

type Queue = RefCell<Prefetcher>;

pub fn methods() -> Vec<Method> {
    let of_one = |name, doc, image: Type, body: fn(&Call<'_>, Compose, Key) -> Outcome| {
        let run = move |call: &Call<'_>| body(call, Compose::from_json(self::name(call, 1)?)?, key(call, 2));
        let method = Method::new_static(name, Type::TENSOR, doc, run).takes("image", image);
        method.takes("transforms", Type::STRING).takes("seed", Type::INT)
    };
    vec![
        of_one("read", "Transforms a file. The result is on the CPU.", Type::STRING, |call, transforms, key| {
            reply(tensor(&transforms.read(&path(call, "read")?, key)?))
        }),
        of_one("decode", "The same for a file's contents.", Type::STRING, |call, transforms, key| {
            reply(tensor(&transforms.decode(call.bytes(0).unwrap_or_default(), key)?))
        }),
        of_one(
            "apply",
            "The same for uint8 of shape [channels, height, width].",
            Type::TENSOR,
            |call, transforms, key| reply(apply(call, &transforms, key)),
        ),
        Method::new_static("queue", Type::HANDLE, "An empty queue. Its threads end when it is freed.", |call| {
            Ok(Reply::handle(Queue::new(Prefetcher::new(Compose::from_json(name(call, 0)?)?, count(call, 1)))))
        })
        .takes("transforms", Type::STRING)
        .takes("threads", Type::INT),
        Method::new_static("push", Type::VOID, "Starts on a file.", |call| {
            let file = path(call, "read")?;
            let file =
                std::path::absolute(&file).map_err(|cause| error!(File, "cannot read {}: {cause}", file.display()))?;
            call.held::<Queue>(1)?.borrow_mut().push(file, key(call, 2));
            Ok(Reply::Null)
        })
        .takes("path", Type::STRING)
        .takes("queue", Type::HANDLE)
        .takes("seed", Type::INT),
        Method::new_static("take", Type::TENSOR, "The next images, as [count, channels, height, width].", |call| {
            let device = settings::device(call.bytes(2))?;
            reply(call.held::<Queue>(0)?.borrow_mut().take(count(call, 1), &device).map(Tensor::new))
        })
        .takes("queue", Type::HANDLE)
        .takes("count", Type::INT)
        .may_take("device", Type::STRING),
    ]
}

fn key(call: &Call<'_>, position: usize) -> Key {
    Key::fixed(call.int(position).unwrap_or_default() as u64)
}

fn apply(call: &Call<'_>, transforms: &Compose, key: Key) -> Result<Tensor> {
    let Some(image) = call.tensor(0) else { bail!(Argument, "an image is a tensor") };
    let (dtype, shape) = (image.dtype(), image.shape());
    let (DType::UInt8, &([_, height, width] | [height, width]), false) = (dtype, &shape[..], shape.contains(&0)) else {
        bail!(Argument, "an image is uint8 of shape [channels, height, width], not {dtype} of shape {shape}");
    };
    tensor(&transforms.apply(&image.to_bytes()?, [height as u32, width as u32], key)?)
}

fn tensor(planes: &Planes) -> Result<Tensor> {
    planes.to_array(&talario::device("cpu")?).map(Tensor::new)
}
