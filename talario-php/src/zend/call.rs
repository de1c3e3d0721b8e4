//! The one handler behind every method: it checks the arguments against the declaration, and runs the body.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;

use phper::sys::{self, zval};
use talario::{Scalar, Tensor};
use talario_autograd::registry::Value;
use talario_core::{ensure, error};

use super::object::Object;
use super::read::{read, type_of};
use super::register::{RESERVED_SLOT, type_mask};
use super::{
    enter, guarded, talario_caller_is_strict, talario_exception_is_pending, talario_refuse_unknown_names, write,
};
use crate::method::{Method, Type};
use crate::value::{Failure, Fallible, Input, Reply};

/// A call whose arguments have their declared types.
pub struct Call<'a> {
    method: &'a Method,
    arguments: &'a [zval],
    this: Option<&'a Object>,
}

/// A PHP value with a reference that passes to whoever it is returned to.
pub struct Owned(zval);

impl Owned {
    pub(super) fn as_ptr(&self) -> *const zval {
        &raw const self.0
    }
}

pub(super) unsafe extern "C" fn handler(frame: *mut sys::zend_execute_data, result: *mut zval) {
    // SAFETY: Zend passes a frame of one of our functions, with its arguments right after it, and holds them and
    // `$this` until this returns. Nothing here has a destructor.
    unsafe {
        let method = &*(*(*frame).func).internal_function.reserved[RESERVED_SLOT.load(Relaxed)].cast::<Method>();
        let arguments =
            std::slice::from_raw_parts_mut(sys::phper_zend_call_arg(frame, 1), (*frame).This.u2.num_args as usize);
        let this = if method.is_static { std::ptr::null_mut() } else { (*frame).This.value.obj };
        enter(|| {
            if method.is_variadic && guarded(|| talario_refuse_unknown_names(frame))? {
                return Err(Failure::Thrown);
            }
            check(method, arguments)?;
            if method.returns.intersects(Type::TENSOR | Type::HANDLE) {
                crate::worker::expect_within_memory_limit()?;
            }
            let state = (!this.is_null() && Object::is_ours(this)).then(|| Object::of(this));
            let reply = (method.body)(&Call { method, arguments, this: state })?;
            if matches!(reply, Reply::Handle(_)) {
                crate::worker::expect_within_memory_limit()?;
            }
            crate::room::expect_for(&reply)?;
            write::write(&reply, result, this)
        });
    }
}

/// Calls a PHP function by name, and looks at its result. An `exit` or an exception in it goes on unwinding.
pub fn call_function<T, const N: usize>(
    name: &str,
    arguments: [Reply; N],
    look: impl FnOnce(Input<'_>) -> T,
) -> Fallible<T> {
    let (mut callable, mut values, mut value) = (zval::default(), [zval::default(); N], zval::default());
    let (callable, values, result, none) =
        (&raw mut callable, values.as_mut_ptr(), &raw mut value, std::ptr::null_mut());
    // SAFETY: each zval starts undefined, is written at most once and is released once. The result is read only if
    // there is one, while it is held.
    unsafe {
        write::write(&name.to_owned().into(), callable, std::ptr::null_mut())?;
        (0..N).try_for_each(|at| write::write(&arguments[at], values.add(at), std::ptr::null_mut()))?;
        run_php(|| {
            sys::_call_user_function_impl(none, callable, result, N as u32, values, std::ptr::null_mut());
            (0..N).for_each(|at| sys::zval_ptr_dtor(values.add(at)));
            sys::zval_ptr_dtor(callable);
        })?;
        let seen = look(read(&*result));
        guarded(|| sys::zval_ptr_dtor(result))?;
        if talario_exception_is_pending() { Err(Failure::Thrown) } else { Ok(seen) }
    }
}

fn run_php(body: impl FnOnce() + Copy) -> Fallible<()> {
    super::lifecycle::with_hard_timeout(|| guarded(body))
}

fn check(method: &Method, arguments: &mut [zval]) -> Fallible<()> {
    let (given, fixed) = (arguments.len(), method.parameters.len() - usize::from(method.is_variadic));
    if given > fixed && !method.is_variadic || given < fixed && method.parameters[given].default.is_none() {
        let (least, most) = (method.required() as u32, if method.is_variadic { u32::MAX } else { fixed as u32 });
        // SAFETY: it describes the running function.
        guarded(|| unsafe { sys::zend_wrong_parameters_count_error(least, most) })?;
        return Err(Failure::Thrown);
    }
    for (position, argument) in arguments.iter_mut().enumerate() {
        let parameter = &method.parameters[position.min(method.parameters.len() - 1)];
        if !parameter.accepts.intersects(read(argument).kind() | Type::MIXED) {
            coerce(argument, position, parameter.accepts)?;
        }
    }
    Ok(())
}

/// Applies PHP's own conversions to an argument, or throws its TypeError.
#[cold]
fn coerce(argument: *mut zval, position: usize, accepts: Type) -> Fallible<()> {
    // A number that may be a bool must not take any string at all as `true`.
    let mask = type_mask(if accepts.contains(Type::NUMBER) { accepts - Type::BOOL } else { accepts });
    // SAFETY: the argument is the frame's own, and may be replaced.
    let converted = guarded(|| unsafe {
        if accepts.contains(Type::CALLABLE) {
            sys::zend_is_callable(argument, 0, std::ptr::null_mut())
        } else {
            sys::zend_verify_scalar_type_hint(mask, argument, talario_caller_is_strict(), false)
        }
    })?;
    if talario_exception_is_pending() {
        return Err(Failure::Thrown);
    }
    if converted {
        return Ok(());
    }
    let expected = accepts.names().collect::<Vec<_>>().join("|") + "\0";
    let (number, expected): (_, *const u8) = (position as u32 + 1, expected.as_ptr());
    const FORMAT: &CStr = c"must be of type %s, %s given";
    // SAFETY: the format takes two C strings.
    guarded(|| unsafe {
        sys::zend_argument_type_error(number, FORMAT.as_ptr(), expected, sys::zend_zval_type_name(argument))
    })?;
    Err(Failure::Thrown)
}

impl<'a> Call<'a> {
    /// An argument, or its default.
    #[inline]
    pub fn input(&self, position: usize) -> Input<'a> {
        self.arguments.get(position).map(read).unwrap_or_else(|| match self.method.parameters[position].default {
            Some(Value::Scalar(number)) => Input::Scalar(number),
            Some(Value::Text(text)) => Input::Bytes(text.as_bytes()),
            _ => Input::Null,
        })
    }

    /// How many arguments were given.
    pub fn count(&self) -> usize {
        self.arguments.len()
    }

    pub fn flag(&self, position: usize) -> bool {
        matches!(self.input(position), Input::Scalar(Scalar::Bool(true)))
    }

    pub fn int(&self, position: usize) -> Option<i64> {
        if let Input::Scalar(Scalar::Int(number)) = self.input(position) { Some(number) } else { None }
    }

    pub fn bytes(&self, position: usize) -> Option<&'a [u8]> {
        if let Input::Bytes(bytes) = self.input(position) { Some(bytes) } else { None }
    }

    pub fn tensor(&self, position: usize) -> Option<&'a Tensor> {
        if let Input::Tensor(tensor) = self.input(position) { Some(tensor) } else { None }
    }

    /// What a handle holds.
    pub fn held<T: std::any::Any>(&self, position: usize) -> talario::Result<&'a T> {
        self.input(position).held()
    }

    /// The tensor that `$this` holds.
    pub fn this(&self) -> talario::Result<&'a Tensor> {
        self.this
            .and_then(|object| object.tensor.get())
            .ok_or_else(|| error!(Argument, "this tensor was never initialised"))
    }

    /// Gives a tensor to an object that `unserialize` has made.
    pub fn initialise(&self, tensor: Tensor) -> talario::Result<()> {
        ensure!(
            self.this.is_some_and(|object| object.tensor.set(tensor).is_ok()),
            Argument,
            "this tensor is initialised already"
        );
        Ok(())
    }

    /// Where an iterator is.
    pub fn cursor(&self) -> &'a Cell<usize> {
        &self.this.expect("a method of an iterator").cursor
    }

    /// Calls a PHP function by name, with the tensor of `$this` and the first argument. It must not return by reference.
    pub fn delegate(&self, name: &str) -> Fallible<Owned> {
        let (mut callable, mut values, mut value) =
            (zval::default(), [zval::default(), self.arguments[0]], zval::default());
        let (callable, values, result, none) =
            (&raw mut callable, values.as_mut_ptr(), &raw mut value, std::ptr::null_mut());
        let tensor = Reply::Tensor(self.this()?.clone());
        // SAFETY: the name and the tensor are written once and released once. The frame holds the argument, to which
        // Zend adds a reference of its own.
        unsafe {
            write::write(&name.to_owned().into(), callable, std::ptr::null_mut())?;
            write::write(&tensor, values, std::ptr::null_mut())?;
            run_php(|| {
                sys::_call_user_function_impl(none, callable, result, 2, values, std::ptr::null_mut());
                sys::zval_ptr_dtor(values);
                sys::zval_ptr_dtor(callable);
                if talario_exception_is_pending() {
                    sys::zval_ptr_dtor(result);
                }
            })?;
        }
        if talario_exception_is_pending() { Err(Failure::Thrown) } else { Ok(Owned(value)) }
    }

    /// Calls a callable argument with no arguments. An `exit` or an exception in it goes on unwinding.
    pub fn invoke(&self, position: usize) -> Fallible<Owned> {
        let (callable, mut value) = (std::ptr::from_ref(&self.arguments[position]).cast_mut(), zval::default());
        let (result, none) = (&raw mut value, std::ptr::null_mut());
        // SAFETY: the frame holds the callable, and Zend does not write to it. A function that returns by
        // reference gives a reference, which the caller of this method must not see.
        run_php(|| unsafe {
            sys::_call_user_function_impl(none, callable, result, 0, none, std::ptr::null_mut());
            if type_of(&*result) == sys::IS_REFERENCE {
                let mut reference = *result;
                sys::phper_zval_copy(result, &raw const (*reference.value.ref_).val);
                sys::zval_ptr_dtor(&raw mut reference);
            }
            if talario_exception_is_pending() {
                sys::zval_ptr_dtor(result);
            }
        })?;
        if talario_exception_is_pending() { Err(Failure::Thrown) } else { Ok(Owned(value)) }
    }
}
