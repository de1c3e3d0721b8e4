//! Making PHP values.

use std::ffi::CString;
use std::sync::atomic::Ordering::Relaxed;

use phper::sys::{self, zval};
use talario::{DType, Scalar, Tensor};

use super::guarded;
use super::object::{self, Object};
use super::register::{DTYPE, HANDLE, PRECISION, ROWS, TENSOR};
use crate::nested::Elements;
use crate::value::{Fallible, Reply};

/// # Safety
/// `target` holds nothing that needs releasing, and `this` is the object that [`Reply::This`] means.
pub(super) unsafe fn write(reply: &Reply, target: *mut zval, this: *mut sys::zend_object) -> Fallible<()> {
    // SAFETY: the same contract.
    guarded(|| unsafe { write_unguarded(reply, target, this) })
}

unsafe fn write_unguarded(reply: &Reply, target: *mut zval, this: *mut sys::zend_object) {
    // SAFETY: each arm overwrites the target with a value that it owns a reference to.
    unsafe {
        match reply {
            Reply::Null => sys::phper_zval_null(target),
            Reply::This => share(this, target),
            Reply::Scalar(number) => write_scalar(*number, target),
            Reply::Bytes(bytes) => sys::phper_zval_stringl(target, bytes.as_ptr().cast(), bytes.len()),
            Reply::DType(dtype) => share(sys::zend_enum_get_case_cstr(DTYPE.load(Relaxed), case(*dtype)), target),
            Reply::Precision(precision) => {
                let (_, name, _) = crate::PRECISIONS[usize::from(*precision == crate::PRECISIONS[1].0)];
                share(sys::zend_enum_get_case_cstr(PRECISION.load(Relaxed), name.as_ptr()), target);
            }
            Reply::Shape(shape) => {
                write_list(shape.len(), target, |dim, item| write_scalar(Scalar::Int(shape[dim] as i64), item))
            }
            Reply::Tensor(tensor) => write_holder(TENSOR.load(Relaxed), tensor, target),
            Reply::Rows(tensor) => write_holder(ROWS.load(Relaxed), tensor, target),
            Reply::Tensors(tensors) => {
                write_list(tensors.len(), target, |at, item| write_holder(TENSOR.load(Relaxed), &tensors[at], item))
            }
            Reply::Nested(shape, elements) => write_nested(shape, elements, 0, target),
            Reply::List(items) => write_list(items.len(), target, |at, item| write_unguarded(&items[at], item, this)),
            Reply::Map(entries) => write_map(entries, target, this),
            Reply::Entries(entries) => write_map(entries, target, this),
            Reply::Handle(held) => {
                let object = object::create(HANDLE.load(Relaxed));
                Object::of(object).held.get_or_init(|| held.clone());
                sys::phper_zval_obj(target, object);
            }
            Reply::Php(value) => sys::phper_zval_copy_value(target, value.as_ptr()),
        }
    }
}

fn case(dtype: DType) -> *const std::ffi::c_char {
    static NAMES: std::sync::LazyLock<Vec<CString>> = std::sync::LazyLock::new(|| {
        DType::ALL.iter().map(|&dtype| CString::new(crate::case_name(dtype)).unwrap_or_default()).collect()
    });
    NAMES[DType::ALL.iter().position(|&known| known == dtype).unwrap_or(0)].as_ptr()
}

unsafe fn write_holder(class: *mut sys::zend_class_entry, tensor: &Tensor, target: *mut zval) {
    // SAFETY: the class is one whose objects hold a tensor, and the target takes the new object.
    unsafe {
        let object = object::create(class);
        Object::of(object).tensor.get_or_init(|| tensor.clone());
        sys::phper_zval_obj(target, object);
    }
}

unsafe fn share(object: *mut sys::zend_object, target: *mut zval) {
    // SAFETY: the object is live, and the target takes the new reference.
    unsafe {
        (*object).gc.refcount += 1;
        sys::phper_zval_obj(target, object);
    }
}

pub(super) unsafe fn write_scalar(number: Scalar, target: *mut zval) {
    // SAFETY: the target is writable.
    unsafe {
        match number {
            Scalar::Bool(true) => sys::phper_zval_true(target),
            Scalar::Bool(false) => sys::phper_zval_false(target),
            Scalar::Int(value) => sys::phper_zval_long(target, value),
            _ => sys::phper_zval_double(target, number.to_f64()),
        }
    }
}

unsafe fn write_list(len: usize, target: *mut zval, write_item: impl Fn(usize, *mut zval)) {
    // SAFETY: the array is new, and takes over each item.
    unsafe {
        let array = sys::phper_zend_new_array(len as u32);
        sys::phper_zval_arr(target, array);
        for at in 0..len {
            let mut item = zval::default();
            write_item(at, &raw mut item);
            sys::zend_hash_next_index_insert_new(array, &raw mut item);
        }
    }
}

unsafe fn write_map(entries: &[(impl AsRef<str>, Reply)], target: *mut zval, this: *mut sys::zend_object) {
    // SAFETY: the array is new, copies each key and takes over each value.
    unsafe {
        sys::phper_array_init(target);
        for (key, reply) in entries {
            // Zend looks for a number up to a closing NUL, which a Rust string lacks.
            let (key, mut terminated, mut value) = (key.as_ref(), zval::default(), zval::default());
            sys::phper_zval_stringl(&raw mut terminated, key.as_ptr().cast(), key.len());
            write_unguarded(reply, &raw mut value, this);
            let text = (&raw const (*terminated.value.str_).val).cast();
            sys::phper_zend_symtable_str_update((*target).value.arr, text, key.len(), &raw mut value);
            sys::zval_ptr_dtor(&raw mut terminated);
        }
    }
}

/// Writes sub-array number `index` of those that have this shape.
unsafe fn write_nested(shape: &[usize], elements: &Elements, index: usize, target: *mut zval) {
    // SAFETY: the target is writable.
    unsafe {
        match shape.split_first() {
            Some((&len, rest)) => {
                write_list(len, target, |at, item| write_nested(rest, elements, index * len + at, item))
            }
            None => write_scalar(elements.get(index), target),
        }
    }
}
