//! GEMM and AXPY through outside libraries: the system's OpenBLAS, and a double of Tessero that is compiled here.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::process::Command;

use talario::nn::Functional as F;
use talario::optim::{Optimizer, Sgd};
use talario::{Device, ErrorKind, Result, Tensor};
use talario_cpu::{Cpu, InstructionSet};
use tempfile::TempDir;

/// A build of `double.c`. Each has its own path, and so its own counters.
struct Double {
    path: String,
    _folder: TempDir,
}

impl Double {
    fn build(definitions: &[&str]) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let path = format!("{}/libtessero.so.2", folder.path().display());
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-O2", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror", "-o", &path]);
        cc.args(definitions.iter().map(|definition| format!("-D{definition}")));
        assert!(cc.args(["tests/blas/double.c", "-lm"]).status().unwrap().success());
        Self { path, _folder: folder }
    }

    /// Whether GEMM and AXPY have been called since this was last asked.
    fn was_called(&self) -> [bool; 2] {
        // SAFETY: the library is the double, and this is its function's signature.
        unsafe {
            let library = libloading::Library::new(&self.path).unwrap();
            let take_calls = library.get::<unsafe extern "C" fn(c_int) -> c_int>(b"take_calls").unwrap();
            [0, 1].map(|function| take_calls(function) > 0)
        }
    }
}

fn cpu(blas: &str) -> Result<Device> {
    // An odd number, so that the threads' shares straddle matrices.
    talario::set_threads(3)?;
    Cpu::with_blas(InstructionSet::best(), blas).map(Device::new)
}

/// Where a case's work is meant to go.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    Builtin,
    Gemm,
    Axpy,
    FusedAxpy,
    UnfusedAxpy,
}

type Random<'a> = &'a dyn Fn(&[usize]) -> Result<Tensor>;
type Case = (&'static str, Route, fn(Random<'_>) -> Result<Tensor>);

const CASES: &[Case] = &[
    ("plain", Route::Gemm, |x| x(&[5, 7])?.matmul(&x(&[7, 3])?)),
    ("both transposed", Route::Gemm, |x| x(&[7, 5])?.t()?.matmul(&x(&[3, 7])?.t()?)),
    ("a row times a column", Route::Gemm, |x| x(&[1, 9])?.matmul(&x(&[9, 1])?)),
    ("two vectors, which are a reduction", Route::Builtin, |x| x(&[9])?.matmul(&x(&[9])?)),
    ("outer product", Route::Gemm, |x| x(&[4, 1])?.matmul(&x(&[1, 6])?)),
    ("gaps between rows", Route::Gemm, |x| x(&[5, 2, 7])?.transpose(0, 1)?.matmul(&x(&[2, 7, 3])?)),
    ("broadcast batch", Route::Gemm, |x| x(&[2, 1, 70, 60])?.matmul(&x(&[4, 60, 90])?)),
    ("chunks of k", Route::Gemm, |x| x(&[2, 3000, 20])?.transpose(1, 2)?.matmul(&x(&[2, 3000, 25])?)),
    ("chains of k", Route::Gemm, |x| F::linear_with(&x(&[220, 2100])?, &x(&[300, 2100])?, Some(&x(&[300])?))),
    ("bias and relu", Route::Gemm, |x| F::linear_with(&x(&[200, 150])?, &x(&[110, 150])?, Some(&x(&[110])?))?.relu()),
    ("subnormals", Route::Gemm, |x| x(&[200, 150])?.mul(1e-19)?.matmul(&x(&[150, 110])?.mul(1e-19)?)),
    ("expanded", Route::Builtin, |x| x(&[1, 7])?.expand([5, 7])?.matmul(&x(&[7, 3])?)),
    ("no unit stride", Route::Builtin, |x| x(&[5, 7, 2])?.permute([2, 0, 1])?.matmul(&x(&[2, 7, 3])?)),
    ("convolution", Route::Builtin, |x| F::conv2d(&x(&[1, 2, 5, 5])?, &x(&[3, 2, 3, 3])?)),
    ("sum", Route::Axpy, |x| x(&[400, 500])?.add(&x(&[400, 500])?)),
    ("difference", Route::Axpy, |x| x(&[37])?.sub(&x(&[37])?)),
    ("scaled difference", Route::UnfusedAxpy, |x| x(&[37])?.sub_with(&x(&[37])?, 0.3)),
    ("zero times NaN", Route::Builtin, |x| x(&[37])?.add_with(&x(&[37])?.log()?, 0.0)),
    ("broadcast sum", Route::Builtin, |x| x(&[3, 37])?.add(&x(&[37])?)),
    ("descent", Route::FusedAxpy, |x| {
        let weight = x(&[37])?;
        weight.requires_grad_(true)?.mul(&x(&[37])?)?.sum()?.backward()?;
        Sgd::new([weight.clone()], 0.3)?.step()?;
        Ok(weight)
    }),
];

/// A case's result on a device, from operands that are the same everywhere.
fn run((_, _, case): &Case, device: &Device) -> Result<Vec<f32>> {
    let builtin = cpu("builtin")?;
    talario::manual_seed(1);
    case(&|shape| Tensor::randn(shape, &builtin)?.to_device(device))?.to_vec()
}

#[test]
fn a_canonical_tessero_gets_the_calls_and_keeps_every_bit() -> Result<()> {
    for (definitions, scaled) in [(&[][..], Route::FusedAxpy), (&["UNFUSED"], Route::UnfusedAxpy)] {
        let double = Double::build(definitions);
        let (device, builtin) = (cpu(&double.path)?, cpu("builtin")?);
        assert!(device.info().exact && device.info().name.ends_with(", Tessero 0.2.0)"), "{:?}", device.info());
        double.was_called();
        for case @ (name, route, _) in CASES {
            let bits =
                |device| run(case, device).map(|values| values.into_iter().map(f32::to_bits).collect::<Vec<_>>());
            assert!(bits(&device)? == bits(&builtin)?, "{name}");
            assert_eq!(double.was_called(), [*route == Route::Gemm, [Route::Axpy, scaled].contains(route)], "{name}");
        }
    }
    Ok(())
}

#[test]
fn openblas_agrees_to_a_tolerance_and_is_not_exact() -> Result<()> {
    let device = match cpu("cblas") {
        Err(error) if std::env::var_os("CI").is_none() => {
            eprintln!("skipped: {error}");
            return Ok(());
        }
        opened => opened?,
    };
    assert!(!device.info().exact);
    let mut differs = false;
    for case @ (name, ..) in CASES {
        let (actual, expected) = (run(case, &device)?, run(case, &cpu("builtin")?)?);
        let tolerance = expected.iter().fold(0.0, |most: f32, value| most.max(value.abs())) * 1e-5 + 1e-36;
        for (actual, expected) in actual.into_iter().zip(expected) {
            let close = (actual - expected).abs() <= tolerance || (actual.is_nan() && expected.is_nan());
            assert!(close, "{name}: {actual} is not {expected}");
            differs |= (actual - expected).abs() > 0.0;
        }
    }
    assert!(differs, "every bit is the builtin kernel's, so no call can have reached {}", device.info().name);
    Ok(())
}

#[test]
fn an_early_tessero_runs_and_is_not_exact() -> Result<()> {
    let double = Double::build(&["EARLY"]);
    let device = cpu(&double.path)?;
    assert_eq!(run(&CASES[0], &device)?, run(&CASES[0], &cpu("builtin")?)?);
    assert!(double.was_called()[0] && !device.info().exact);
    Ok(())
}

#[test]
fn a_tessero_that_fails_its_self_check_is_not_exact() -> Result<()> {
    assert!(!cpu(&Double::build(&["SELFCHECK=-1"]).path)?.info().exact);
    Ok(())
}

#[test]
fn no_call_has_a_large_factor_to_copy() -> Result<()> {
    let double = Double::build(&[]);
    let device = cpu(&double.path)?;
    let product = F::linear(&Tensor::ones([8, 1500], &device)?, &Tensor::ones([9000, 1500], &device)?)?;
    assert_eq!(product.to_vec::<f32>()?, [1500.0; 8 * 9000]);
    // SAFETY: the library is the double, this is its variable's type, and no call is under way.
    let copied =
        unsafe { **libloading::Library::new(&double.path).unwrap().get::<*const i64>(b"most_copied").unwrap() };
    assert!((1..=1 << 19).contains(&copied), "{copied}");
    Ok(())
}

#[test]
fn an_unusable_library_is_an_error() {
    let assert_refused = |blas: &str, cause: &str| {
        let error = cpu(blas).unwrap_err();
        assert!(error.kind() == ErrorKind::Device && error.to_string().contains(cause), "{error}");
    };
    assert_refused("mkl", "there is no BLAS 'mkl'; use 'builtin'");
    assert_refused("./absent.so", "the BLAS './absent.so' is not available: ./absent.so: ");
    assert_refused("tests/blas/double.c", "ELF");
    assert_refused(&Double::build(&["ABI=3"]).path, "has ABI 3, and Talario needs ABI 2");
    assert_refused(&Double::build(&["EARLY", "VERSION=\"0.1.4\""]).path, "Tessero 0.1.4 does not state its ABI");
    assert_refused(&Double::build(&["NO_AXPY"]).path, "has no function tsr_axpy");
    assert_refused(&Double::build(&["tsr_version=a", "tsr_gemm=b"]).path, "neither Tessero nor a CBLAS");
    assert_refused(&Double::build(&["fmaf=missing_function"]).path, "missing_function");
}

#[test]
fn a_failed_call_is_reported_and_spares_the_weights() -> Result<()> {
    let device = cpu(&Double::build(&["GEMM_STATUS=-3"]).path)?;
    let weight = Tensor::ones([2, 2], &device)?;
    weight.requires_grad_(true)?.matmul(&Tensor::ones([2, 2], &device)?)?.exp()?.sum()?.backward()?;
    let error = Sgd::new([weight.clone()], 0.1)?.step().unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Memory, "Tessero's tsr_gemm ran out of memory"));
    assert_eq!(weight.to_vec::<f32>()?, [1.0; 4]);
    Ok(())
}

#[test]
fn a_thread_chooses_its_blas_before_it_uses_the_cpu() -> Result<()> {
    assert!(talario::set_blas("./absent.so").is_err());
    talario::set_blas(&Double::build(&[]).path)?;
    assert!(talario::device("cpu")?.info().name.contains("Tessero"));
    assert!(talario::set_blas("builtin").unwrap_err().to_string().contains("has opened the CPU already"));
    Ok(())
}
