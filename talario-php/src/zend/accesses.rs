//! Which properties a PHP method uses.

use std::ffi::c_void;

/// A kind, as `accesses.c` lists them, and a name.
type Access = (u8, Vec<u8>);

unsafe extern "C" {
    fn talario_visit_accesses(
        class: *const u8,
        class_length: usize,
        method: *const u8,
        method_length: usize,
        visit: unsafe extern "C" fn(*mut c_void, u8, *const u8, usize),
        data: *mut c_void,
    );
}

/// In the order of the method's code. There are none if it is unknown or native.
pub fn member_accesses(class: &[u8], method: &[u8]) -> Vec<Access> {
    unsafe extern "C" fn push(data: *mut c_void, kind: u8, name: *const u8, length: usize) {
        // SAFETY: `data` is the vector below, and the name is a constant of a live function.
        unsafe { (*data.cast::<Vec<Access>>()).push((kind, std::slice::from_raw_parts(name, length).to_vec())) };
    }
    let (class, method, mut found) = (class.to_ascii_lowercase(), method.to_ascii_lowercase(), Vec::new());
    let data = (&raw mut found).cast();
    // SAFETY: the names and the vector outlive the call, which only reads Zend's tables.
    unsafe { talario_visit_accesses(class.as_ptr(), class.len(), method.as_ptr(), method.len(), push, data) };
    found
}
