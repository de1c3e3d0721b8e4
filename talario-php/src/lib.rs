//! Talario's PHP extension. It converts values and errors, and computes nothing itself.
//!
//! `zend` holds all contact with the engine. `classes` declares what PHP sees, in safe Rust.

mod classes;
mod method;
mod nested;
mod room;
mod settings;
mod stubs;
mod value;
mod warm;
mod worker;
mod zend;

use phper::enums::EnumEntity;
use phper::modules::Module;
use talario::{DType, Precision};
use talario_core::limits::CountedHeap;
use talario_cpu::InstructionSet;

#[global_allocator]
static HEAP: CountedHeap<{ zend::IS_THREAD_SAFE }> = CountedHeap;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The cases of the PHP enum, with their names and values.
const PRECISIONS: [(Precision, &std::ffi::CStr, &str); 2] =
    [(Precision::Exact, c"Exact", "exact"), (Precision::Fast, c"Fast", "fast")];

/// The name of a dtype's case in the PHP enum.
fn case_name(dtype: DType) -> String {
    format!("{dtype:?}")
}

/// The dtype whose case has this value.
fn dtype_named(name: &[u8]) -> Option<DType> {
    DType::ALL.iter().copied().find(|dtype| dtype.name().as_bytes() == name)
}

/// The settings and enums, which are declared through phper each time that PHP starts.
fn module() -> Module {
    let mut module = Module::new("talario", VERSION, "");
    module.add_info("CPU kernels", InstructionSet::best().name());
    module.add_info("GPU backend", "Vulkan, loaded on first use");
    settings::declare(&mut module);

    let mut dtypes = EnumEntity::<String>::new(method::DTYPE_CLASS);
    for &dtype in DType::ALL {
        dtypes.add_case(case_name(dtype), dtype.name().to_owned());
    }
    module.add_enum(dtypes);
    let mut precisions = EnumEntity::<String>::new(method::PRECISION_CLASS);
    for (_, name, value) in PRECISIONS {
        precisions.add_case(name.to_string_lossy(), value.to_owned());
    }
    module.add_enum(precisions);

    module.on_request_init(worker::start_request);
    module
}

/// Declares the classes and hooks, after phper's own start-up.
fn start() {
    zend::register(classes::all());
    settings::declare_sizes();
    worker::install();
}
