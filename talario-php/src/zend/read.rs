//! Looking at PHP values. Nothing here allocates or runs PHP code.

use std::sync::atomic::Ordering::Relaxed;

use phper::sys::{self, zval};
use talario::Scalar;

use super::object::Object;
use super::register::{DTYPE, HANDLE, PRECISION, TENSOR};
use crate::value::Input;

#[inline]
pub(super) fn type_of(value: &zval) -> u32 {
    // SAFETY: every zval has a type byte.
    unsafe { value.u1.v.type_.into() }
}

/// # Safety
/// The string is live and unchanged for `'a`.
unsafe fn bytes<'a>(string: *const sys::zend_string) -> &'a [u8] {
    // SAFETY: a string has `len` bytes at `val`.
    unsafe { std::slice::from_raw_parts((&raw const (*string).val).cast(), (*string).len) }
}

/// The value stays as it is while it is borrowed, because no PHP code runs then.
#[inline(always)]
pub(super) fn read(value: &zval) -> Input<'_> {
    // SAFETY: each arm reads the member that the type selects.
    unsafe {
        // A reference never holds another.
        let value = if type_of(value) == sys::IS_REFERENCE { &(*value.value.ref_).val } else { value };
        match type_of(value) {
            sys::IS_NULL => Input::Null,
            sys::IS_FALSE => Input::Scalar(Scalar::Bool(false)),
            sys::IS_TRUE => Input::Scalar(Scalar::Bool(true)),
            sys::IS_LONG => Input::Scalar(Scalar::Int(value.value.lval)),
            sys::IS_DOUBLE => Input::Scalar(Scalar::Float(value.value.dval)),
            sys::IS_STRING => Input::Bytes(bytes(value.value.str_)),
            sys::IS_ARRAY => Input::Array(PhpArray(&*value.value.arr)),
            sys::IS_OBJECT if (*value.value.obj).ce == TENSOR.load(Relaxed) => {
                Object::of(value.value.obj).tensor.get().map_or(Input::Other, Input::Tensor)
            }
            sys::IS_OBJECT => read_object(value.value.obj),
            _ => Input::Other,
        }
    }
}

/// An object that is not a tensor.
///
/// # Safety
/// The object is live for `'a`.
unsafe fn read_object<'a>(object: *mut sys::zend_object) -> Input<'a> {
    // SAFETY: the class tells the object's layout. A backed enum's properties are its name and its value.
    unsafe {
        if (*object).ce == HANDLE.load(Relaxed) {
            return Object::of(object).held.get().map_or(Input::Other, |held| Input::Handle(&**held));
        }
        let case = || bytes((*(&raw const (*object).properties_table).cast::<zval>().add(1)).value.str_);
        if (*object).ce == DTYPE.load(Relaxed) {
            return crate::dtype_named(case()).map_or(Input::Other, Input::DType);
        }
        if (*object).ce == PRECISION.load(Relaxed) {
            let known = crate::PRECISIONS.iter().find(|(.., value)| value.as_bytes() == case());
            return known.map_or(Input::Other, |&(precision, ..)| Input::Precision(precision));
        }
    }
    Input::Other
}

#[derive(Clone, Copy)]
pub struct PhpArray<'a>(&'a sys::zend_array);

impl<'a> PhpArray<'a> {
    pub fn count(self) -> usize {
        self.0.nNumOfElements as usize
    }

    /// The values in order, each with its key if that is a string.
    pub fn entries(self) -> impl Iterator<Item = (Option<&'a [u8]>, Input<'a>)> {
        self.keyed().map(|(key, value)| (key.ok(), value))
    }

    /// The values in order, each with its key: a string, or else an integer.
    pub fn keyed(self) -> impl Iterator<Item = (Result<&'a [u8], i64>, Input<'a>)> {
        self.slots().map(|(key, value)| (key, read(value)))
    }

    fn slots(self) -> impl Iterator<Item = (Result<&'a [u8], i64>, &'a zval)> {
        (0..self.0.nNumUsed as usize).filter_map(move |slot| {
            // SAFETY: the first `nNumUsed` slots are initialised: values if the array is packed, else buckets.
            let (key, index, value) = unsafe {
                if self.0.u.flags & sys::HASH_FLAG_PACKED != 0 {
                    (None, slot as i64, &*self.0.__bindgen_anon_1.arPacked.add(slot))
                } else {
                    let bucket = &*self.0.__bindgen_anon_1.arData.add(slot);
                    (Some(bucket.key), bucket.h as i64, &bucket.val)
                }
            };
            // SAFETY: a slot that is in use owns its key.
            (type_of(value) != sys::IS_UNDEF)
                .then(|| (key.filter(|key| !key.is_null()).map(|key| unsafe { bytes(key) }).ok_or(index), value))
        })
    }

    pub fn get(self, key: &str) -> Input<'a> {
        self.slots().find(|(own, _)| *own == Ok(key.as_bytes())).map_or(Input::Null, |(_, value)| read(value))
    }
}
