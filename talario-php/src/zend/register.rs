//! Declaring classes, when the module starts.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use phper::classes::ClassEntry;
use phper::sys::{self, zend_class_entry};

use super::{call, exceptions, forever, object, talario_type};
use crate::method::{Class, DTYPE_CLASS, HANDLE_CLASS, Method, PRECISION_CLASS, ROWS_CLASS, TENSOR_CLASS, Type};

pub(super) static TENSOR: AtomicPtr<zend_class_entry> = AtomicPtr::new(null_mut());
pub(super) static ROWS: AtomicPtr<zend_class_entry> = AtomicPtr::new(null_mut());
pub(super) static HANDLE: AtomicPtr<zend_class_entry> = AtomicPtr::new(null_mut());
pub(super) static DTYPE: AtomicPtr<zend_class_entry> = AtomicPtr::new(null_mut());
pub(super) static PRECISION: AtomicPtr<zend_class_entry> = AtomicPtr::new(null_mut());

/// Which of a function's reserved pointers is ours. It points to the function's [`Method`].
pub(super) static RESERVED_SLOT: AtomicUsize = AtomicUsize::new(0);

pub fn register(classes: Vec<Class>) {
    // SAFETY: modules start on one thread, and the name lives forever.
    let slot = unsafe { super::zend_get_resource_handle(c"talario".as_ptr()) };
    let Ok(slot) = usize::try_from(slot) else {
        phper::warning!("Talario cannot start: other extensions hold all of Zend's reserved slots");
        return;
    };
    RESERVED_SLOT.store(slot, Relaxed);
    DTYPE.store(find_class(DTYPE_CLASS), Relaxed);
    PRECISION.store(find_class(PRECISION_CLASS), Relaxed);
    exceptions::register();
    object::set_up_handlers();
    classes.leak().iter().for_each(|class| register_class(class, slot));
}

fn register_class(class: &'static Class, slot: usize) {
    // No class can be constructed with `new`.
    let constructor = Box::leak(Box::new(Method::new("__construct", Type::empty(), "", |_| Ok(().into()))));
    let methods = || {
        class
            .methods
            .iter()
            .map(|method| (method, sys::ZEND_ACC_PUBLIC))
            .chain([(&*constructor, sys::ZEND_ACC_PRIVATE)])
    };
    let functions =
        methods().map(|(method, visibility)| function_entry(method, visibility)).chain([Default::default()]);
    let entry = new_class(class.name, functions.collect::<Vec<_>>().leak().as_ptr(), null_mut());

    // SAFETY: the class was just registered with a function for each method, and nothing has used it yet.
    unsafe {
        (*entry).ce_flags |= sys::ZEND_ACC_FINAL | sys::ZEND_ACC_NO_DYNAMIC_PROPERTIES;
        for (method, _) in methods() {
            let name = method.name.to_ascii_lowercase();
            let function =
                sys::phper_zend_hash_str_find_ptr(&raw const (*entry).function_table, name.as_ptr().cast(), name.len());
            (*function.cast::<sys::zend_internal_function>()).reserved[slot] =
                std::ptr::from_ref(method).cast_mut().cast();
        }
        if class.name != TENSOR_CLASS {
            (*entry).ce_flags |= sys::ZEND_ACC_NOT_SERIALIZABLE;
        }
        if let Some((_, holder)) = [(TENSOR_CLASS, &TENSOR), (ROWS_CLASS, &ROWS), (HANDLE_CLASS, &HANDLE)]
            .iter()
            .find(|(name, _)| *name == class.name)
        {
            *sys::phper_get_create_object(entry) = Some(object::create);
            holder.store(entry, Relaxed);
        }
    }
    for interface in class.interfaces {
        implement(entry, find_class(interface.split('<').next().unwrap_or(interface)));
    }
}

/// The `MAY_BE_` bits of a type, which leave out its class.
pub(super) fn type_mask(declared: Type) -> u32 {
    let masks = [
        (Type::CALLABLE, sys::MAY_BE_CALLABLE),
        (Type::ARRAY, sys::MAY_BE_ARRAY),
        (Type::STRING, sys::MAY_BE_STRING),
        (Type::INT, sys::MAY_BE_LONG),
        (Type::FLOAT, sys::MAY_BE_DOUBLE),
        (Type::BOOL, sys::MAY_BE_BOOL),
        (Type::NULL, sys::MAY_BE_NULL),
        (Type::MIXED, sys::MAY_BE_ANY),
        (Type::VOID, sys::MAY_BE_VOID),
    ];
    masks.iter().filter(|(member, _)| declared.contains(*member)).map(|(_, mask)| mask).sum()
}

fn function_entry(method: &Method, visibility: u32) -> sys::zend_function_entry {
    let argument = |name, declared: Type, default: Option<String>, is_variadic| sys::zend_internal_arg_info {
        name,
        // SAFETY: the class's name lives forever.
        type_: unsafe {
            talario_type(type_mask(declared), declared.class().map_or(std::ptr::null(), forever), is_variadic)
        },
        default_value: default.as_deref().map_or(std::ptr::null(), forever),
    };
    // The first entry describes the result, and has the number of required arguments in place of a name.
    let result = argument(std::ptr::without_provenance(method.required()), method.returns, None, false);
    let parameters = method.parameters.iter().enumerate().map(|(at, parameter)| {
        let is_variadic = method.is_variadic && at + 1 == method.parameters.len();
        argument(forever(parameter.name), parameter.accepts, parameter.default_text(), is_variadic)
    });
    #[allow(clippy::needless_update, reason = "PHP 8.4 added fields")]
    sys::zend_function_entry {
        fname: forever(method.name),
        handler: Some(call::handler),
        arg_info: std::iter::once(result).chain(parameters).collect::<Vec<_>>().leak().as_ptr(),
        num_args: method.parameters.len() as u32,
        flags: visibility | if method.is_static { sys::ZEND_ACC_STATIC } else { 0 },
        ..Default::default()
    }
}

pub(super) fn find_class(name: &str) -> *mut zend_class_entry {
    ClassEntry::from_globals(name).expect("PHP has its standard classes").as_ptr().cast_mut()
}

/// `functions` is null or lives forever, and `parent` is null or a class.
pub(super) fn new_class(
    name: &str,
    functions: *const sys::zend_function_entry,
    parent: *mut zend_class_entry,
) -> *mut zend_class_entry {
    unsafe extern "C" fn finish(class: *mut zend_class_entry, parent: *mut c_void) -> *mut zend_class_entry {
        // SAFETY: the entry is initialised.
        unsafe { sys::zend_register_internal_class_ex(class, parent.cast()) }
    }
    // SAFETY: the name is copied, and the rest is as this function requires.
    unsafe { sys::phper_init_class_entry_ex(name.as_ptr().cast(), name.len(), functions, Some(finish), parent.cast()) }
}

pub(super) fn new_interface(name: &str) -> *mut zend_class_entry {
    unsafe extern "C" fn finish(class: *mut zend_class_entry, _: *mut c_void) -> *mut zend_class_entry {
        // SAFETY: the entry is initialised.
        unsafe { sys::zend_register_internal_interface(class) }
    }
    // SAFETY: the name is copied.
    unsafe {
        sys::phper_init_class_entry_ex(name.as_ptr().cast(), name.len(), std::ptr::null(), Some(finish), null_mut())
    }
}

pub(super) fn implement(class: *mut zend_class_entry, interface: *mut zend_class_entry) {
    // SAFETY: both are registered, and one interface follows the count.
    unsafe { sys::zend_class_implements(class, 1, interface) };
}
