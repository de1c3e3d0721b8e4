//! `Talario\Internal\Audio`: reads recordings a piece at a time.

use std::cell::RefCell;

use talario::Tensor;
use talario_io::audio::Recording;

use super::cells::count;
use super::files::path;
use crate::method::{Method, Type};
use crate::value::{Outcome, Reply, reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static("open", Type::HANDLE, "A recording, to be read as one channel at this sample rate.", open)
            .takes("source", Type::STRING)
            .takes("isPath", Type::BOOL)
            .takes("rate", Type::INT),
        Method::new_static("read", Type::TENSOR, "The next samples, on the CPU. There are fewer at the end.", read)
            .takes("recording", Type::HANDLE)
            .takes("count", Type::INT),
    ]
}

fn open(call: &Call<'_>) -> Outcome {
    let rate = u32::try_from(count(call, 2)).unwrap_or(u32::MAX);
    let recording = match call.flag(1) {
        true => Recording::open(&path(call, "read")?, rate)?,
        false => Recording::from_bytes(call.bytes(0).unwrap_or_default(), rate)?,
    };
    Ok(Reply::handle(RefCell::new(recording)))
}

fn read(call: &Call<'_>) -> Outcome {
    let samples = call.held::<RefCell<Recording>>(0)?.borrow_mut().read(count(call, 1))?;
    reply(Tensor::from_slice(&samples, [samples.len()], &talario::device("cpu")?))
}
