//! Tessero's C interface.

use std::ffi::{c_char, c_int};

use talario_core::{Result, bail};

use crate::{Blas, Description, Gemm, Library};

#[cfg(not(target_os = "macos"))]
pub(crate) const FILES: &[&str] = &["libtessero.so.2", "libtessero.so"];
#[cfg(target_os = "macos")]
pub(crate) const FILES: &[&str] =
    &["libtessero.dylib", "/opt/homebrew/lib/libtessero.dylib", "/usr/local/lib/libtessero.dylib"];

const ABI: c_int = 2;
const FLOAT32: c_int = 1;

type GemmFn = unsafe extern "C" fn(
    c_int,
    c_int,
    c_int,
    i64,
    i64,
    i64,
    f64,
    *const f32,
    i64,
    *const f32,
    i64,
    f64,
    *mut f32,
    i64,
) -> c_int;
type AxpyFn = unsafe extern "C" fn(c_int, i64, f64, *const f32, i64, *mut f32, i64) -> c_int;

struct Tessero {
    description: Description,
    gemm: GemmFn,
    axpy: AxpyFn,
}

pub(crate) fn bind(library: Library) -> Result<Box<dyn Blas>> {
    // SAFETY: the first two signatures are those of every ABI, and the rest are those of the one that is checked for.
    unsafe {
        let version = library.text("tsr_version")?;
        match library.function::<unsafe extern "C" fn() -> c_int>("tsr_abi_version").map(|abi| abi()) {
            Ok(ABI) => {}
            Ok(abi) => bail!(Device, "Tessero {version} has ABI {abi}, and Talario needs ABI {ABI}"),
            // Early builds do not state it.
            Err(_) if version.split('.').take(2).eq(["0", "2"]) => {}
            Err(_) => {
                bail!(Device, "Tessero {version} does not state its ABI, and Talario needs ABI {ABI}, that of 0.2")
            }
        }
        let (gemm, axpy) = (library.function("tsr_gemm")?, library.function("tsr_axpy")?);
        let feature = library.function::<unsafe extern "C" fn(*const c_char) -> c_int>("tsr_feature");
        let selfcheck = library.function::<unsafe extern "C" fn() -> c_int>("tsr_selfcheck");
        // The feature flag is only a claim, and the self-check tests this build on this processor. The check needs the
        // usual floating-point mode, so it is called here and not from a kernel.
        let canonical = feature.is_ok_and(|feature| feature(c"gemm_canonical".as_ptr()) == 1)
            && selfcheck.is_ok_and(|selfcheck| selfcheck() == 0);
        // Its own threads would not flush subnormals, so the work is shared among Talario's.
        if let Ok(set_threads) = library.function::<unsafe extern "C" fn(c_int)>("tsr_set_threads") {
            set_threads(1);
        }
        let description = Description { name: format!("Tessero {version}"), canonical, callers: usize::MAX };
        Ok(Box::new(Tessero { description, gemm, axpy }))
    }
}

fn check(function: &str, status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        -1 => bail!(Device, "Tessero's {function} refused an argument"),
        -3 => bail!(Memory, "Tessero's {function} ran out of memory"),
        -4 => bail!(Device, "Tessero's {function} does not support float32"),
        _ => bail!(Device, "Tessero's {function} failed with status {status}"),
    }
}

impl Blas for Tessero {
    fn description(&self) -> &Description {
        &self.description
    }

    unsafe fn gemm(&self, Gemm { sizes: [m, n, k], a, b, c, c_leading }: Gemm) -> Result<()> {
        let [m, n, k, lda, ldb, ldc] = [m, n, k, a.leading, b.leading, c_leading].map(|size| size as i64);
        let [transa, transb] = [a.transposed, b.transposed].map(c_int::from);
        // SAFETY: the caller vouches for the matrices.
        let status =
            unsafe { (self.gemm)(FLOAT32, transa, transb, m, n, k, 1.0, a.start, lda, b.start, ldb, 0.0, c, ldc) };
        check("tsr_gemm", status)
    }

    fn axpy(&self, alpha: f32, x: &[f32], y: &mut [f32]) -> Result<()> {
        assert_eq!(x.len(), y.len());
        // SAFETY: both slices have that many elements.
        check("tsr_axpy", unsafe {
            (self.axpy)(FLOAT32, x.len() as i64, alpha.into(), x.as_ptr(), 1, y.as_mut_ptr(), 1)
        })
    }
}
