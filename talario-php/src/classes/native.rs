//! `Talario\Internal\Native`: what the Composer package needs and users do not.

use talario::Device;

use super::files::read_idx;
use crate::method::{Method, Reply, Type, reply};
use crate::stubs;

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static("flush", Type::VOID, "Starts all recorded work.", |_| {
            reply(talario::for_each_open_device(Device::flush))
        }),
        Method::new_static("readIdx", Type::TENSOR, "Reads an IDX file onto the default device.", read_idx)
            .takes("path", Type::STRING),
        Method::new_static(
            "relocate",
            Type::VOID,
            "Converts a leaf and its gradient in place, as to() would.",
            |call| {
                let convert = |tensor: &_| super::tensor::convert(tensor, call, 1);
                reply(call.tensor(0).map_or(Ok(()), |tensor| tensor.relocate(convert)))
            },
        )
        .takes("tensor", Type::TENSOR)
        .may_take("device", Type::DTYPE | Type::STRING)
        .may_take("dtype", Type::DTYPE),
        Method::new_static(
            "whyNoGpu",
            Type::STRING | Type::NULL,
            "Why 'auto' means the CPU on the command line, if it does.",
            |_| Ok(talario::auto_fallback_reason().map_or(Reply::Null, Reply::from)),
        ),
        Method::new_static("stubs", Type::STRING, "PHP declarations of the extension's classes.", |_| {
            Ok(stubs::render(&super::all()).into())
        }),
    ]
}
