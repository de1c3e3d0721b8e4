//! Objects that hold a tensor or another Rust value, and the handlers that give them operators.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::ffi::c_int;
use std::mem::offset_of;
use std::rc::Rc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use phper::sys::{self, zend_object, zval};
use talario::{Scalar, Tensor};
use talario_core::error;

use super::read::read;
use super::register::TENSOR;
use super::{enter, write};
use crate::classes::operators::{self, Operator};
use crate::value::{Input, Reply};

/// The state comes first, since Zend's part ends in a flexible array.
#[repr(C)]
pub(super) struct Object {
    /// Empty only between `unserialize` making the object and filling it.
    pub tensor: OnceCell<Tensor>,
    pub cursor: Cell<usize>,
    pub held: OnceCell<Rc<dyn Any>>,
    zend: std::cell::UnsafeCell<zend_object>,
}

static HANDLERS: AtomicPtr<sys::zend_object_handlers> = AtomicPtr::new(std::ptr::null_mut());

impl Object {
    /// # Safety
    /// The object is live.
    pub unsafe fn is_ours(object: *mut zend_object) -> bool {
        // SAFETY: the same contract.
        unsafe { (*object).handlers == HANDLERS.load(Relaxed) }
    }

    /// # Safety
    /// The object came from [`create`], and is live for `'a`.
    pub unsafe fn of<'a>(object: *mut zend_object) -> &'a Self {
        // SAFETY: the same contract.
        unsafe { &*object.byte_sub(offset_of!(Self, zend)).cast() }
    }
}

pub(super) fn set_up_handlers() {
    let handlers = sys::zend_object_handlers {
        offset: offset_of!(Object, zend) as c_int,
        free_obj: Some(free),
        clone_obj: Some(clone),
        do_operation: Some(operate),
        compare: Some(compare),
        cast_object: Some(cast),
        // SAFETY: the standard handlers are constant.
        ..unsafe { sys::std_object_handlers }
    };
    HANDLERS.store(Box::leak(Box::new(handlers)), Relaxed);
}

pub(super) unsafe extern "C" fn create(class: *mut sys::zend_class_entry) -> *mut zend_object {
    // SAFETY: the classes have no properties, so an `Object` is all the room they need.
    unsafe {
        let object = sys::phper_emalloc(size_of::<Object>()).cast::<Object>();
        (&raw mut (*object).tensor).write(OnceCell::new());
        (&raw mut (*object).cursor).write(Cell::new(0));
        (&raw mut (*object).held).write(OnceCell::new());
        let zend = std::cell::UnsafeCell::raw_get(&raw const (*object).zend);
        sys::zend_object_std_init(zend, class);
        (*zend).handlers = HANDLERS.load(Relaxed);
        zend
    }
}

unsafe extern "C" fn free(object: *mut zend_object) {
    // SAFETY: Zend calls this once, when nothing else uses the object, and frees the memory itself.
    unsafe {
        let own = object.byte_sub(offset_of!(Object, zend)).cast::<Object>();
        drop(((*own).tensor.take(), (*own).held.take()));
        sys::zend_object_std_dtor(object);
    }
}

unsafe extern "C" fn clone(original: *mut zend_object) -> *mut zend_object {
    // SAFETY: both objects are ours and live, and this frame has nothing to drop.
    unsafe {
        let copy = create((*original).ce);
        let (from, to) = (Object::of(original), Object::of(copy));
        to.cursor.set(from.cursor.get());
        from.held.get().map(|held| to.held.get_or_init(|| held.clone()));
        enter(|| {
            if let Some(tensor) = from.tensor.get() {
                _ = to.tensor.set(tensor.copy().map_err(|error| error.in_op("clone"))?);
            }
            Ok(())
        });
        copy
    }
}

unsafe extern "C" fn operate(opcode: u8, result: *mut zval, left: *mut zval, right: *mut zval) -> sys::zend_result {
    let operator = match u32::from(opcode) {
        sys::ZEND_ADD => Operator::Add,
        sys::ZEND_SUB => Operator::Sub,
        sys::ZEND_MUL => Operator::Mul,
        sys::ZEND_DIV => Operator::Div,
        sys::ZEND_POW => Operator::Pow,
        sys::ZEND_MOD => Operator::Remainder,
        sys::ZEND_BW_AND => Operator::And,
        sys::ZEND_BW_OR => Operator::Or,
        sys::ZEND_BW_XOR => Operator::Xor,
        sys::ZEND_BW_NOT => Operator::Not,
        sys::ZEND_SL | sys::ZEND_SR => Operator::Shift,
        _ => return sys::ZEND_RESULT_CODE_FAILURE,
    };
    // SAFETY: `~` has no right operand, and the others have two. The result is the left one in `$a += $b`, and otherwise is
    // uninitialised. This frame has nothing to drop.
    unsafe {
        let Some(operands) = operators::operands(read(&*left), read(right.as_ref().unwrap_or(&*left))) else {
            return sys::ZEND_RESULT_CODE_FAILURE;
        };
        let mut value = zval::default();
        let computed =
            enter(|| write::write(&Reply::Tensor(operator.apply(operands)?), &raw mut value, std::ptr::null_mut()));
        if result != left {
            *result = value;
        } else if computed {
            sys::zval_ptr_dtor(&mut result.replace(value));
        }
    }
    sys::ZEND_RESULT_CODE_SUCCESS
}

/// Without this, any two tensors would be `==`.
unsafe extern "C" fn compare(left: *mut zval, right: *mut zval) -> c_int {
    let is_numeric = |input| matches!(input, Input::Tensor(_) | Input::Scalar(Scalar::Int(_) | Scalar::Float(_)));
    // SAFETY: both values are live, and this frame has nothing to drop.
    unsafe {
        if !is_numeric(read(&*left)) || !is_numeric(read(&*right)) {
            return sys::zend_std_compare_objects(left, right);
        }
        enter(|| {
            Err(error!(
                Argument,
                "tensors cannot be compared with == or <; use eq(), equal() or lt(), or item() for one number"
            )
            .into())
        });
    }
    sys::ZEND_UNCOMPARABLE as c_int
}

/// Without this, `(float) $loss` would be 1.0.
unsafe extern "C" fn cast(object: *mut zend_object, result: *mut zval, to: c_int) -> sys::zend_result {
    // SAFETY: the object is ours and live, the result is uninitialised, and this frame has nothing to drop.
    unsafe {
        let tensor = Object::of(object).tensor.get().filter(|_| (*object).ce == TENSOR.load(Relaxed));
        let (Some(tensor), wanted @ (sys::IS_LONG | sys::IS_DOUBLE)) = (tensor, to as u32) else {
            return sys::zend_std_cast_object_tostring(object, result, to);
        };
        let mut number = Scalar::Int(0);
        enter(|| {
            number = crate::nested::item(tensor)?;
            Ok(())
        });
        write::write_scalar(
            if wanted == sys::IS_LONG { number.to_i64().into() } else { number.to_f64().into() },
            result,
        );
    }
    sys::ZEND_RESULT_CODE_SUCCESS
}
