//! `Talario\Internal\Native`: what the Composer package needs and users do not.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;

use talario::Device;
use talario_core::error;

use crate::method::{Method, Outcome, Reply, Type, reply};
use crate::zend::{self, Call};
use crate::{settings, stubs};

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

fn read_idx(call: &Call<'_>) -> Outcome {
    let bytes = call.bytes(0).unwrap_or_default();
    let refuse = |cause| error!(File, "cannot read {}: {cause}", String::from_utf8_lossy(bytes));
    if !zend::may_open(&CString::new(bytes).map_err(|_| refuse("the path has a NUL byte"))?)? {
        return Err(refuse("it is outside open_basedir, or its path is too long").into());
    }
    reply(talario::read_idx(OsStr::from_bytes(bytes), &settings::device(None)?))
}
